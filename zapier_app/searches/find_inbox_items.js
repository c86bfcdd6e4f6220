// Find Inbox Items: what needs a person, such as the callers to ring back.

const { get } = require("../host/api");
const { inboxKind } = require("../fields/inbox");
const { fixedOutputs } = require("../fields/outputs");

const sample = {
  id: "run_sample",
  title: "create_ticket",
  caller: "+12025550142",
  time: "2027-03-09T20:00:00.000+00:00",
  cause: "They never heard how it ended.",
  standing: "It went through.",
  arguments: {},
  detail: null,
  warning: null,
};

/** @type {Perform} */
const perform = async (z, bundle) => {
  const query = { kind: bundle.inputData.kind, limit: 100 };
  return (await get(z, bundle, ["inbox", "items"], { query })).data;
};

module.exports = {
  key: "find_inbox_items",
  noun: "Inbox Item",
  display: {
    label: "Find Inbox Items",
    description: "Finds up to 100 things that need a person, such as callers to ring back.",
  },
  operation: {
    inputFields: [inboxKind],
    perform,
    sample,
    outputFields: fixedOutputs(sample, { id: "Item ID", standing: "How It Stands Now" }),
  },
};

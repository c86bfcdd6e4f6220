// Find Call: by an id, a phone number or a reference.

const { newest } = require("../host/api");
const { text } = require("../fields/values");
const calls = require("../records/calls");

const SAMPLE_IDS = [calls.ended.id, calls.ended.platform_call_id];

/** @type {Perform} */
const perform = (z, bundle) => {
  const search = text(bundle.inputData.search);
  if (bundle.meta?.isLoadingSample && SAMPLE_IDS.includes(search)) {
    return [calls.ended];
  }
  return search ? newest(z, bundle, "calls", { q: search }) : [];
};

module.exports = {
  key: "find_call",
  noun: "Call",
  display: {
    label: "Find Call",
    description: "Finds the newest call with an ID, a phone number or a reference.",
  },
  operation: {
    inputFields: [
      {
        key: "search",
        label: "ID, Number or Reference",
        required: true,
        helpText: "A Call ID, the voice platform's ID, a phone number, or your own reference.",
      },
    ],
    perform,
    sample: calls.ended,
    outputFields: [...calls.outputFields, calls.agentOutputs],
  },
};

// Result Not Heard: a run's result never reached its caller.

const { newest } = require("../host/api");
const { anyTool } = require("../fields/steps");
const { verifiedBody } = require("../hooks/signature");
const { subscribe, unsubscribe } = require("../hooks/subscriptions");
const runs = require("../records/runs");

/** @type {Perform} */
const performSubscribe = (z, bundle) =>
  subscribe(z, bundle, ["run.unheard"], bundle.inputData.tool);

/** @type {Perform} */
const perform = (z, bundle) => [verifiedBody(z, bundle).data];

/** @type {Perform} */
const performList = async (z, bundle) => {
  const recent = await newest(z, bundle, "runs", { tool: bundle.inputData.tool });
  const unheard = recent.find((run) => run.heard === false);
  return [unheard ?? { ...(await runs.sampleRun(z, bundle)), heard: false }];
};

module.exports = {
  key: "result_not_heard",
  noun: "Run",
  display: {
    label: "Result Not Heard",
    description: "Triggers when a tool's result did not reach the caller, such as after a hang-up.",
  },
  operation: {
    type: "hook",
    inputFields: [anyTool],
    performSubscribe,
    performUnsubscribe: unsubscribe,
    perform,
    performList,
    sample: { ...runs.sample, heard: false },
    outputFields: [...runs.outputFields, runs.toolOutputs],
  },
};

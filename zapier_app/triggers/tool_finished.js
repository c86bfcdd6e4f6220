// Tool Finished: a run ended, however it was started.

const { newest } = require("../host/api");
const { anyTool } = require("../fields/steps");
const { text } = require("../fields/values");
const { verifiedBody } = require("../hooks/signature");
const { subscribe, unsubscribe } = require("../hooks/subscriptions");
const runs = require("../records/runs");

/** @type {Perform} */
const performSubscribe = (z, bundle) => {
  const status = text(bundle.inputData.status);
  const events = (status ? [status] : Object.keys(runs.FINISHED)).map((each) => `run.${each}`);
  return subscribe(z, bundle, events, bundle.inputData.tool);
};

/** @type {Perform} */
const perform = (z, bundle) => [verifiedBody(z, bundle).data];

/** @type {Perform} */
const performList = async (z, bundle) => {
  const { tool, status } = bundle.inputData;
  const recent = await newest(z, bundle, "runs", { tool, status, limit: 3 });
  const finished = recent.filter(runs.isFinished);
  if (finished.length) {
    return finished;
  }
  const run = await runs.sampleRun(z, bundle);
  const isFailure = text(status) && status !== "succeeded";
  return [isFailure ? { ...run, status, result: null, error: "A sample error." } : run];
};

module.exports = {
  key: "tool_finished",
  noun: "Run",
  display: {
    label: "Tool Finished",
    description: "Triggers when a tool succeeds, fails, or ends without a known outcome.",
  },
  operation: {
    type: "hook",
    inputFields: [
      anyTool,
      {
        key: "status",
        label: "Status",
        choices: runs.FINISHED,
        helpText: "Leave this empty for all three. Unknown means that a person should check.",
      },
    ],
    performSubscribe,
    performUnsubscribe: unsubscribe,
    perform,
    performList,
    sample: runs.sample,
    outputFields: [...runs.outputFields, runs.toolOutputs],
  },
};

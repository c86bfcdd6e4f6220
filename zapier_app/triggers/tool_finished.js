// Tool Finished: a run ended, however it was started.

const { newest } = require("../host/api");
const { anyTool } = require("../fields/steps");
const { text } = require("../fields/values");
const { verifiedBody } = require("../hooks/signature");
const { subscribe, unsubscribe } = require("../hooks/subscriptions");
const runs = require("../records/runs");

const DIAL = "connector.dial";
const SAMPLES = 3;

/**
 * The host records each dial as a run too, but that is none of the user's tools.
 * @param {Bundle} bundle
 * @param {Run} run
 */
const isWanted = (bundle, run) => run.tool !== DIAL || text(bundle.inputData.tool) === DIAL;

/** @type {Perform} */
const performSubscribe = (z, bundle) => {
  const status = text(bundle.inputData.status);
  const events = (status ? [status] : Object.keys(runs.FINISHED)).map((each) => `run.${each}`);
  return subscribe(z, bundle, events, bundle.inputData.tool);
};

/** @type {Perform} */
const perform = (z, bundle) =>
  [verifiedBody(z, bundle).data].filter((run) => isWanted(bundle, run));

/** @type {Perform} */
const performList = async (z, bundle) => {
  const { tool, status } = bundle.inputData;
  const recent = await newest(z, bundle, "runs", { tool, status });
  const finished = recent.filter((run) => runs.isFinished(run) && isWanted(bundle, run));
  if (finished.length) {
    return finished.slice(0, SAMPLES);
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
    description: "Triggers when a tool succeeds, fails, is partly done, or has no known outcome.",
  },
  operation: {
    type: "hook",
    inputFields: [
      anyTool,
      {
        key: "status",
        label: "Status",
        choices: runs.FINISHED,
        helpText:
          "Leave this empty for all. Failed includes Partly done. Unknown means that a person should check.",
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

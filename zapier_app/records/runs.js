// A run as Zaps see it: its sample, its fields and its ending.

const { get, newest } = require("../host/api");
const { fixedOutputs, outputsOf } = require("../fields/outputs");
const { isBlank } = require("../fields/values");

const FINISHED = {
  succeeded: "Succeeded",
  failed: "Failed",
  partial: "Partly done",
  unknown: "Unknown",
};

const sample = {
  id: "run_sample",
  tool: "create_ticket",
  status: "succeeded",
  arguments: {},
  result: "Sample result",
  error: null,
  detail: null,
  warnings: [],
  heard: true,
  attempts: 1,
  platform: "flowbot",
  call_id: "sample-call",
  call: "call_sample",
  caller: "+12025550142",
  replaced_by: null,
  replay_of: null,
  prefetch: null,
  cached_at: null,
  created_at: "2027-03-09T20:00:00.000+00:00",
  finished_at: "2027-03-09T20:00:02.000+00:00",
};

/** @param {Run} run */
const isFinished = (run) => run.status in FINISHED;

/**
 * A made-up run, in the shape of the chosen tool's own arguments and latest result.
 * @param {Z} z
 * @param {Bundle} bundle
 * @returns {Promise<Run>}
 */
const sampleRun = async (z, bundle) => {
  const { tool } = bundle.inputData;
  if (isBlank(tool)) {
    return sample;
  }
  const [example, [latest]] = await Promise.all([
    get(z, bundle, ["tools", tool, "sample"]),
    newest(z, bundle, "runs", { tool, status: "succeeded", limit: 1 }),
  ]);
  return { ...sample, tool, arguments: example.arguments, result: latest?.result ?? sample.result };
};

/**
 * @param {Z} z
 * @param {Bundle} bundle
 */
const toolOutputs = async (z, bundle) => {
  const run = await sampleRun(z, bundle);
  return outputsOf({ arguments: run.arguments, result: run.result }).filter(
    (field) => field.key !== "result",
  );
};

const outputFields = fixedOutputs(sample, {
  id: "Run ID",
  heard: "Heard by the Caller",
  call: "Call ID",
  call_id: "Platform's Call ID",
  replaced_by: "Run Again As",
});

module.exports = { FINISHED, isFinished, outputFields, sample, sampleRun, toolOutputs };

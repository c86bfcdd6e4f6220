// Find Run: one run by its id, or a tool's newest.

const { get, newest } = require("../host/api");
const { anyTool } = require("../fields/steps");
const { isBlank } = require("../fields/values");
const runs = require("../records/runs");

/** @type {Perform} */
const perform = async (z, bundle) => {
  const { by, run_id, tool, status } = bundle.inputData;
  if (by === "newest") {
    return newest(z, bundle, "runs", { tool, status, limit: 1 });
  }
  // A mapped id that is empty finds nothing, and never another caller's run.
  if (isBlank(run_id)) {
    return [];
  }
  if (bundle.meta?.isLoadingSample && run_id === runs.sample.id) {
    return [runs.sample];
  }
  const run = await get(z, bundle, ["runs", run_id], { optional: true });
  return run ? [run] : [];
};

const BY_ID = [
  {
    key: "run_id",
    label: "Run",
    required: true,
    dynamic: "runs.id.name",
    helpText: "Map the Run ID from an earlier step.",
  },
];

const BY_NEWEST = [
  anyTool,
  { key: "status", label: "Status", choices: runs.FINISHED, helpText: "Leave this empty for any." },
];

/** @type {Perform} */
const searchInputs = (z, bundle) => (bundle.inputData.by === "newest" ? BY_NEWEST : BY_ID);

module.exports = {
  key: "find_run",
  noun: "Run",
  display: {
    label: "Find Run",
    description: "Finds a run of a tool by its ID, or the newest one.",
  },
  operation: {
    inputFields: [
      {
        key: "by",
        label: "Look For",
        required: true,
        choices: { id: "A run with this ID", newest: "The newest run" },
        default: "id",
        altersDynamicFields: true,
      },
      searchInputs,
    ],
    perform,
    sample: runs.sample,
    outputFields: [...runs.outputFields, runs.toolOutputs],
  },
};

// Find Run: one run by its id, or the newest that fits.

const { get, newest } = require("../host/api");
const { anyTool } = require("../fields/steps");
const { isBlank } = require("../fields/values");
const runs = require("../records/runs");

/** @type {Perform} */
const perform = async (z, bundle) => {
  const { by, run_id, tool, status, search, since } = bundle.inputData;
  if (by === "newest") {
    return newest(z, bundle, "runs", { tool, status, since, limit: 1 });
  }
  if (by === "needs_person") {
    return newest(z, bundle, "runs", { tool, status, since, needs_person: true });
  }
  // A mapped value that is empty finds nothing, and never another caller's run.
  if (by === "search") {
    return isBlank(search) ? [] : newest(z, bundle, "runs", { tool, status, since, search });
  }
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
  { key: "since", label: "Since", helpText: "A date, a time, or words such as `2 hours ago`." },
];

const BY_SEARCH = [
  {
    key: "search",
    label: "Number or Words",
    required: true,
    helpText: "The caller's phone number, or a number or whole words among the run's arguments.",
  },
  ...BY_NEWEST,
];

/** @type {Fields} */
const INPUTS = { newest: BY_NEWEST, needs_person: BY_NEWEST, search: BY_SEARCH };

/** @type {Perform} */
const searchInputs = (z, bundle) => INPUTS[bundle.inputData.by] ?? BY_ID;

module.exports = {
  key: "find_run",
  noun: "Run",
  display: {
    label: "Find Run",
    description: "Finds a run of a tool by its ID, a phone number or words, or the newest one.",
  },
  operation: {
    inputFields: [
      {
        key: "by",
        label: "Look For",
        required: true,
        choices: {
          id: "A run with this ID",
          newest: "The newest run",
          search: "Runs with a phone number or words",
          needs_person: "Runs that need a person",
        },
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

// What the two call triggers share.

const { newest } = require("../host/api");
const calls = require("../records/calls");
const { withoutBlanks } = require("../fields/values");
const { verifiedBody } = require("./signature");
const { subscribe, unsubscribe } = require("./subscriptions");

const SAMPLES = 3;

/** @type {InputField[]} */
const FILTERS = [
  {
    key: "platform",
    label: "Platform",
    dynamic: "reporting_platforms.id.name",
    altersDynamicFields: true,
    helpText: "Leave this empty for every voice platform.",
  },
  {
    key: "agent_id",
    label: "Agent",
    dynamic: "agents.id.name",
    altersDynamicFields: true,
    helpText: "Leave this empty for every agent.",
  },
  {
    key: "direction",
    label: "Direction",
    choices: { inbound: "Inbound", outbound: "Outbound", web: "Web" },
    helpText: "Leave this empty for every call.",
  },
];

/**
 * @param {object} trigger
 * @param {string} trigger.event
 * @param {Call} trigger.sample
 * @param {(call: Call) => boolean} trigger.happened Whether a past call had this event.
 * @param {InputField[]} [trigger.filters] Each is named like the value of a call that it tests.
 */
const callHook = ({ event, sample, happened, filters = [] }) => {
  const inputFields = [...FILTERS, ...filters];

  /** @param {Bundle} bundle */
  const wanted = (bundle) =>
    Object.fromEntries(inputFields.map(({ key }) => [key, bundle.inputData[key]]));

  return {
    type: "hook",
    inputFields,
    /** @type {Perform} */
    performSubscribe: (z, bundle) => subscribe(z, bundle, [event]),
    performUnsubscribe: unsubscribe,
    /** @type {Perform} */
    perform: (z, bundle) => {
      const call = verifiedBody(z, bundle).data;
      return calls.matches(call, wanted(bundle)) ? [call] : [];
    },
    /** @type {Perform} */
    performList: async (z, bundle) => {
      const recent = await newest(z, bundle, "calls");
      const found = recent.filter((call) => happened(call) && calls.matches(call, wanted(bundle)));
      return found.length
        ? found.slice(0, SAMPLES)
        : [{ ...sample, ...withoutBlanks(wanted(bundle)) }];
    },
    sample,
    outputFields: [...calls.outputFields, calls.agentOutputs],
  };
};

module.exports = { callHook };

// Call Started: an agent is on the line with someone.

const { callHook } = require("../hooks/call_events");
const calls = require("../records/calls");

module.exports = {
  key: "call_started",
  noun: "Call",
  display: {
    label: "Call Started",
    description: "Triggers when a voice agent's call begins.",
  },
  operation: callHook({
    event: "call.started",
    sample: calls.started,
    // An ended call would offer a summary and an outcome, which this trigger never has.
    happened: (call) => call.status === "in_progress",
  }),
};

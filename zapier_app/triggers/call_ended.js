// Call Ended: a call is over, and the platform's analysis of it is in.

const { callHook } = require("../hooks/call_events");
const calls = require("../records/calls");

module.exports = {
  key: "call_ended",
  noun: "Call",
  display: {
    label: "Call Ended",
    description: "Triggers when a call is over, with its outcome, summary and extracted fields.",
  },
  operation: callHook({
    event: "call.ended",
    sample: calls.ended,
    happened: calls.hasEnded,
    filters: [
      {
        key: "outcome",
        label: "Outcome",
        choices: calls.OUTCOMES,
        helpText: "Leave this empty for every outcome.",
      },
    ],
  }),
};

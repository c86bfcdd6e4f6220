// A call as Zaps see it: its samples and its fields.

const { newest } = require("../host/api");
const { fixedOutputs, outputsOf } = require("../fields/outputs");
const { text, withoutBlanks } = require("../fields/values");

const ended = {
  id: "call_sample",
  platform: "vapi",
  platform_call_id: "sample-call",
  agent_id: "sample-agent",
  reference: "lead-1001",
  status: "ended",
  direction: "outbound",
  from: "+12025550100",
  to: "+12025550142",
  created_at: "2027-03-09T20:00:00.000+00:00",
  scheduled_for: null,
  started_at: "2027-03-09T20:00:08.000+00:00",
  ended_at: "2027-03-09T20:01:38.000+00:00",
  duration_seconds: 90,
  outcome: "completed",
  end_reason: "customer-ended-call",
  summary: "This is a sample. The lead would like a quote.",
  transcript: "Agent: Would you like a quote?\nUser: Yes, please.",
  recording_url: "https://recordings.example.com/sample.wav",
  extracted: {},
  variables: {},
  runs: ["run_sample"],
  warnings: [],
};

const started = {
  ...ended,
  status: "in_progress",
  ended_at: null,
  duration_seconds: null,
  outcome: null,
  end_reason: null,
  summary: null,
  transcript: null,
  recording_url: null,
};

/**
 * A step's Variables. A blank one is kept, or the agent would read its placeholder aloud.
 * @param {Fields | "" | null | undefined} given
 */
const readVariables = (given) =>
  Object.fromEntries(
    Object.entries(given || {})
      .filter(([name]) => text(name))
      .map(([name, value]) => [text(name), value ?? ""]),
  );

const OUTCOMES = {
  completed: "Completed",
  voicemail: "Voicemail",
  no_answer: "No Answer",
  busy: "Busy",
  failed: "Failed",
  unknown: "Unknown",
};

/** @param {Call} call */
const hasEnded = (call) => call.status === "ended";

/**
 * Whether a call has each of these values that the step filled in.
 * @param {Call} call
 * @param {Fields} wanted
 */
const matches = (call, wanted) =>
  Object.entries(withoutBlanks(wanted)).every(([key, value]) => call[key] === text(value));

/**
 * What the chosen agent's recent calls held, since each agent extracts fields of its own.
 * @param {Z} z
 * @param {Bundle} bundle
 */
const agentsOwn = async (z, bundle) => {
  const { platform, agent_id } = bundle.inputData;
  const recent = await newest(z, bundle, "calls");
  const calls = recent.filter((call) => matches(call, { platform, agent_id })).reverse();
  return {
    extracted: Object.assign({}, ...calls.map((call) => call.extracted)),
    variables: Object.assign({}, ...calls.map((call) => call.variables)),
  };
};

/**
 * @param {Z} z
 * @param {Bundle} bundle
 */
const agentOutputs = async (z, bundle) => outputsOf(await agentsOwn(z, bundle));

const outputFields = fixedOutputs(ended, {
  id: "Call ID",
  platform_call_id: "Platform's Call ID",
  runs: "Run IDs",
  warnings: "Warnings",
});

module.exports = {
  OUTCOMES,
  readVariables,
  agentOutputs,
  agentsOwn,
  ended,
  hasEnded,
  matches,
  outputFields,
  started,
};

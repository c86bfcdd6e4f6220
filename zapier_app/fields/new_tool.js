// The fields that define a tool inside a Zap, and the definition that they make.

const { REACTIONS } = require("./steps");
const { isYes, text, withoutBlanks } = require("./values");

/** @type {Fields} */
const EXAMPLES = {
  string: "Sample text",
  integer: 2,
  number: 12.5,
  boolean: true,
  phone: "+12025550142",
  email: "dana@example.com",
  date: "2027-03-09",
  time: "14:00",
  datetime: "2027-03-09T14:00:00-06:00",
  list: ["First", "Second"],
};
const TYPES = Object.keys(EXAMPLES);
const FLAGS = ["optional", "required", "sensitive"];

/** @type {InputField[]} */
const newToolFields = [
  {
    key: "name",
    label: "New Tool's Name",
    required: true,
    helpText: "What the agent calls it, such as `create_ticket`.",
  },
  {
    key: "description",
    label: "Description",
    type: "text",
    required: true,
    helpText: "The agent reads this to decide when to use the tool.",
  },
  {
    key: "fields",
    label: "Fields",
    dict: true,
    altersDynamicFields: true,
    helpText:
      "What the agent must find out: a name on the left, and what it means on the right. " +
      "A field is required text unless brackets say otherwise, as in `when (datetime, optional)`. " +
      `They take ${TYPES.join(", ")}, optional and sensitive.`,
  },
  {
    key: "kind",
    label: "What It Does",
    choices: { action: "Changes something", lookup: "Only looks something up" },
    default: "action",
    helpText: "A tool that changes something is never run twice for one request.",
  },
  {
    key: "wait_for_response",
    label: "Agent Waits for the Answer",
    type: "boolean",
    default: "true",
    helpText: "If so, end this Zap with Answer Tool Call.",
  },
  {
    key: "reaction",
    label: "Reaction",
    choices: REACTIONS,
    helpText: "What the agent does after the tool. If it waited, it speaks by default.",
  },
];

/**
 * "Order number" gives `order_number`. The host judges the rest.
 * @param {unknown} typed
 */
const asName = (typed) =>
  /\s/.test(text(typed)) ? text(typed).toLowerCase().replace(/\s+/g, "_") : text(typed);

/**
 * @param {Z} z
 * @param {string} typed Such as `when (datetime, optional)`.
 * @param {unknown} description
 * @returns {[string, Fields]}
 */
const readField = (z, typed, description) => {
  const [name, ...notes] = typed.split(/[([]/);
  const said =
    notes
      .join(" ")
      .toLowerCase()
      .match(/[^\s,)\]]+/g) ?? [];
  const words = said.map((word) => (word === "text" ? "string" : word));
  const types = words.filter((word) => !FLAGS.includes(word));
  if (types.length > 1 || types.some((word) => !TYPES.includes(word))) {
    throw new z.errors.Error(
      `The field "${text(typed)}" is not understood. Its brackets take one of ` +
        `${TYPES.join(", ")}, and optional or sensitive.`,
      "invalid_field",
    );
  }
  const parameter = withoutBlanks({
    type: types[0] ?? "string",
    description: text(description),
    required: words.includes("optional") ? false : null,
    sensitive: words.includes("sensitive") || null,
  });
  return [asName(name), parameter];
};

/**
 * @param {Z} z
 * @param {Fields} inputData
 */
const readNewTool = (z, inputData) => {
  const fields = Object.entries(inputData.fields || {})
    .filter(([typed]) => text(typed))
    .map(([typed, description]) => readField(z, typed, description));
  const twice = fields.find(([name], index) => fields.findIndex(([it]) => it === name) < index);
  if (twice) {
    throw new z.errors.Error(`Two fields are named ${twice[0]}. Rename one.`, "invalid_field");
  }
  const definition = withoutBlanks({
    description: inputData.description,
    kind: inputData.kind,
    parameters: Object.fromEntries(fields),
    wait_for_response: isYes(inputData.wait_for_response, true),
    reaction: inputData.reaction,
    zap: {},
  });
  const example = Object.fromEntries(fields.map(([name, { type }]) => [name, EXAMPLES[type]]));
  return { name: asName(inputData.name), definition, example };
};

module.exports = { newToolFields, readNewTool };

// Shows a tool's parameters as fields of a Zap step, and reads them back.

const { titled, withoutBlanks } = require("./values");

const PREFIX = "argument_"; // A parameter may be named like one of the step's own fields.
const LONGEST_HELP = 1000;

/** @type {Record<string, string>} */
const HINTS = {
  integer: "A whole number.",
  number: "A number.",
  phone: "A phone number with its area code.",
  email: "An email address.",
  date: "A date, such as `2027-03-09` or `next Tuesday`.",
  time: "A time, such as `14:00` or `2 pm`.",
  datetime: "A date and time, such as `2027-03-09T14:00` or `tomorrow 2pm`.",
  list: "One item a row. An item with parts of its own is written as JSON.",
};

/** @param {Parameter} parameter */
const isSingleValue = ({ type }) => type !== "list" && type !== "object";

/**
 * Every value goes as text, for the host to check. Zapier's own types would turn "abc" into 0,
 * 3.7 into 3 and "off" into true.
 * @param {Parameter} parameter
 * @param {string} key
 * @param {string} label
 * @returns {InputField}
 */
const valueField = ({ type, description, required, choices, items }, key, label) => {
  const helpText = [description, HINTS[type]].filter(Boolean).join(" ").slice(0, LONGEST_HELP);
  const offered = type === "boolean" ? ["yes", "no"] : (choices ?? items?.choices);
  return {
    key,
    label,
    required,
    ...(type === "object" ? { dict: true } : { type: "string" }),
    ...(type === "list" && { list: true }),
    ...(helpText && { helpText }),
    ...(offered?.length && { choices: offered.map(String) }),
  };
};

/**
 * An object's properties become fields named `a__b`, and a list of flat objects line items.
 * @param {Parameter[]} parameters
 * @param {{key: string, label: string, required: boolean}} [parent]
 * @returns {InputField[]}
 */
const argumentFields = (parameters, parent) =>
  parameters.flatMap((parameter) => {
    const key = (parent ? `${parent.key}__` : PREFIX) + parameter.name;
    const label = (parent ? `${parent.label}: ` : "") + titled(parameter.name);
    const required = parameter.required && (parent?.required ?? true);
    if (parameter.properties) {
      return argumentFields(parameter.properties, { key, label, required });
    }
    const columns = parameter.items?.properties;
    if (!parent && columns?.every(isSingleValue)) {
      return [{ key, label, children: argumentFields(columns, { key, label, required }) }];
    }
    return [valueField({ ...parameter, required }, key, label)];
  });

/**
 * The filled-in fields whose keys start with `prefix`. The host nests `a__b` itself.
 * @param {Fields} fields
 * @param {string} [prefix]
 * @returns {Fields}
 */
const readArguments = (fields, prefix = PREFIX) =>
  Object.fromEntries(
    Object.entries(withoutBlanks(fields))
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [
        key.slice(prefix.length),
        Array.isArray(value) ? value.map((item) => readItem(item, key)) : value,
      ]),
  );

/**
 * @param {any} item
 * @param {string} key The list's.
 */
const readItem = (item, key) => {
  if (typeof item !== "object" || !Object.keys(item ?? {}).some((it) => it.startsWith(key))) {
    return item;
  }
  const row = readArguments(item, `${key}__`);
  return Object.keys(row).length ? row : null; // The host drops a blank item.
};

module.exports = { argumentFields, readArguments };

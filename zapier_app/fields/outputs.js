// Names a record's values for later steps, in Zapier's `a__b` and `a[]b` notation.

const { titled } = require("./values");

const MOST_FIELDS = 500; // Zapier shows at most 1,000.

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {string} key
 * @param {string} label
 * @param {any} value
 * @returns {OutputField[]}
 */
const fieldsAt = (key, label, value) => {
  const isRows = Array.isArray(value) && isObject(value[0]);
  if (!isRows && !isObject(value)) {
    return [{ key, label }];
  }
  return Object.entries(isRows ? value[0] : value).flatMap(([name, member]) =>
    fieldsAt(`${key}${isRows ? "[]" : "__"}${name}`, `${label}: ${titled(name)}`, member),
  );
};

/**
 * Fields for values whose shape belongs to one tool or agent.
 * @param {Fields} record
 */
const outputsOf = (record) =>
  Object.entries(record)
    .flatMap(([key, value]) => fieldsAt(key, titled(key), value))
    .slice(0, MOST_FIELDS);

/**
 * Fields for the values that every record like `sample` has.
 * @param {Fields} sample
 * @param {Record<string, string>} labels For keys that do not explain themselves.
 * @returns {OutputField[]}
 */
const fixedOutputs = (sample, labels) =>
  Object.entries(sample)
    .filter(([, value]) => !isObject(value))
    .map(([key, value]) => ({
      key,
      label: labels[key] ?? titled(key),
      ...(/_(at|for)$/.test(key) && { type: "datetime" }),
      ...(typeof value === "number" && { type: "number" }),
      ...(typeof value === "boolean" && { type: "boolean" }),
    }));

module.exports = { fixedOutputs, outputsOf };

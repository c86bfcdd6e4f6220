// Reads values as the Zap editor sends them.

/** @param {unknown} value */
const text = (value) => String(value ?? "").trim();

/** @param {unknown} value */
const isBlank = (value) =>
  value === undefined || value === null || (typeof value === "string" && !value.trim());

/**
 * @param {unknown} value
 * @param {boolean} [whenBlank]
 */
const isYes = (value, whenBlank = false) =>
  isBlank(value) ? whenBlank : /^(true|yes|on|1)$/i.test(text(value));

/**
 * @param {Fields | "" | null | undefined} fields A dictionary field left empty may be any blank.
 * @returns {Fields}
 */
const withoutBlanks = (fields) =>
  Object.fromEntries(
    Object.entries(fields || {}).filter(([key, value]) => !isBlank(key) && !isBlank(value)),
  );

/**
 * `orderId` and `order_id` give "Order ID".
 * @param {string} name
 */
const titled = (name) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .split(/[\s_-]+/)
    .filter(Boolean)
    .map((word) =>
      /^(id|url)$/i.test(word) ? word.toUpperCase() : word[0].toUpperCase() + word.slice(1),
    )
    .join(" ") || name;

module.exports = { isBlank, isYes, text, titled, withoutBlanks };

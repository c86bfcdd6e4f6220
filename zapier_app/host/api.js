// The one way to the host's REST API.

const { createHash } = require("node:crypto");
const { hostUrl } = require("./address");
const { refusal } = require("./errors");
const { text, withoutBlanks } = require("../fields/values");

const TIMEOUT_MS = 20_000; // Zapier ends a step at 30 s.
const PAGE = 100;

/**
 * @typedef {object} Options
 * @property {Fields} [query]
 * @property {Fields} [body]
 * @property {string[]} [once] Requests with the same values here take effect once.
 * @property {boolean} [optional] Gives null where the host has no such record.
 */

/**
 * `z.request` refuses any text that holds `{{bundle.x}}`, so that brace goes as a JSON escape.
 * @param {Fields} body
 */
const encode = (body) => JSON.stringify(body).replace(/\{(?=\{)/g, "\\u007b");

/**
 * @param {Z} z
 * @param {unknown} value
 */
const pathLevel = (z, value) => {
  if (/^\.*$/.test(text(value))) {
    throw new z.errors.Error("An ID or a name is empty. Check this step's fields.", "blank");
  }
  return encodeURIComponent(text(value));
};

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {"GET" | "POST" | "PUT" | "DELETE"} method
 * @param {unknown[]} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
const request = async (z, bundle, method, path, { query = {}, body, once, optional } = {}) => {
  const levels = path.map((level) => pathLevel(z, level));
  const url = new URL(`${hostUrl(z, bundle)}/api/v1/${levels.join("/")}`);
  url.search = new URLSearchParams(withoutBlanks(query)).toString();
  /** @type {Record<string, string>} */
  const headers = { Authorization: `Bearer ${text(bundle.authData.api_key)}` };
  if (body) {
    headers["Content-Type"] = "application/json";
  }
  if (once) {
    // A digest, because a header cannot hold every text that a person may map.
    headers["Idempotency-Key"] = createHash("sha256").update(JSON.stringify(once)).digest("hex");
  }
  const options = {
    method,
    headers,
    body: body && encode(body),
    timeout: TIMEOUT_MS,
    redirect: /** @type {const} */ ("manual"), // A redirect would take the key elsewhere.
    skipThrowForStatus: true,
    throwForThrottlingEarly: false,
  };
  const response = await z.request(url.href, options);
  if (response.status === 204 || (response.status < 300 && response.data)) {
    return response.data ?? null;
  }
  if (optional && response.status === 404 && response.data?.error?.code) {
    return null;
  }
  throw refusal(z, bundle, response);
};

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {unknown[]} path
 * @param {Options} [options]
 */
const get = (z, bundle, path, options) => request(z, bundle, "GET", path, options);

/**
 * The newest records of a collection.
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {string} collection
 * @param {Fields} [query]
 * @returns {Promise<any[]>}
 */
const newest = async (z, bundle, collection, query) => {
  const page = await get(z, bundle, [collection], { query: { limit: PAGE, ...query } });
  return page.data;
};

/**
 * Every record of a collection.
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {string} collection
 * @param {Fields} [query]
 * @returns {Promise<any[]>}
 */
const all = async (z, bundle, collection, query) => {
  const records = [];
  let cursor = null;
  do {
    const page = await get(z, bundle, [collection], { query: { ...query, cursor } });
    records.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return records;
};

module.exports = { all, get, newest, request };

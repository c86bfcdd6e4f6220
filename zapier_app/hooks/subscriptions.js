// Starts and ends the host's deliveries to a Zap.

const { request } = require("../host/api");
const { withoutBlanks } = require("../fields/values");

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {string[]} events
 * @param {string} [tool]
 */
const subscribe = async (z, bundle, events, tool) => {
  const body = withoutBlanks({ url: bundle.targetUrl, events, tool });
  const once = ["subscription", JSON.stringify(body)];
  const { id, secret } = await request(z, bundle, "POST", ["subscriptions"], { body, once });
  return { id, secret };
};

/**
 * A subscription that is already gone counts as ended.
 * @param {Z} z
 * @param {Bundle} bundle
 */
const unsubscribe = async (z, bundle) => {
  const id = bundle.subscribeData?.id;
  await request(z, bundle, "DELETE", ["subscriptions", id], { optional: true });
  return { id };
};

module.exports = { subscribe, unsubscribe };

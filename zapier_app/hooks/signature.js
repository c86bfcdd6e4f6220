// Checks that a hook came from the host, per Standard Webhooks.

const { createHmac, timingSafeEqual } = require("node:crypto");

// Zapier can accept a hook and process it much later. The usual five minutes would lose those.
const WINDOW_SECONDS = 24 * 60 * 60;

/**
 * @param {Bundle} bundle
 * @returns {string | null} Why the hook cannot be trusted.
 */
const fault = ({ rawRequest, subscribeData }) => {
  const headers = Object.fromEntries(
    Object.entries(rawRequest?.headers ?? {}).map(([name, value]) => [
      name.toLowerCase().replace(/^http-/, ""),
      value,
    ]),
  );
  const { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": given } = headers;
  if (!subscribeData?.secret) {
    return "the Zap has no signing secret. Switch it off and on again";
  }
  if (!id || !time || !given) {
    return "it is not signed";
  }
  const key = Buffer.from(subscribeData.secret.replace(/^whsec_/, ""), "base64");
  const digest = createHmac("sha256", key).update(`${id}.${time}.${rawRequest?.content}`);
  const expected = Buffer.from(`v1,${digest.digest("base64")}`);
  const candidates = given.split(" ").map((signature) => Buffer.from(signature));
  if (!candidates.some((it) => it.length === expected.length && timingSafeEqual(it, expected))) {
    return "its signature is wrong";
  }
  const isRecent = Math.abs(Date.now() / 1000 - Number(time)) <= WINDOW_SECONDS;
  return isRecent ? null : "it was not signed within the last day";
};

/**
 * The hook's body, read from the signed text itself.
 * @param {Z} z
 * @param {Bundle} bundle
 * @returns {Fields}
 */
const verifiedBody = (z, bundle) => {
  const why = fault(bundle);
  if (why) {
    // Halting never switches the Zap off, so a stranger's posts cannot either.
    throw new z.errors.HaltedError(`A request was ignored, because ${why}.`);
  }
  return JSON.parse(bundle.rawRequest?.content ?? "");
};

module.exports = { verifiedBody };

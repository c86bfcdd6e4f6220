// Turns the host's refusals into Zapier's error classes.

// Too late is no fault of the Zap: it must not be replayed, nor count towards switching it off.
const TOO_LATE = ["already_finished", "call_ended"];
const BUSY = [429, 503];
const BUSY_SECONDS = 30;

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {import("zapier-platform-core").HttpResponse} response
 */
const refusal = (z, bundle, response) => {
  const { status } = response;
  const { code, message } = response.data?.error ?? {};
  if (!message) {
    const mend = "Check that the host is running, and that the connection has its exact address.";
    return new z.errors.Error(
      `The reply (HTTP ${status}) was not from Voice Connector. ${mend}`,
      "unexpected_reply",
      status,
    );
  }
  if (status === 401) {
    const words =
      "The host refused the API key. Use the one under Keys in the console of the workspace at " +
      "this address, or CONNECTOR_API_KEY if the address has no /w/ in it.";
    return bundle.meta?.isTestingAuth
      ? new z.errors.Error(words, code, status)
      : new z.errors.ExpiredAuthError(words);
  }
  if (BUSY.includes(status)) {
    const seconds = Number(response.getHeader("retry-after")) || BUSY_SECONDS;
    return new z.errors.ThrottledError(message, seconds);
  }
  if (TOO_LATE.includes(code)) {
    return new z.errors.HaltedError(message);
  }
  return new z.errors.Error(message, code, status);
};

module.exports = { refusal };

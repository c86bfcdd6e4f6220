// Connects a Zapier account to one host, by its address and API key.

const { hostUrl } = require("./host/address");
const { get } = require("./host/api");

/**
 * @param {Z} z
 * @param {Bundle} bundle
 */
const test = async (z, bundle) => {
  const { platforms } = await get(z, bundle, ["me"]);
  if (!platforms) {
    throw new z.errors.Error("This address answers, but it is not Voice Connector.", "host");
  }
  return { host: new URL(hostUrl(z, bundle)).host };
};

module.exports = {
  type: "custom",
  test,
  connectionLabel: "{{bundle.inputData.host}}",
  fields: [
    {
      key: "host",
      label: "Host Address",
      type: "string",
      required: true,
      isNoSecret: true,
      helpText: "Where your Voice Connector runs, such as `https://voice.example.com`.",
    },
    {
      key: "api_key",
      label: "API Key",
      type: "password",
      required: true,
      helpText: "The host's `CONNECTOR_API_KEY` setting. This is not the tool token.",
    },
  ],
};

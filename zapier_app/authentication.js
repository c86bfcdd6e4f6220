// Connects a Zapier account to one host, by its address and API key.

const { hostUrl } = require("./host/address");
const { get } = require("./host/api");

/**
 * @param {Z} z
 * @param {Bundle} bundle
 */
const test = async (z, bundle) => {
  const { platforms, workspace = "default" } = await get(z, bundle, ["me"]);
  if (!platforms) {
    throw new z.errors.Error("This address answers, but it is not Voice Connector.", "host");
  }
  const { host } = new URL(hostUrl(z, bundle));
  return { host: workspace === "default" ? host : `${workspace} at ${host}` };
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
      helpText:
        "The address under Keys in the console, such as `https://voice.example.com` or " +
        "`https://voice.example.com/w/acme`.",
    },
    {
      key: "api_key",
      label: "API Key",
      type: "password",
      required: true,
      helpText:
        "The API key under Keys in the console, or `CONNECTOR_API_KEY` for the workspace " +
        "`default`. This is not the tool token.",
    },
  ],
};

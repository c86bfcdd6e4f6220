// Dropdowns of the voice platforms that are set up for a job.

const { platformsThatCan } = require("../host/platforms");
const { dropdown } = require("./dropdown");

/**
 * @param {string} key
 * @param {string[]} abilities
 */
const platforms = (key, abilities) =>
  dropdown(key, "Platform", async (z, bundle) => {
    const able = await platformsThatCan(z, bundle, abilities);
    return able.map(({ name, title }) => ({ id: name, name: title }));
  });

module.exports = [
  platforms("dialling_platforms", ["dial"]),
  platforms("reporting_platforms", ["report_calls", "fetch_call"]),
];

// Dropdowns of the calls that can be spoken into, or ended.

const { newest } = require("../host/api");
const { platformsThatCan } = require("../host/platforms");
const { dropdown } = require("./dropdown");

/**
 * @param {string} key
 * @param {string} ability
 * @param {string[]} statuses
 */
const calls = (key, ability, statuses) =>
  dropdown(key, "Call", async (z, bundle) => {
    const [able, recent] = await Promise.all([
      platformsThatCan(z, bundle, [ability]),
      newest(z, bundle, "calls"),
    ]);
    return recent
      .filter((call) => statuses.includes(call.status))
      .filter((call) => able.some(({ name }) => name === call.platform))
      .map((call) => ({
        id: call.id,
        name: `${(call.direction === "outbound" ? call.to : call.from) ?? call.id}, ${call.created_at}`,
      }));
  });

module.exports = [
  calls("live_calls", "push", ["in_progress"]),
  calls("open_calls", "end_call", ["scheduled", "dialling", "in_progress"]),
];

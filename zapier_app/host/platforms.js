// Asks the host what its voice platforms can do.

const { get } = require("./api");

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @param {string[]} abilities Any one of them is enough.
 */
const platformsThatCan = async (z, bundle, abilities) => {
  /** @type {{platforms: Platform[]}} */
  const { platforms } = await get(z, bundle, ["me"]);
  return platforms.filter((platform) => abilities.some((it) => platform.abilities.includes(it)));
};

module.exports = { platformsThatCan };

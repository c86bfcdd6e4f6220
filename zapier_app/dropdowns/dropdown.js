// A hidden trigger that fills a dropdown.

/**
 * @param {string} key
 * @param {string} noun
 * @param {(z: Z, bundle: Bundle) => Promise<{id: string, name: string}[]>} perform
 */
const dropdown = (key, noun, perform) => ({
  key,
  noun,
  display: {
    label: `List ${noun}s`,
    description: "Triggers when a dropdown needs its choices.",
    hidden: true,
  },
  operation: { perform, sample: { id: "sample", name: `Sample ${noun}` } },
});

module.exports = { dropdown };

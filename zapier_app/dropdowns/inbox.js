// The inbox's lists and their actions. The host names them, so a new one needs no new app.

const { get } = require("../host/api");
const { titled } = require("../fields/values");
const { dropdown } = require("./dropdown");

/**
 * @param {Z} z
 * @param {Bundle} bundle
 * @returns {Promise<{kind: string, title: string, actions: string[]}[]>}
 */
const kinds = async (z, bundle) => (await get(z, bundle, ["inbox"])).data;

module.exports = [
  dropdown("inbox_kinds", "Inbox Section", async (z, bundle) =>
    (await kinds(z, bundle)).map(({ kind, title }) => ({ id: kind, name: title })),
  ),
  dropdown("inbox_actions", "Inbox Action", async (z, bundle) => {
    const chosen = (await kinds(z, bundle)).find(({ kind }) => kind === bundle.inputData.kind);
    return (chosen?.actions ?? []).map((action) => ({ id: action, name: titled(action) }));
  }),
];

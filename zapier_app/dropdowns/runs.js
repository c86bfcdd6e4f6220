// The dropdown of recent runs.

const { newest } = require("../host/api");
const { dropdown } = require("./dropdown");

module.exports = dropdown("runs", "Run", async (z, bundle) => {
  const recent = await newest(z, bundle, "runs");
  return recent.map((run) => ({
    id: run.id,
    name: `${run.tool}, ${run.status}, ${run.created_at}`,
  }));
});

// Runs the app in Zapier's own runtime: one event a line in, one outcome a line out.

const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");

const requireFromApp = createRequire(`${process.cwd()}/`);
const handler = requireFromApp("zapier-platform-core").createAppHandler(requireFromApp("./index"));

console.log = console.error;

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, event } = JSON.parse(line);
  const outcome = await handler(event).catch(({ name, message }) => ({ error: { name, message } }));
  process.stdout.write(`${JSON.stringify({ id, ...outcome })}\n`);
});

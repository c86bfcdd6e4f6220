// Zapier's static publishing checks, which its local validation leaves out. Names give their codes.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const { createAppHandler, version } = require("zapier-platform-core");
const app = require("..");
const manifest = require("../package.json");
const { newToolFields } = require("../fields/new_tool");

const SMALL_WORDS = ["a", "an", "at", "by", "for", "or", "the", "to"];
const operations = [app.triggers, app.creates, app.searches].flatMap(Object.values);
const visible = operations.filter((each) => !each.display.hidden);
const fixed = (fields = []) => fields.filter((field) => typeof field !== "function");
const searchFields = ["id", "newest", "search"].flatMap((by) =>
  app.searches.find_run.operation.inputFields.at(-1)(null, { inputData: { by } }),
);
const inputs = [
  ...operations.flatMap((each) => fixed(each.operation.inputFields)),
  ...newToolFields,
  ...searchFields,
];

const keysOf = (group) => Object.keys(group).filter((key) => !group[key].display.hidden);

test("the app has all its triggers, actions and searches, and a valid schema", async () => {
  const counts = [app.triggers, app.creates, app.searches].map((group) => keysOf(group).length);
  assert.deepEqual(counts, [7, 13, 4]);
  const { results } = await createAppHandler(app)({ command: "validate", bundle: {} });
  assert.deepEqual(results, []);
});

test("core is pinned exactly, and the lock file names no registry", () => {
  assert.equal(manifest.dependencies["zapier-platform-core"], version);
  assert.doesNotMatch(readFileSync(require.resolve("../package-lock.json"), "utf8"), /"resolved"/);
});

test("D001, D003: the key is only in the connection, and not in its label", () => {
  assert.deepEqual(
    inputs.filter((field) => /api_?key|token|password/i.test(field.key)),
    [],
  );
  assert.equal(app.authentication.fields.find(({ key }) => key === "api_key").type, "password");
  assert.deepEqual(app.authentication.connectionLabel.match(/{{.*?}}/g), [
    "{{bundle.inputData.host}}",
  ]);
});

test("D004: every id field has a dropdown", () => {
  const ids = inputs.filter((field) => field.key.endsWith("_id"));
  assert.ok(ids.length);
  ids.forEach((field) => assert.ok(field.dynamic, field.key));
});

test("D005, D013 to D015: dropdowns and search connectors name what exists", () => {
  const used = new Set();
  for (const field of inputs.filter(({ dynamic }) => dynamic)) {
    const [trigger, ...keys] = field.dynamic.split(".");
    keys.forEach((key) => assert.ok(key in app.triggers[trigger].operation.sample, field.dynamic));
    used.add(trigger);
  }
  const hidden = operations.filter((each) => each.display.hidden).map(({ key }) => key);
  assert.deepEqual([...used].sort(), hidden.sort());
  for (const field of inputs.filter(({ search }) => search)) {
    const [search, key] = field.search.split(".");
    assert.ok(field.dynamic && key in app.searches[search].operation.sample, field.search);
  }
});

test("D006, D016, D017: every hook subscribes, unsubscribes and lists samples", () => {
  for (const key of keysOf(app.triggers)) {
    const { operation } = app.triggers[key];
    assert.equal(operation.type, "hook");
    for (const method of ["performSubscribe", "performUnsubscribe", "performList"]) {
      assert.equal(typeof operation[method], "function", `${key}.${method}`);
    }
  }
});

test("D009, D022: every action and search has a static field", () => {
  for (const { key, operation } of [app.creates, app.searches].flatMap(Object.values)) {
    assert.ok(fixed(operation.inputFields).length, key);
  }
});

test("D008, D011: help says more than the label, and its Markdown is whole", () => {
  for (const { label, helpText = "" } of [...inputs, ...app.authentication.fields]) {
    assert.notEqual(helpText.toLowerCase().replace(/\.$/, ""), label.toLowerCase());
    assert.equal(helpText.split("`").length % 2, 1, helpText);
    assert.doesNotMatch(helpText, /\]\((?!https:)/);
  }
});

test("D018: labels are in title case", () => {
  const outputs = visible.flatMap(({ operation }) => fixed(operation.outputFields));
  for (const { label } of [...visible.map(({ display }) => display), ...inputs, ...outputs]) {
    const words = label.split(" ").filter((word) => !SMALL_WORDS.includes(word));
    words.forEach((word) => assert.match(word, /^[A-Z]/, label));
  }
});

test("D021: descriptions are sentences, and a trigger's says when", () => {
  operations.forEach(({ display }) => assert.match(display.description, /^[A-Z].*\.$/));
  for (const { display } of Object.values(app.triggers)) {
    assert.match(display.description, /^Triggers when /);
  }
});

test("D010, D012, D023, D024: samples have an id, zoned dates and each output field", () => {
  for (const { key, operation } of operations) {
    assert.ok(operation.sample.id, key);
    for (const field of fixed(operation.outputFields)) {
      const value = operation.sample[field.key];
      assert.notEqual(value, undefined, `${key}.${field.key}`);
      if (value !== null && field.type === "datetime") {
        assert.match(value, /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/);
      } else if (value !== null && field.type) {
        assert.equal(typeof value, field.type, `${key}.${field.key}`);
      }
    }
  }
});

test("D028: Zapier does not clean the input", () => {
  assert.equal(app.flags.cleanInputData, false);
});

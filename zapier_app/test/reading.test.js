// How the app reads what people type, and what the host sends.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { errors } = require("zapier-platform-core");
const { readNewTool } = require("../fields/new_tool");
const { outputsOf } = require("../fields/outputs");
const { isYes } = require("../fields/values");
const { hostUrl } = require("../host/address");

const z = { errors };
const address = (host) => hostUrl(z, { authData: { host } });
const parameters = (fields) => readNewTool(z, { name: "a", fields }).definition.parameters;

test("an address reads the same however it was pasted", () => {
  for (const typed of [
    "voice.example.com",
    " https://Voice.Example.com/ ",
    "https://voice.example.com/console/runs?status=failed",
    "https://voice.example.com/api/v1/",
  ]) {
    assert.equal(address(typed), "https://voice.example.com");
  }
  assert.equal(address("https://example.com/voice/console"), "https://example.com/voice");
  assert.equal(address("https://console.example.com"), "https://console.example.com");
});

test("D007, D026: the key goes only to a plain HTTPS address", () => {
  assert.throws(() => address("http://voice.example.com"), /must start with https/);
  assert.throws(() => address("ftp://voice.example.com"), /must start with https/);
  for (const typed of ["", "my host", "https://voice.example.com@other.example.com"]) {
    assert.throws(() => address(typed), /Type the host's address/);
  }
});

test("fields typed in a Zap become parameters", () => {
  const typed = {
    "Order number": " On the receipt. ",
    "when (DateTime, Optional)": "",
    "code [sensitive] (text)": null,
    "": "",
  };
  assert.deepEqual(parameters(typed), {
    order_number: { type: "string", description: "On the receipt." },
    when: { type: "datetime", required: false },
    code: { type: "string", sensitive: true },
  });
  assert.deepEqual(parameters(""), {});
});

test("a field that is not understood, or is typed twice, is named", () => {
  assert.throws(() => parameters({ "when (dat)": "" }), /when \(dat\).*is not understood/);
  assert.throws(() => parameters({ "when (date, time)": "" }), /is not understood/);
  assert.throws(() => parameters({ when: "", "when (date)": "" }), /Two fields are named when/);
});

test("only a clear yes is yes, and a blank takes the default", () => {
  [true, "True", " yes", 1, "1"].forEach((value) => assert.equal(isYes(value), true));
  [false, "false", "off", 0, "maybe"].forEach((value) => assert.equal(isYes(value, true), false));
  ["", " ", null, undefined].forEach((value) => assert.equal(isYes(value, true), true));
});

test("nested values and rows get Zapier's output keys", () => {
  assert.deepEqual(outputsOf({ result: { orderId: 1, lines: [{ sku: "A" }], tags: ["x"] } }), [
    { key: "result__orderId", label: "Result: Order ID" },
    { key: "result__lines[]sku", label: "Result: Lines: Sku" },
    { key: "result__tags", label: "Result: Tags" },
  ]);
});

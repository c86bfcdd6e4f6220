// The field that both inbox steps have.

/** @type {InputField} */
const inboxKind = {
  key: "kind",
  label: "List",
  required: true,
  dynamic: "inbox_kinds.id.name",
  altersDynamicFields: true,
  helpText: "Such as the failed actions, or the callers to ring back.",
};

module.exports = { inboxKind };

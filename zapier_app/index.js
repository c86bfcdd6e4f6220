// Assembles the app.

const { version: platformVersion } = require("zapier-platform-core");
const { version } = require("./package.json");

/** @param {{key: string}[]} operations */
const byKey = (operations) => Object.fromEntries(operations.map((each) => [each.key, each]));

module.exports = {
  version,
  platformVersion,
  // Zapier's cleaning would shift the items of a list. The host reads blanks itself.
  flags: { cleanInputData: false },
  authentication: require("./authentication"),
  triggers: byKey([
    require("./triggers/tool_called"),
    require("./triggers/tool_finished"),
    require("./triggers/result_not_heard"),
    require("./triggers/tool_failing"),
    require("./triggers/call_started"),
    require("./triggers/call_ended"),
    require("./triggers/contact_finished"),
    ...require("./dropdowns/tools"),
    ...require("./dropdowns/platforms"),
    ...require("./dropdowns/calls"),
    ...require("./dropdowns/inbox"),
    require("./dropdowns/agents"),
    require("./dropdowns/tables").tables,
    require("./dropdowns/call_lists"),
    require("./dropdowns/runs"),
    require("./dropdowns/calendars"),
  ]),
  creates: byKey([
    require("./creates/answer_tool_call"),
    require("./creates/run_tool"),
    require("./creates/dismiss_run"),
    require("./creates/clear_inbox_items"),
    require("./creates/start_call"),
    require("./creates/send_message"),
    require("./creates/end_call"),
    require("./creates/add_to_call_list"),
    require("./creates/add_to_do_not_call"),
    require("./creates/save_table_row"),
    require("./creates/delete_table_row"),
    require("./creates/erase_caller"),
    require("./creates/block_time"),
  ]),
  searches: byKey([
    require("./searches/find_run"),
    require("./searches/find_call"),
    require("./searches/find_bookings"),
    require("./searches/find_inbox_items"),
  ]),
};

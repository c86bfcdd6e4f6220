"""The call on Node-RED's stock nodes, with and without a prefetch that is built by hand.

One HTTP request node sends everything, so that all steps share its kept-alive connections, and a
switch node sends each reply on to the node that `msg.next` names. Tokens are fetched at the start
and every half hour. The account's two branches run side by side.
"""

import time
from dataclasses import replace

from bench.call import javascript
from bench.call.business import CLIENT_ID, CLIENT_SECRET, DAYS_AHEAD, Services
from bench.call.stand_ins import read_log
from bench.install import Package
from bench.processes import Site
from bench.systems.base import Server
from bench.systems.node_red import AUTHORIZE, RECORD, Node, entry, function, node, start_node_red

ASK = """
const ask = (service, url, next, more) => ({
  ...msg, url, next, method: "GET", payload: undefined,
  headers: { Authorization: `Bearer ${flow.get(service)}` }, ...more,
});
"""
LOG_IN = """
const form = { grant_type: "client_credentials", client_id: ID, client_secret: SECRET };
const headers = { "Content-Type": "application/x-www-form-urlencoded" };
return [Object.entries({ crm: CRM, calendar: CALENDAR }).map(([service, url]) =>
  ask(service, `${url}/token`, "keep_token", { service, method: "POST", headers, payload: form }))];
"""
ASK_ABOUT = """
const askAbout = (phone, more) => [["customers", "invoices"], ["tickets", "join"]].map(
  ([path, next], index) => ask("crm", `${CRM}/${path}?phone=${encodeURIComponent(phone)}`, next,
    { parts: { id: msg._msgid, type: "array", count: 2, index }, ...more }));
"""
HEAR_OF_CALL = f"""
const requests = askAbout(msg.payload.conversation_data.caller, {{
  ahead: msg.payload.conversation_id }});
if (Date.now() - (flow.get("asked") ?? 0) > 5000) {{
  flow.set("asked", Date.now());
  const query = {javascript.listing("Date.now()", DAYS_AHEAD * javascript.DAY_MS)};
  requests.push(ask("calendar", EVENTS + query, "keep_busy"));
}}
return [requests, {{ ...msg, payload: {{ status: "stored" }} }}];
"""
IGNORE_CALL = 'return [null, { ...msg, payload: { status: "ignored" } }];'
ACCOUNT = """
const call = msg.req.headers["x-call-id"], result = accounts.get(call);
accounts.delete(call);
return result ? [null, null, { ...msg, result }] : [askAbout(msg.req.headers["x-caller"])];
"""
INVOICES = """
const url = `${CRM}/customers/${msg.payload.id}/invoices`;
return ask("crm", url, "with_name", { name: msg.payload.name });
"""
SUMMARY = """
const [{ name, invoice }, { ticket }] = msg.payload;
msg.result = [name, invoice, ticket].join(", ");
if (!msg.ahead) return msg;
accounts.set(msg.ahead, msg.result);
"""
FIND_SLOTS = f"""
if (flow.get("busy")) return [null, null, {{ ...msg, payload: {{ items: flow.get("busy") }} }}];
const query = {javascript.listing("Date.parse(msg.payload.day)", javascript.DAY_MS)};
return [ask("calendar", EVENTS + query, "offer")];
"""
OFFER = f"""
msg.result = {javascript.offer("msg.req.body.day", "msg.payload.items")};
return msg;
"""
CHECK_AGAIN = f"""
const query = {javascript.listing("Date.parse(msg.payload.start)", javascript.SLOT_MS)};
return [ask("calendar", EVENTS + query, "write")];
"""
WRITE = f"""
if (msg.payload.items.length) return [null, {{ ...msg, result: "That time is taken." }}];
const payload = {javascript.event("msg.req.body")};
return [ask("calendar", EVENTS, "booked", {{ method: "POST", payload }})];
"""
BOOKED = """
flow.get("busy")?.push(msg.payload);
return { ...msg, result: `booked ${msg.payload.start.dateTime}` };
"""
ACCOUNTS = """
if (!flow.get("accounts")) flow.set("accounts", new Map());
const accounts = flow.get("accounts");
"""


def start(
    site: Site, package: Package, services: Services, name: str, calendar: str, *, prefetch: bool
) -> Server:
    flows = _flows(services, calendar, HEAR_OF_CALL if prefetch else IGNORE_CALL)
    began = time.monotonic()
    server = start_node_red(site, package, flows, NODE_EXTRA_CA_CERTS=str(services.authority))
    server.processes["web"].wait_until("both tokens", lambda: len(read_log(services, began)) >= 2)
    return replace(server, name=name)


def _flows(services: Services, calendar: str, on_start: str) -> list[Node]:
    constants = {"ID": CLIENT_ID, "SECRET": CLIENT_SECRET, "EVENTS": services.events_url(calendar)}
    constants |= {"CRM": services.crm_url, "CALENDAR": services.calendar_url}
    prelude = "".join(f"const {name} = {value!r};\n" for name, value in constants.items())

    def step(name: str, code: str, *targets: str) -> Node:
        return function(name, prelude + ASK + ASK_ABOUT + ACCOUNTS + code, *targets)

    def tool(name: str, code: str, *targets: str) -> list[Node]:
        """Its first output is for requests, and its second for an answer without a record."""
        first = step(f"begin_{name}", AUTHORIZE + code, "request", "respond", *targets)
        return [entry(name, first["id"]), first]

    joining = {"mode": "auto", "build": "array", "property": "payload", "propertyType": "msg"}
    after_request = [
        step("keep_token", "flow.set(msg.service, msg.payload.access_token);"),
        step("keep_busy", 'flow.set("busy", msg.payload.items);'),
        step("invoices", INVOICES, "request"),
        step("with_name", "msg.payload.name = msg.name; return msg;", "join"),
        node("join", "join", "summary", **joining),
        step("offer", OFFER, "record"),
        step("write", WRITE, "request", "record"),
        step("booked", BOOKED, "record"),
    ]
    names = [each["id"] for each in after_request]
    rules = [{"t": "eq", "v": name, "vt": "str"} for name in names]
    return [
        *tool("events", on_start),
        *tool("account", ACCOUNT, "record"),
        *tool("dental_find_slots", FIND_SLOTS, "offer"),
        *tool("dental_book", CHECK_AGAIN),
        node("timer", "inject", "log_in", once=True, onceDelay=0.1, repeat="1800", props=[]),
        step("log_in", LOG_IN, "request"),
        node("request", "http request", "route", method="use", ret="obj", persist=True),
        node("route", "switch", *names, property="next", rules=rules, checkall="false"),
        *after_request,
        step("summary", SUMMARY, "record"),
        function("record", RECORD % "msg.result", "respond"),
    ]

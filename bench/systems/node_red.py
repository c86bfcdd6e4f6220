"""Node-RED with flows that check the token and the argument, then write the run to Redis."""

from typing import Any

import msgspec

from bench.install import Package, search_path
from bench.load import TOKEN
from bench.processes import Site, free_port, status_of
from bench.systems.base import NODE_RED, Server
from bench.systems.redis_server import start_redis

SETTINGS = """
const Redis = require("ioredis");
module.exports = {
  uiHost: "127.0.0.1",
  uiPort: process.env.PORT,
  httpAdminRoot: false,
  flowFile: "flows.json",
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { autoInstall: false, palette: { allowInstall: false } },
  functionGlobalContext: {
    redis: new Redis(process.env.REDIS_URL),
    authorization: `Bearer ${process.env.BENCH_TOKEN}`,
  },
};
"""
AUTHORIZE = """
if (msg.req.headers.authorization !== global.get("authorization")) {
  return [null, { ...msg, statusCode: 401, payload: { error: "Wrong token." } }];
}
"""
CHECK = (
    AUTHORIZE
    + """
if (typeof msg.payload.order_id !== "string" || !msg.payload.order_id) {
  return [null, { ...msg, statusCode: 400, payload: { error: "order_id is required." } }];
}
msg.order_id = msg.payload.order_id;
return [msg, null];
"""
)
RECORD = """
const result = %s;
const run = {
  tool: msg.req.path,
  call_id: msg.req.headers["x-call-id"],
  arguments: msg.req.body,
  status: "succeeded",
  result,
};
await global.get("redis").xadd("runs", "MAXLEN", "~", 20000, "*", "run", JSON.stringify(run));
msg.statusCode = 200;
msg.headers = { "X-FlowbotAI-Agent-Reaction": "speaks", "X-Connector-Status": "succeeded" };
msg.payload = { responseType: "tool-response", result, agent_reaction: "speaks" };
return msg;
"""


Node = dict[str, Any]


def start_node_red(site: Site, package: Package, flows: list[Node], **settings: str) -> Server:
    """The flows begin with an `entry`, and end at the node `respond`."""
    port = free_port()
    redis = start_redis(site)
    (site.folder / "settings.js").write_text(SETTINGS)
    shared = [{"id": "tools", "type": "tab", "label": "Tools"}, node("respond", "http response")]
    (site.folder / "flows.json").write_bytes(msgspec.json.encode([*shared, *flows]))
    settings |= {
        "PATH": search_path(package.node),
        "NODE_ENV": "production",
        "NODE_PATH": str(package.folder / "node_modules"),
        "PORT": str(port),
        "REDIS_URL": redis.url,
        "BENCH_TOKEN": TOKEN,
    }
    command = [*package.command, "--userDir", site.folder, "--no-telemetry"]
    process = site.start("node-red", command, settings)
    url = f"http://127.0.0.1:{port}/tools"
    process.wait_until(NODE_RED, lambda: status_of("POST", f"{url}/{flows[0]['id']}") == 401)
    return Server(NODE_RED, url, {"web": process, "Redis": redis.process})


def node(name: str, kind: str, *targets: str, **options: Any) -> Node:
    wires = [[target] for target in targets]
    return {"id": name, "type": kind, "z": "tools", "x": 0, "y": 0, "wires": wires, **options}


def function(name: str, code: str, *targets: str) -> Node:
    return node(name, "function", *targets, func=code, outputs=len(targets))


def entry(tool: str, target: str) -> Node:
    return node(tool, "http in", target, method="post", url=f"/tools/{tool}")


def order_flows(upstream_url: str) -> list[Node]:
    order_url = upstream_url + "/orders/{{order_id}}"
    return [
        entry("lookup", "check"),
        entry("action", "check"),
        function("check", CHECK, "record", "respond"),
        function("record", RECORD % "`Order ${msg.order_id} has shipped.`", "respond"),
        entry("http_lookup", "http_check"),
        function("http_check", CHECK, "fetch", "respond"),
        node("fetch", "http request", "keep", method="GET", url=order_url, ret="obj", persist=True),
        function("keep", RECORD % "msg.payload.summary", "respond"),
    ]

"""n8n with its default storage, and workflows that check the token and the argument."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

import msgspec

from bench.call import on_n8n
from bench.call.business import Services
from bench.install import Package, search_path
from bench.load import TOKEN
from bench.processes import Site, free_port, status_of
from bench.systems.base import N8N, Server
from bench.systems.n8n_nodes import CREDENTIAL, Node, branch, node, reply, webhook, workflow

# Everything that would reach beyond this machine. All other settings are n8n's defaults.
OFFLINE = {
    "N8N_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_RUNNERS_BROKER_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_DYNAMIC_BANNERS_ENABLED": "false",
    "N8N_PERSONALIZATION_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_COMMUNITY_PACKAGES_ENABLED": "false",
    "N8N_VERIFIED_PACKAGES_ENABLED": "false",
    "N8N_DISABLED_MODULES": "community-packages,mcp-registry,instance-ai",
}
SHIPPED = "'Order ' + $json.body.order_id + ' has shipped.'"


def start_n8n(site: Site, package: Package, upstream_url: str, services: Services) -> Server:
    port = free_port()
    settings = OFFLINE | {
        "PATH": search_path(package.node),
        "NODE_ENV": "production",
        "N8N_USER_FOLDER": str(site.folder),
        "NODE_EXTRA_CA_CERTS": str(services.authority),
        "N8N_PORT": str(port),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
    }
    header = {"name": "Authorization", "value": f"Bearer {TOKEN}"}
    fetch = node(
        "Fetch", "httpRequest", 4.2, url=f"={upstream_url}/orders/{{{{ $json.body.order_id }}}}"
    )
    workflows = [
        _workflow("lookup", SHIPPED),
        _workflow("action", SHIPPED),
        _workflow("http_lookup", "$json.summary", fetch),
        *on_n8n.workflows(services),
    ]
    credentials = [
        CREDENTIAL | {"type": "httpHeaderAuth", "data": header},
        *on_n8n.credentials(services),
    ]
    for kind, records in (("credentials", credentials), ("workflow", workflows)):
        path = site.folder / f"{kind}.json"
        path.write_bytes(msgspec.json.encode(records))
        site.run("set-up", [*package.command, f"import:{kind}", f"--input={path}"], settings)
    _publish_all(site.folder / ".n8n" / "database.sqlite")

    process = site.start("n8n", [*package.command, "start"], settings)
    url = f"http://127.0.0.1:{port}/webhook"
    tools = [f"{url}/{each['id']}" for each in workflows]
    process.wait_until(N8N, lambda: all(status_of("POST", tool) == 403 for tool in tools))
    return Server(N8N, url, {"web": process})


def _publish_all(database: Path) -> None:
    """What `n8n publish:workflow` writes, without starting n8n anew for each workflow."""
    with contextlib.closing(sqlite3.connect(database)) as sql, sql:
        sql.execute("UPDATE workflow_entity SET active = 1, activeVersionId = versionId")


def _workflow(tool: str, result: str, *steps: Node) -> dict[str, Any]:
    check = branch("$json.body.order_id", "string", "notEmpty")
    return workflow(tool, [webhook(tool), check, *steps, reply(result)])

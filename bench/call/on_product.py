"""The call on this product, with its defaults."""

import json
from dataclasses import replace
from typing import Any

from bench.call.business import CLIENT_ID, CLIENT_SECRET, CLOSES, OPENS, Services
from bench.load import TOKEN
from bench.processes import Site
from bench.systems.base import Server
from bench.systems.product import Product


def start(site: Site, services: Services, name: str, calendar: str, *, prefetch: bool) -> Server:
    file = site.folder / "call.json"
    file.write_text(json.dumps(_definitions(services, calendar, prefetch=prefetch)))
    product = Product(
        site,
        services.crm_url,
        CONNECTOR_TOOLS=str(file),
        SSL_CERT_FILE=str(services.authority),
        LIVEHUB_WEBHOOK_SECRET=TOKEN,
        TOOL_SECRET_CLIENT=CLIENT_SECRET,
    )
    product.start_worker()
    return replace(product.server, name=name, tools_url=f"{product.url}/livehub/tools")


def _definitions(services: Services, calendar: str, *, prefetch: bool) -> dict[str, Any]:
    def get(name: str, path: str, **more: Any) -> dict[str, Any]:
        return {"id": name, "http": {"connection": "crm", "method": "GET", "url": path, **more}}

    login = {"type": "oauth2", "grant": "client_credentials"}
    login |= {"client_id": CLIENT_ID, "client_secret": "{secrets.CLIENT}"}
    account = {
        "description": "Look up the caller's account.",
        "prefetch": prefetch,
        "steps": [
            get("customer", "/customers", query={"phone": "{caller}"}),
            get("tickets", "/tickets", query={"phone": "{caller}"}),
            get("invoices", "/customers/{customer.id}/invoices"),
        ],
        "reply": "{customer.name}, {invoices.invoice}, {tickets.ticket}",
    }
    dental = {"provider": "google", "connection": "google", "calendar": calendar}
    dental |= {"timezone": "UTC", "hours": f"Mon-Sun {OPENS:02}:00-{CLOSES:02}:00"}
    return {
        "connections": {
            name: {"url": url, "auth": login | {"token_url": f"{url}/token"}}
            for name, url in (("crm", services.crm_url), ("google", services.calendar_url))
        },
        "calendars": {"dental": dental | {"prefetch": prefetch}},
        "tools": {"account": account},
    }

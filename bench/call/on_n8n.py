"""The call on n8n's stock nodes.

They cannot keep a connection alive: the HTTP Request node makes a new agent for each request. Nor
do branches run side by side, but one node sends all of its items at once, which serves as well
here. The OAuth credential keeps its token. Expressions stand in for Code nodes, which would run in
another process.
"""

from typing import Any

from bench.call import javascript
from bench.call.business import CLIENT_ID, CLIENT_SECRET, Services
from bench.systems.n8n_nodes import Node, branch, node, reply, webhook, workflow

CALENDAR = "n8n@example.com"
REQUEST = "$('Webhook').first().json"
ARGUMENTS = f"{REQUEST}.body"


def credentials(services: Services) -> list[dict[str, Any]]:
    login = {"grantType": "clientCredentials", "authentication": "body"}
    login |= {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET}
    return [
        {"id": name, "name": name, "type": "oAuth2Api"}
        | {"data": login | {"accessTokenUrl": f"{url}/token"}}
        for name, url in (("crm", services.crm_url), ("calendar", services.calendar_url))
    ]


def workflows(services: Services) -> list[dict[str, Any]]:
    crm, events = services.crm_url, services.events_url(CALENDAR)

    phone = "'?phone=' + encodeURIComponent($json.headers['x-caller'])"
    urls = f"={{{{ ['{crm}/customers' + {phone}, '{crm}/tickets' + {phone}] }}}}"
    assignment = {"id": "url", "name": "url", "type": "array", "value": urls}
    customer, tickets = "$('Both').first().json", "$('Both').last().json"
    account = [
        node("Addresses", "set", 3.4, assignments={"assignments": [assignment]}),
        node("Split", "splitOut", 1, fieldToSplitOut="url"),
        _request("Both", "crm", "$json.url"),
        _request("Invoices", "crm", f"'{crm}/customers/' + $json.id + '/invoices'")
        | {"executeOnce": True},
        reply(f"[{customer}.name, $json.invoice, {tickets}.ticket].join(', ')"),
    ]

    day = javascript.listing("Date.parse($json.body.day)", javascript.DAY_MS)
    find_slots = [
        _request("Busy", "calendar", f"'{events}' + {day}"),
        reply(javascript.offer(f"{ARGUMENTS}.day", "$json.items")),
    ]

    slot = javascript.listing("Date.parse($json.body.start)", javascript.SLOT_MS)
    body = f"={{{{ JSON.stringify({javascript.event(ARGUMENTS)}) }}}}"
    writing = {"method": "POST", "sendBody": True, "specifyBody": "json", "jsonBody": body}
    book = [
        _request("Busy", "calendar", f"'{events}' + {slot}"),
        branch("$json.items", "array", "empty"),
        _request("Write", "calendar", f"'{events}'", **writing),
        reply("'booked ' + $json.start.dateTime"),
    ]
    return [
        workflow("events", [webhook("events", "onReceived")]),
        workflow("account", [webhook("account"), *account]),
        workflow("dental_find_slots", [webhook("dental_find_slots"), *find_slots]),
        workflow("dental_book", [webhook("dental_book"), *book]),
    ]


def _request(name: str, service: str, url: str, **options: Any) -> Node:
    login = {"authentication": "genericCredentialType", "genericAuthType": "oAuth2Api"}
    request = node(name, "httpRequest", 4.2, url=f"={{{{ {url} }}}}", **login, **options)
    return request | {"credentials": {"oAuth2Api": {"id": service, "name": service}}}

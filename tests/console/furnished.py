"""A deployment with one of everything, and the address of each console page that shows it."""

import contextlib
import threading
from datetime import date, timedelta

import requests

from connector.inbox import bulk
from connector.model import RunStatus
from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.console.visitors import Visitor, invited
from tests.mcp.sdk_server import TOKEN, SdkServer
from tests.support.deployment import TOOL_TOKEN, Deployment, new_call_id
from tests.support.hooks import listed, ok, subscribe
from tests.support.upstream import Respond, Upstream
from tests.support.vendors import AGENT_ID, CALLER, OUR_NUMBER, Vendors
from tests.support.waiting import until

LONG = "x" * 200  # Text with nowhere to break.
PRICES = "Service,Price,Minutes,Notes\nCheck-up,$60,20,Twice a year\nWhitening,$240,60,Adults only"


@contextlib.contextmanager
def furnished():
    """Gives the deployment, and the paths of its pages below /console."""
    with (
        Upstream() as system,
        Vendors("vapi") as vendors,
        SdkServer(old=True) as mcp,
        Deployment({}, vendors.environment | {"TOOL_SECRET_SHOP": "a-secret"}) as deployment,
    ):
        released = threading.Event()
        system.on("/", {"id": "B-1041"})
        system.on("/orders", {"status": "shipped", "note": LONG})
        system.on("/down", Respond({"message": "Closed for repairs."}, 403))
        system.on("/unclear", Respond(drop=True))
        system.on("/held", lambda request: {"released": released.wait()})
        try:
            yield (
                deployment,
                [
                    *definitions(deployment, system, mcp),
                    *runs(deployment, system),
                    *calls(deployment, vendors["vapi"]),
                    *the_rest(deployment),
                ],
            )
        finally:
            released.set()


def tools(url):
    def action(description, **more):
        return {"description": description, "parameters": {"day": "string"}, "deadline": 20} | more

    slow = {"deadline": 0.2, "timeout": 600}
    steps = [
        {"id": "visit", "http": {"connection": "shop", "url": "/book", "body": {"day": "{day}"}}},
        {"id": "text", "if": "visit", "http": {"url": f"{url}/down"}},
    ]
    return {
        "order_status": {
            "description": "Say where an order is.",
            "kind": "lookup",
            "parameters": {"order_id": {"description": "The number on the receipt."}},
            "http": {"url": f"{url}/orders/{{order_id}}", "headers": {"X-Key": "{secrets.SHOP}"}},
            "progress_messages": {"before": ["One moment."], "success": ["Found it."]},
        },
        "book_and_text": action("Book a visit and send a text.", steps=steps),
        "cancel_visit": action("Cancel a visit.", http=f"{url}/down"),
        "take_deposit": action("Take a deposit.", http=f"{url}/unclear"),
        "hold_chair": action("Hold a chair.", http=f"{url}/held", lock="chair", **slow),
        "open_ticket": action("Open a ticket.", zap={"url": f"{url}/hook"}, **slow),
        "page_on_call": action("Page whoever is on call.", http=f"{url}/page", internal=True),
    }


def definitions(deployment, system, mcp):
    def save(kind, name, source):
        deployment.host.library.save(Key(kind, name), source, Origin.CONSOLE, "operator")

    owner = Visitor(deployment)
    owner.sign_in()
    owner.follow(owner.post("/secrets", {"name": "CRM_KEY", "value": "a-secret"}))
    save("connection", "shop", {"url": system.url})
    save("connection", "desk", {"url": mcp.url, "auth": {"type": "bearer", "token": TOKEN}})
    for name, source in tools(system.url).items():
        save("tool", name, source)
    save("tool", "cancel_visit", tools(system.url)["cancel_visit"] | {"confirm": False})
    after_call = {"on": "call.ended", "tool": "page_on_call", "with": {"day": "{call.summary}"}}
    save("trigger", "after_call", after_call)
    save("calendar", "dentist", {"hours": "any"})
    booking = {
        "start": f"{date.today() + timedelta(days=2)}T10:00",
        "name": "Dana",
        "phone": CALLER,
    }
    until(lambda: listed(deployment, "/calendars"))
    ok(deployment.api("POST", "/calendars/dentist/bookings", booking), 201)
    ok(deployment.api("PUT", "/tables/prices?key=Service", data=PRICES))
    added = owner.post("/recipes/zap-ticket", {"name": "help_desk"})
    assert added.status_code == 303, added.text
    return [
        *(f"/tools/order_status{tab}" for tab in ("", "/try", "/connect", "/yaml", "/edit")),
        *("/tools/book_and_text", "/tools/book_and_text/edit", "/tools/open_ticket"),
        "/tools/page_on_call/connect",
        *(f"/connections/desk{part}" for part in ("", "/edit", "/mcp", "/mcp/new-tool?tool=book")),
        *("/triggers/after_call", "/triggers/after_call/edit"),
        *("/calendars/dentist", "/calendars/dentist/edit"),
        *("/tables/prices", "/tables/prices/settings", "/tables/prices/row?key=Whitening"),
        *("/recipes/cal-com", added.headers["Location"].removeprefix("/console")),
        "/revisions/tool/cancel_visit/2",
    ]


def runs(deployment, system):
    """One of each status."""
    subscription = subscribe(deployment, f"{system.url}/down", "order_status")
    made = {}
    for status, tool, arguments in (
        ("succeeded", "order_status", {"order_id": LONG}),
        ("refused", "order_status", {}),
        ("failed", "cancel_visit", {"day": "Monday"}),
        ("partial", "book_and_text", {"day": "Monday"}),
        ("unknown", "take_deposit", {"day": "Monday"}),
        ("waiting", "open_ticket", {"day": "Monday"}),
        ("running", "hold_chair", {"day": "Monday"}),
        ("queued", "hold_chair", {"day": "Friday"}),
    ):
        reply = deployment.call(tool, arguments, new_call_id(), {"X-Caller": "+12025550177"})
        until(lambda reply=reply, status=status: deployment.run(reply).status == status, 60)
        made[status] = deployment.run(reply).id
    assert made.keys() == set(RunStatus)
    dismissed = deployment.finished(deployment.call("cancel_visit", {"day": "Friday"}))
    deployment.process.archiver.catch_up()
    cleared = bulk.start(deployment.host, "failed", "dismiss", [dismissed.id])
    until(lambda: ok(deployment.api("GET", f"/inbox/actions/{cleared.id}"))["finished"], 60)
    kinds = [each["kind"] for each in listed(deployment, "/inbox") if each["count"]]
    return [
        *(f"/runs/{run_id}" for run_id in made.values()),
        *(f"/inbox?kind={kind}" for kind in kinds),
        f"/inbox/actions/{cleared.id}",
        *(f"/zaps/{subscription['id']}", "/zaps/dead"),
    ]


def calls(deployment, vapi):
    """A call list, whose first call uses a tool and ends."""

    def send(sent):
        ok(requests.post(deployment.url + sent.path, sent.body, headers=sent.headers, timeout=30))

    wanted = {"name": "Spring check-ups", "platform": "vapi", "agent_id": AGENT_ID}
    wanted |= {"from": OUR_NUMBER, "consent": True, "calling_hours": "any"}
    path = "/call-lists/" + ok(deployment.api("POST", "/call-lists", wanted), 201)["id"]
    contacts = [{"phone": CALLER, "name": "Dana"}, {"phone": "555", "name": "Lee"}]
    ok(deployment.api("POST", f"{path}/contacts", {"contacts": contacts}))
    ok(deployment.api("POST", f"{path}/start"))
    [call] = until(lambda: vapi.dialled, 60)
    [record] = until(lambda: [c for c in listed(deployment, "/calls") if c.get("agent_id")], 60)
    send(vapi.tool_call("order_status", {"order_id": "1041"}, token=TOOL_TOKEN, call_id=call.id))
    call.finish(extracted={"interested": True})
    for sent in vapi.end_events(call):
        send(sent)
    until(lambda: ok(deployment.api("GET", path))["counts"]["finished"], 60)
    ok(deployment.api("POST", "/do-not-call", {"number": "+12025550199"}), 201)
    return [path, f"{path}/settings", f"/calls/{record['id']}"]


def the_rest(deployment):
    deployment.process.hosts.registry.add("acme")
    person, token = invited(deployment, acme="editor")
    until(lambda: requests.get(f"{deployment.url}/w/acme/", timeout=30).ok)
    empty = ("", "inbox", "calls", "runs", "call-lists", "tools", "triggers", "calendars", "tables")
    return [
        "/sync/vapi",
        f"/people/{person.id}",
        f"/invitation?token={token}",
        *(f"/w/acme/{page}" for page in (*empty, "connections", "zaps", "settings")),
    ]

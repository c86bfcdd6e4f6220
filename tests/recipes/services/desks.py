"""The two help desks: HaloPSA and ConnectWise PSA."""

import base64
import re
from urllib.parse import parse_qs

from tests.recipes.services.base import TOKEN, Service, query_of, route
from tests.support.upstream import Respond


class Halo(Service):
    recipe, tool = "halopsa", "halo_open_ticket"

    def __init__(self):
        super().__init__()
        self.answers = {"tenant": "acme", "client_id": "app-1", "client_secret": "secret-of-halo"}
        self.people, self.tickets = [], []

    def add_person(self, phone, company):
        user = {"id": len(self.people) + 1, "client_id": company, "site_id_int": 7}
        self.people.append(user | {"phonenumber": "", "mobilenumber": phone, "inactive": False})
        return user["id"]

    def owners(self):
        return [(each.get("user_id"), each.get("client_id")) for each in self.tickets]

    def is_allowed(self, request):
        return request.path == "/auth/token" or super().is_allowed(request)

    @route("POST", "/auth/token")
    def token(self, request):
        assert query_of(request) == {"tenant": "acme"}
        assert parse_qs(request.body.decode()) == {
            "grant_type": ["client_credentials"],
            "client_id": ["app-1"],
            "client_secret": ["secret-of-halo"],
            "scope": ["all"],
        }
        return {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600}

    @route("GET", "/api/Users")
    def search(self, request):
        query = query_of(request)
        assert "search" not in query or query["search_phonenumbers"] == "true"
        found = [each for each in self.people if query.get("search", "") in each["mobilenumber"]]
        return {"record_count": len(found), "users": found}

    @route("POST", "/api/Tickets")
    def open_ticket(self, request):
        [ticket] = request.json
        assert "id" not in ticket
        assert "<b>" not in ticket["details_html"]
        self.tickets.append(ticket | {"text": ticket["details"]})
        return Respond({"id": next(self.ids), "summary": ticket["summary"]}, 201)


class ConnectWise(Service):
    recipe, tool = "connectwise", "connectwise_open_ticket"

    def __init__(self):
        super().__init__()
        keys = {"public_key": "public-key", "private_key": TOKEN, "client_id": "client-id-1"}
        self.answers = {"company": "acme", "board": "Help {Desk}", **keys}
        self.people, self.tickets = [], []

    def add_person(self, phone, company):
        items = [{"value": "desk@example.com"}, {"value": phone}]
        contact = {"id": len(self.people) + 1, "company": {"id": company}}
        self.people.append(contact | {"communicationItems": items})
        return contact["id"]

    def owners(self):
        return [(t.get("contact", {}).get("id"), t["company"].get("id")) for t in self.tickets]

    def is_allowed(self, request):
        pair = base64.b64encode(f"acme+public-key:{TOKEN}".encode()).decode()
        given = (request.headers["Authorization"], request.headers["clientId"])
        return given == (f"Basic {pair}", "client-id-1")

    @route("GET", "/v4_6_release/apis/3.0/company/contacts")
    def search(self, request):
        if not (condition := query_of(request).get("childConditions")):
            return []
        digits = re.fullmatch(r'communicationItems/value like "%(\d+)"', condition)[1]
        return [c for c in self.people if c["communicationItems"][1]["value"].endswith(digits)]

    @route("POST", "/v4_6_release/apis/3.0/service/tickets")
    def open_ticket(self, request):
        ticket = request.json
        assert ticket["board"] == {"name": "Help {Desk}"}
        assert ticket["company"].keys() == {"id"} or ticket["company"] == {"identifier": "Catchall"}
        assert ticket.get("contact") != {}
        assert max(len(ticket["summary"]), len(ticket["externalXRef"])) <= 100
        assert len(ticket.get("contactName", "")) <= 62
        self.tickets.append(ticket | {"text": ticket["initialDescription"]})
        return Respond({"id": next(self.ids), "summary": ticket["summary"]}, 201)

"""HubSpot's contacts and calls."""

import re

from tests.recipes.services.base import TOKEN, Service, route
from tests.support.upstream import Respond

OBJECTS = "/crm/objects/2026-03"


class HubSpot(Service):
    """Its search never catches up with a contact that was added through the API."""

    def __init__(self):
        super().__init__()
        self.answers = {"token": TOKEN}
        self.contacts, self.entries = [], []

    def add_contact(self, phone, first_name=None, field="phone"):
        properties = {field: phone, "firstname": first_name}
        self.contacts.append({"id": str(next(self.ids)), "properties": properties})
        return self.contacts[-1]

    @route("GET", "/crm/properties/2026-03/contacts/voice_connector_phone")
    def unique_property(self, request):
        return {"name": "voice_connector_phone", "hasUniqueValue": True}

    @route("POST", f"{OBJECTS}/contacts/search")
    def search(self, request):
        fields = {
            "hs_searchable_calculated_phone_number": "phone",
            "hs_searchable_calculated_mobile_number": "mobilephone",
        }
        tests = [test for group in request.json["filterGroups"] for test in group["filters"]]

        def matches(properties, test):
            digits = re.sub(r"^\+(1|44)|\D", "", properties.get(fields[test["propertyName"]], ""))
            return digits == test["value"] and "voice_connector_phone" not in properties

        found = [c for c in self.contacts if any(matches(c["properties"], t) for t in tests)]
        return {"total": len(found), "results": found}

    @route("POST", f"{OBJECTS}/contacts/batch/upsert")
    def upsert(self, request):
        [given] = request.json["inputs"]
        key, value = given["idProperty"], given["id"]
        assert key == "voice_connector_phone"
        old = [each for each in self.contacts if each["properties"].get(key) == value]
        contact = old[0] if old else self.add_contact(None)
        contact["properties"] |= {**given["properties"], key: value}
        return {"status": "COMPLETE", "results": [contact]}

    @route("POST", f"{OBJECTS}/calls")
    def log_call(self, request):
        properties, [link] = request.json["properties"], request.json["associations"]
        assert all(isinstance(value, str) for value in (*properties.values(), link["to"]["id"]))
        assert properties["hs_timestamp"].endswith("Z")
        assert [kind["associationTypeId"] for kind in link["types"]] == [194]
        self.entries.append((link["to"]["id"], properties["hs_call_body"]))
        return Respond({"id": str(next(self.ids)), "properties": properties}, 201)

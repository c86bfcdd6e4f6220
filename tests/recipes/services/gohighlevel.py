"""GoHighLevel's contacts and calendars, checked against its spec."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.recipes.business import ZONE
from tests.recipes.services.base import TOKEN, Service, query_of, route
from tests.recipes.services.diary import LENGTH, Diary
from tests.support.upstream import Respond
from tests.support.vendors.contracts import check_operation, check_parameters, check_schema

CONTACTS, CALENDARS = "gohighlevel-contacts", "gohighlevel-calendars"


def check(vendor, template, request):
    check_operation(vendor, template, request)
    check_parameters(vendor, template, request)


class GoHighLevel(Service):
    recipe, name = "gohighlevel-booking", "ghl"
    taken = Respond({"message": "The slot you have selected is no longer available."}, 400)

    def __init__(self):
        super().__init__()
        page = "https://app.gohighlevel.com/v2/location/loc1/dashboard"
        self.answers = {"token": TOKEN, "location": page, "calendar": "cal1", "timezone": ZONE}
        self.diary, self.new_status, self.elsewhere = Diary(), "confirmed", set()
        self.contacts, self.entries = [], []

    def add_contact(self, phone, first_name=None):
        contact = {"id": f"contact{len(self.contacts)}", "phone": phone}
        self.contacts.append(contact | ({"firstName": first_name} if first_name else {}))
        return self.contacts[-1]

    def with_phone(self, phone):
        found = next((each for each in self.contacts if each["phone"] == phone), None)
        has_booked = any(each.phone == phone for each in self.diary.bookings.values())
        return found or (self.add_contact(phone) if has_booked else None)

    def phone_of(self, contact_id):
        [phone] = [each["phone"] for each in self.contacts if each["id"] == contact_id]
        return phone

    def shown(self, booking):
        appointment = {
            "id": booking.id,
            "calendarId": "cal1",
            "locationId": "loc1",
            "contactId": self.with_phone(booking.phone)["id"],
            "appointmentStatus": "new" if booking.status == "pending" else booking.status,
        }
        return check_schema(CALENDARS, "AppointmentSchemaResponse", appointment)

    @route("GET", "/contacts/search/duplicate")
    def search(self, request):
        check(CONTACTS, "/contacts/search/duplicate", request)
        query = query_of(request)
        assert (query["locationId"], query["number"][0]) == ("loc1", "+")
        return {"contact": self.with_phone(query["number"]), "traceId": "t"}

    @route("POST", "/contacts/upsert")
    def upsert(self, request):
        check(CONTACTS, "/contacts/upsert", request)
        body = request.json
        assert "tags" not in body
        old = self.with_phone(body["phone"])
        contact = old or self.add_contact(body["phone"])
        contact.update({"firstName": body["name"]} if "name" in body else {})
        reply = {"new": not old, "contact": contact}
        return check_schema(CONTACTS, "UpsertContactsSuccessfulResponseDto", reply)

    @route("POST", r"/contacts/(\w+)/notes")
    def log_call(self, request, contact_id):
        check(CONTACTS, "/contacts/{contactId}/notes", request)
        self.entries.append((contact_id, request.json["body"]))
        reply = {"note": {"id": "note1", "contactId": contact_id}}
        return Respond(
            check_schema(CONTACTS, "GetCreateUpdateNoteSuccessfulResponseDto", reply), 201
        )

    @route("GET", r"/contacts/(\w+)/appointments")
    def bookings(self, request, contact_id):
        """Past and cancelled ones too, of any calendar, with no time zone."""
        check(CONTACTS, "/contacts/{contactId}/appointments", request)
        events = [
            {
                "id": each.id,
                "calendarId": "cal2" if each.id in self.elsewhere else "cal1",
                "status": "booked",
                "appointmentStatus": self.shown(each)["appointmentStatus"],
                "startTime": f"{each.start.astimezone(ZoneInfo(ZONE)):%F %T}",
                "endTime": f"{(each.start + LENGTH).astimezone(ZoneInfo(ZONE)):%F %T}",
            }
            for each in self.diary.bookings.values()
            if each.phone == self.phone_of(contact_id)
        ]
        return check_schema(CONTACTS, "GetEventsSuccessfulResponseDto", {"events": events})

    @route("GET", "/calendars/cal1/free-slots")
    def slots(self, request):
        check(CALENDARS, "/calendars/{calendarId}/free-slots", request)
        query = query_of(request)
        start, end = (
            datetime.fromtimestamp(int(query[key]) / 1000, UTC) for key in ("startDate", "endDate")
        )
        assert end - start <= timedelta(days=31)
        days = self.diary.free(start, end).items()
        return {day: {"slots": [t.isoformat() for t in free]} for day, free in days} | {
            "traceId": "t"
        }

    @route("POST", "/calendars/events/appointments")
    def book(self, request):
        check(CALENDARS, "/calendars/events/appointments", request)
        body = request.json
        assert not body.get("ignoreFreeSlotValidation")
        start, phone = datetime.fromisoformat(body["startTime"]), self.phone_of(body["contactId"])
        return self.shown(self.diary.add(start, phone, self.new_status, body["description"]))

    @route("PUT", r"/calendars/events/appointments/(\w+)")
    def move(self, request, booking_id):
        """It cancels too."""
        check(CALENDARS, "/calendars/events/appointments/{eventId}", request)
        body, booking = request.json, self.diary.bookings[booking_id]
        if "startTime" in body:
            booking.start = datetime.fromisoformat(body["startTime"])
            assert datetime.fromisoformat(body["endTime"]) == booking.start + LENGTH
        booking.status = body.get("appointmentStatus", booking.status)
        return self.shown(booking)

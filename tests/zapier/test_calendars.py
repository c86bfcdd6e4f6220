"""Find Bookings and Block Time, in Zapier's runtime."""

from tests.calendars.diary import Diary
from tests.zapier.runtime import EDITOR


def test_a_zap_blocks_time_once_and_finds_only_the_bookings_asked_for(zapier, host):
    diary = Diary(host, "built-in")
    dana = diary.caller()
    dana.books(diary.at("16:00"))
    diary.caller().books(diary.at("16:00", 1), name="Lee")
    morning = {"calendar": diary.name, "start": f"{diary.day}T09:00", "end": f"{diary.day}T12:00"}

    def names(by, search):
        found = zapier.search("find_bookings", calendar=diary.name, by=by, search=search)
        return [each["name"] for each in found]

    zapier.act("block_time", EDITOR, **morning)
    assert diary.free()[0] == "09:00"
    first, again = (zapier.act("block_time", None, **morning).output for _ in range(2))

    assert (first, diary.free()[0]) == (again, "12:00")
    assert first.keys() == zapier.sample("creates.block_time").keys()
    assert names("day", diary.at("09:00", 1).isoformat()) == ["Lee"]
    assert names("day", str(diary.day)) == names("phone", dana.number) == ["Dana"]
    assert names("phone", "") == []

from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.calendars.diary import Diary
from tests.support.deployment import Deployment
from tests.support.hooks import listed, ok
from tests.support.replies import data, result, status
from tests.support.waiting import until

WHO = {"description": "Who rings.", "table": {"name": "patients", "where": {"phone": "{caller}"}}}


def test_bookings_and_tables_work_on_after_a_restore_into_another_database(postgres, tmp_path):
    with Deployment(environment={"DATABASE_URL": f"sqlite:///{tmp_path}/old.sqlite"}) as old:
        diary = Diary(old, "built-in")
        dana = diary.caller()
        code = dana.books(diary.at("10:00"), name="Zoë")["code"]
        diary.put(diary.at("11:00"), diary.at("17:00"))
        ok(old.api("PUT", "/tables/patients?key=phone", data=f"phone,name\n{dana.number},Dana\n"))
        old.host.library.save(Key("tool", "who"), WHO, Origin.CONSOLE, "a test")
        assert old.cli("backup", tmp_path / "backup").returncode == 0

    with Deployment(environment={"DATABASE_URL": postgres.new_database()}) as new:
        assert new.cli("restore", tmp_path / "backup").returncode == 0
        diary.client = new
        until(lambda: "Dana" in new.call("who", {"caller": dana.number}).text, 30)

        assert diary.free() == ["09:00", "09:30", "10:30"]
        assert "That time is taken" in result(diary.caller().book(diary.at("10:00")))
        assert diary.caller(None).gets("my_bookings", code=code)["bookings"][0]["name"] == "Zoë"
        again = diary.caller(dana.number)
        moved = again.confirms("move", start=diary.at("10:00"), new_start=diary.at("09:00"))
        assert (status(moved), diary.starts()) == ("succeeded", [diary.at("09:00")])

        new.host.tables.save("patients", [{"phone": dana.number, "name": "Dana Lee"}])
        assert [row["name"] for row in listed(new, "/tables/patients/rows")] == ["Dana Lee"]
        assert data(new.call("who", {"caller": dana.number}))[0]["name"] == "Dana Lee"

"""Failed and unknown actions, and their callers, through the API and the commands."""

import json
from concurrent.futures import ThreadPoolExecutor

from connector.inbox import bulk
from tests.inbox.office import BOOKED, DOWN, NUMBERS, UNCLEAR
from tests.support.deployment import new_call_id
from tests.support.hooks import listed, ok, refusal, start_run
from tests.support.upstream import Respond
from tests.support.waiting import until


def days(runs):
    return sorted(run.request.arguments["day"] for run in runs)


def test_people_who_replay_all_at_once_book_each_once(office):
    failed = [office.book(DOWN) for _ in range(12)]
    assert office.counts() == {"failed": 12}
    office.mend()

    with ThreadPoolExecutor(3) as people:
        outcomes = list(people.map(lambda _: office.clear("failed", "replay"), range(3)))

    assert office.booked == days(failed)
    assert sum({each["id"]: each["done"] for each in outcomes}.values()) == 12
    assert office.counts() == {"ring_back": 12}


def test_a_replay_that_fails_again_is_not_replayed_by_a_second_press(office):
    run = office.book(DOWN)
    first = office.clear("failed", "replay", ids=[run.id])
    second = office.clear("failed", "replay", ids=[run.id, "run_absent"])

    assert (first["summary"], second["done"]) == ("1 replayed: 1 failed.", 0)
    assert {each["code"] for each in second["left_out"]} == {"dealt_with", "not_found"}
    assert len(office.booked) == 2


def test_a_key_gives_the_same_bulk_action(office):
    office.book(DOWN)
    first = office.clear("failed", "dismiss", idempotency_key="once")
    office.book(DOWN)

    assert office.clear("failed", "dismiss", idempotency_key="once") == first
    assert office.counts() == {"failed": 1}


def test_replaying_stops_while_the_other_system_is_still_down(office):
    office.system.on("/book", DOWN)
    total = bulk.MOST_BAD_IN_A_ROW + 2 * bulk.MOST_UNDER_WAY
    for run_id in [start_run(office, "book", day=f"any {n}") for n in range(total)]:
        office.finished(run_id)

    outcome = office.clear("failed", "replay")

    assert "in a row did not succeed" in outcome["stopped"]
    assert outcome["ended"] == {"failed": outcome["done"]} and outcome["done"] < total
    office.mend()
    assert office.clear("failed", "replay")["ended"] == {"succeeded": total}
    assert len(set(office.booked)) == len(office.booked) == total
    assert office.counts() == {}, "Nobody was on the line, so there is nobody to ring."


def test_a_settled_run_keeps_its_caller_its_time_and_its_cause(office):
    run = office.book(UNCLEAR)
    assert office.counts() == {"unknown": 1, "ring_back": 1}
    [before] = office.items("ring_back")

    assert office.clear("unknown", "settle_succeeded", note="In the diary.")["done"] == 1

    settled, [after] = office.run(run.id), office.items("ring_back")
    assert (settled.finished, settled.was_heard) == (run.finished, False)
    assert run.outcome.detail in settled.outcome.detail
    assert (after["caller"], after["standing"]) == (run.request.caller, "It went through.")
    assert (after["time"], after["cause"]) == (before["time"], before["cause"])
    office.clear("ring_back", "rung_back")
    assert office.counts() == {}


def test_each_list_is_cleared_by_its_own_action_alone(office):
    office.book(UNCLEAR)
    office.clear("ring_back", "rung_back")
    assert office.counts() == {"unknown": 1}
    office.clear("unknown", "settle_failed")
    assert office.counts() == {"failed": 1, "ring_back": 1}, "There is news for the caller."
    office.clear("failed", "dismiss")
    assert office.counts() == {"ring_back": 1}


def test_what_came_after_a_person_looked_is_left_alone(office, owner):
    seen = office.book(UNCLEAR)
    looked = office.host.store.now()
    until(lambda: office.host.store.now() > looked + 2)
    unseen = office.book(UNCLEAR)
    office.counts()

    order = {"kind": "unknown", "action": "settle_succeeded", "everything": "yes", "until": looked}
    owner.follow(owner.post("/inbox/actions", order))

    until(lambda: office.run(seen.id).status == "succeeded")
    assert [item["id"] for item in office.items("unknown")] == [unseen.id]


def test_a_request_that_the_caller_made_again_is_left_out(office):
    call, caller, other = new_call_id(), next(NUMBERS), next(NUMBERS)
    rebooked = office.book(DOWN, call, caller)
    office.book(BOOKED, call, caller)
    rang_twice = [office.book(DOWN, caller=other, day="Friday") for _ in range(2)]
    another_matter = office.book(DOWN, caller=other)
    office.mend()
    warned = {item["id"] for item in office.items("failed") if item["warning"]}

    outcome = office.clear("failed", "replay")

    assert {each["id"] for each in outcome["left_out"]} == warned == {rebooked.id, rang_twice[0].id}
    assert office.booked == days([rang_twice[1], another_matter])
    for run_id in warned:
        assert refusal(office.api("POST", f"/runs/{run_id}/replay"), 409)["code"] == "asked_again"
    again = ok(office.api("POST", f"/runs/{rebooked.id}/replay", {"anyway": True}), 202)
    assert (office.finished(again["id"]).status, again["replay_of"]) == ("succeeded", rebooked.id)


def test_a_caller_with_no_call_id_who_then_booked_is_left_out(office):
    caller = {"X-Caller": next(NUMBERS)}
    for day, reply in (("Monday", DOWN), ("Tuesday", BOOKED)):
        office.system.on("/book", reply)
        office.finished(office.call("book", {"day": day}, None, caller))

    assert [each["code"] for each in office.clear("failed", "replay")["left_out"]] == [
        "asked_again"
    ]


def test_a_run_that_needs_a_login_says_that_it_has_gone(office):
    call = new_call_id()
    office.system.on("/login", {"access_token": "tok-9f8e7d6c5b"})
    office.system.on("/book", DOWN)
    office.finished(office.call("log_in", {}, call))
    office.finished(office.call("pay", {}, call))

    [left_out] = office.clear("failed", "replay")["left_out"]

    assert left_out["reason"].startswith("It needs a login from its call (log_in)")


def test_an_erased_caller_is_not_rung_back(office):
    run = office.book(DOWN)
    office.mend()
    office.clear("failed", "replay")
    erased = office.cli("erase", run.request.caller, "--yes")
    assert erased.returncode == 0, erased.stderr
    until(lambda: office.counts() == {})


def test_no_ids_never_means_everything(office):
    office.book(DOWN)
    for order in ({"ids": []}, {"ids": ""}, {"ids": ["x"], "everything": True}):
        reply = office.api(
            "POST", "/inbox/actions", {"kind": "failed", "action": "dismiss"} | order
        )
        assert "either" in refusal(reply, 422)["message"]
    wrong = {"kind": "failed", "action": "retry", "everything": True}
    assert "replay, dismiss" in refusal(office.api("POST", "/inbox/actions", wrong), 422)["message"]
    assert office.counts() == {"failed": 1}


def test_the_command_lists_and_replays(office):
    run = office.book(DOWN)
    office.mend()
    office.counts()
    assert "Failed actions" in office.cli("inbox", "list").stdout

    replayed = office.cli("inbox", "clear", "failed", "replay", "--all")

    assert (replayed.returncode, replayed.stdout) == (0, "1 replayed: 1 succeeded.\n")
    office.counts()
    [item] = json.loads(office.cli("inbox", "list", "ring_back", "--json").stdout)["data"]
    assert (item["id"], item["caller"]) == (run.id, run.request.caller)


def test_a_bulk_action_outlives_its_worker(office):
    failed = [office.book(DOWN) for _ in range(bulk.MOST_UNDER_WAY + 3)]
    office.mend()
    office.system.on("/book", Respond(BOOKED, delay=0.5))
    started = office.start("failed", "replay")

    office.worker.stop()
    office.worker.start()

    assert office.outcome(started)["ended"] == {"succeeded": len(failed)}
    assert office.booked == days(failed)
    assert len(listed(office, "/inbox/items", kind="ring_back", limit=5)) == 5


def test_a_caller_is_to_be_rung_only_once_a_replay_has_changed_something(office):
    run = office.book(DOWN)
    office.clear("failed", "replay")
    assert office.counts() == {"failed": 1}

    office.mend()
    office.clear("failed", "replay")

    assert [item["id"] for item in office.items("ring_back")] == [run.id]


def test_a_caller_who_was_rung_returns_when_a_later_replay_works(office):
    run = office.book(UNCLEAR)
    office.clear("unknown", "settle_failed")
    office.system.on("/book", DOWN)
    office.clear("ring_back", "rung_back")
    office.clear("failed", "replay")
    assert office.counts() == {"failed": 1}

    office.mend()
    office.clear("failed", "replay")

    [item] = office.items("ring_back")
    assert (item["id"], item["standing"]) == (run.id, "It went through.")

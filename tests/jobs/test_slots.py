"""No tool, upstream or workspace can take all of a worker's slots."""

import random
from collections import Counter

import pytest

from connector.jobs.slots import Holder, Slots


def holder(tool, upstream=None, workspace="default"):
    return Holder(f"{workspace}:{tool}", upstream or tool, workspace)


def flood(slots, *holders):
    chosen = slots.choose(dict.fromkeys(holders, 16_000), 16_000)
    for each in chosen:
        slots.take(each)
    return Counter(chosen)


@pytest.mark.parametrize("count", [2, 4, 8, 80, 256])
def test_one_tool_gets_most_slots_and_leaves_room_on_its_own_upstream(count):
    slots = Slots(count)
    assert flood(slots, holder("busy", "crm")).total() == count * 3 // 4
    assert slots.allows(holder("other", "crm"))


def test_a_single_slot_is_used():
    assert flood(Slots(1), holder("busy")).total() == 1


def test_hogs_leave_room_in_whatever_order_they_come():
    chance = random.Random(1)
    for number in range(200):
        slots = Slots(chance.randint(32, 300), is_shared=lambda n=number: n % 2)
        tools = range(chance.randint(1, 40))
        for tool in tools:
            flood(slots, holder(tool, "dead"))
        assert slots.allows(holder("healthy"))


def test_a_workspace_gets_half_of_the_slots_and_the_next_one_half_of_the_rest():
    slots = Slots(128, is_shared=lambda: True)
    assert slots.unreserved == 48
    for workspace, share in (("first", 64), ("second", 32)):
        assert flood(slots, holder("busy", workspace=workspace)).total() == share * 3 // 4
        tools = [holder(tool, workspace=workspace) for tool in range(40)]
        assert flood(slots, *tools).total() == share // 4
        assert slots.is_at_share(workspace)
    assert slots.unreserved == 0
    assert slots.allows(holder("healthy", workspace="third"))


def test_workspaces_get_equal_turns_however_many_tools_they_have():
    many = [holder(tool, workspace="large") for tool in "abcdefgh"]
    one = holder("z", workspace="small")
    chosen = Slots(80).choose(dict.fromkeys([*many, one], 100), 32)
    assert Counter(chosen) == {one: 16, **dict.fromkeys(many, 2)}

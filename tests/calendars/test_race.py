"""On each provider, 200 callers race for 10 times while both workers are killed again and again."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

from connector.model import RunStatus
from tests.calendars.diary import PROVIDERS, Diary, connect
from tests.support.deployment import Deployment, new_call_id
from tests.support.replies import run_id, status
from tests.support.waiting import until

CALLERS, TIMES = 200, 10


def test_nobody_overlaps_and_nobody_is_told_booked_without_a_booking(mocks):
    with Deployment(workers=2) as deployment:
        connect(deployment, mocks)
        diaries = [Diary(deployment, provider, mocks.get(provider)) for provider in PROVIDERS]
        # Twenty minutes apart, so that each time overlaps its neighbours.
        starts = [diaries[0].at("09:00") + timedelta(minutes=20 * each) for each in range(TIMES)]
        writes, killed = [], threading.Event()

        def hold_the_first_writes(request, carry_out):
            """Every other one takes effect before its worker dies, and the rest never do."""
            if request.method != "POST" or killed.is_set():
                return carry_out()
            writes.append(request)
            reply = carry_out() if len(writes) % 2 else None
            killed.wait(60)
            return reply or mocks["google"].throttled

        def book(number):
            diary, start = diaries[number % len(diaries)], starts[number % TIMES]
            wanted = {"start": start.isoformat(), "name": str(number), "phone": "+12025550142"}
            return diary, start, deployment.call(f"{diary.name}_book", wanted, new_call_id())

        for diary in diaries[1:]:
            diary.meddle(hold_the_first_writes)
        with ThreadPoolExecutor(CALLERS) as pool:
            racing = pool.map(book, range(CALLERS * len(diaries)))
            until(lambda: len(writes) >= 2, 60)
            for worker in deployment.workers:
                worker.kill()
            killed.set()
            for worker in deployment.workers:
                worker.start()
            for turn, worker in enumerate(deployment.workers):
                until(lambda n=3 + turn: len(deployment.logged("worker.started")) > n, 60)
                worker.kill()  # The other has only just begun on what is queued.
                worker.start()
            answers = list(racing)

        told = {diary: {RunStatus.SUCCEEDED: set(), RunStatus.UNKNOWN: set()} for diary in diaries}
        for number, (diary, start, reply) in enumerate(answers):
            ended = deployment.finished(run_id(reply), 90).status
            assert status(reply) in ("pending", "unknown", ended)
            told[diary].get(ended, set()).add((start, str(number)))

        for diary in diaries:
            bookings = diary.bookings()
            kept = {(start, name) for start, _, name in bookings}
            booked, unknown = told[diary].values()
            assert all(earlier[1] <= later[0] for earlier, later in pairwise(bookings)), bookings
            assert booked <= kept <= booked | unknown, diary.provider
        assert any(diary.bookings() for diary in diaries)
        assert not any(mock.faults for mock in mocks.values())

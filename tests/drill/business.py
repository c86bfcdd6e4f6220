"""One workspace in a drill: its actions, agents, upstream and subscriber, and their audit."""

import contextlib
from collections import Counter

from sqlalchemy import select

from connector.database import tables
from connector.database.connection import HISTORY_LOCK
from connector.events.event import EVENT_TYPES, Event
from connector.redis import keys
from connector.runs.record import UNFINISHED, decode_run
from tests.drill import stepped
from tests.drill.agents import Agents
from tests.drill.judge import LOST, judge, judge_history
from tests.drill.plan import TOOLS
from tests.support.hooks import subscribe
from tests.support.waiting import until

LONGEST_SETTLING = 150
MOST_LATE_REPEATS = 40


class Business:
    """`site` has a deployment's `call`, `api`, `host` and `redis`, as this workspace sees them."""

    def __init__(self, site, actions, bookings, desk, subscriber):
        self.actions = actions
        self._desk = desk
        self.agents = Agents(site)
        self._site = site
        self._bookings = bookings
        self._subscriber = subscriber
        self._replays = Counter()
        self._from_sql = 0
        subscribe(site, subscriber.url, None, EVENT_TYPES, rate=1000)

    def repeat_late(self):
        """A repeat must also be known once its run has left Redis."""
        key = self._site.host.store.key
        run_of = {told.reference: told.run_id for told in self.agents.told}
        keyed = [action for action in self.actions if action.by_key and run_of[action.reference]]
        for action in keyed[:MOST_LATE_REPEATS]:
            run_key = key(keys.RUN, run_of[action.reference])
            self._from_sql += not self._site.redis.client.exists(run_key)
            self.agents.ask_again(action)

    def replay_failures(self):
        """A person may trust that a failed run did nothing and that a partial one goes on."""
        for run in self._settled_history()[0]:
            if run.status == "partial" or (run.status == "failed" and run.tool in TOOLS):
                reply = self._site.api("POST", f"/runs/{run.id}/replay")
                self._replays["taken" if reply.ok else reply.json()["error"]["code"]] += 1

    def audit(self, worker_kills):
        """Returns counts and violations. Runs and events are read from SQL alone."""
        stored, events = self._settled_history()
        runs = {run.id: run for run in stored if run.tool in TOOLS}
        told, log = self.agents.told, self._bookings.log
        missing = self._subscriber.wait_for(event.id for event in events)
        counts, violations = stepped.audit(
            self._desk,
            {run.id: run for run in stored if run.tool == stepped.TOOL},
            [each for each in told if each.reference in self._desk.actions],
            worker_kills,
        )
        simple = [each for each in told if each.reference not in self._desk.actions]
        violations += [
            *judge(self.actions, log, runs, simple, worker_kills),
            *judge_history(stored, events),
            *((LOST, f"{event_id} was never delivered") for event_id in missing),
        ]
        arrivals = [arrival for arrivals in log.values() for arrival in arrivals]
        unanswered, posts = len(self.agents.unanswered), self._subscriber.received
        counts |= {
            "Sent": Counter(
                actions=len(self.actions), requests=len(told) + unanswered, unanswered=unanswered
            ),
            "Agents were told": Counter(each.status for each in told),
            "Replays of failed runs": self._replays,
            "Upstream": Counter(
                arrivals=len(arrivals), bookings=sum(bool(each.booking) for each in arrivals)
            ),
            "Runs": Counter(run.status.value for run in runs.values()),
            "Of those runs": Counter(
                {
                    "lost their worker": sum(run.losses > 0 for run in runs.values()),
                    "were tried again": sum(run.attempts > 1 for run in runs.values()),
                    "were repeated after they left Redis": self._from_sql,
                }
            ),
            "Events": Counter(stored=len(events), reposted=posts.total() - len(posts)),
        }
        return counts, violations

    def traces(self):
        """The ids of the runs that this business has met, by where it met them."""
        return {
            "answers": {told.run_id for told in self.agents.told} - {None},
            "upstream": {each.key for log in self._bookings.log.values() for each in log},
            "history": {run.id for run in self._settled_history()[0]},
            "events": {each for each in self._subscriber.subjects if each.startswith("run_")},
        }

    def _settled_history(self):
        host, client = self._site.host, self._site.redis.client
        runs, events = tables.runs.c, tables.events.c
        our_runs = select(runs.record).where(runs.workspace == host.workspace)
        our_events = select(events.type, events.time, events.subject).where(
            events.workspace == host.workspace
        )
        unfinished = our_runs.where(runs.status.in_([each.value for each in UNFINISHED])).limit(1)

        def is_settled():
            is_archived = not client.xlen(keys.CHANGES)
            return is_archived and not host.database.read(lambda sql: sql.scalar(unfinished))

        def read(connection):
            rows = connection.execute(our_events.order_by(events.position))
            return list(map(decode_run, connection.scalars(our_runs))), [
                Event.of(*row) for row in rows
            ]

        with contextlib.suppress(AssertionError):  # The judge names each run that is left.
            until(is_settled, LONGEST_SETTLING, 0.13)
        return host.database.write(read, HISTORY_LOCK)  # The lock makes the two lists agree.

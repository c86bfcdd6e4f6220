"""Pushes a late result into the live call that is waiting for it."""

import time
from collections.abc import Mapping

from connector.logs import log
from connector.model import Reaction, RequestError, new_id
from connector.pipeline.replies import Replier
from connector.platforms.base import LiveCall, Platform, PlatformError
from connector.runs.lifecycle import Lifecycle
from connector.runs.record import Told
from connector.speech.answers import late


class Pusher:
    def __init__(
        self, lifecycle: Lifecycle, replier: Replier, platforms: Mapping[str, Platform]
    ) -> None:
        self._lifecycle = lifecycle
        self._replier = replier
        self._platforms = platforms

    def push_result(self, run_id: str) -> None:
        token = new_id("push")
        begun = self._lifecycle.begin_push(run_id, token)
        if begun is None:
            return
        run, control_url = begun
        answer = self._replier.finished(run)
        text = late(run.tool, answer)
        call = LiveCall(run.request.call_id or "", control_url)
        told = None
        try:
            platform = self._platforms[run.request.platform]
            platform.push(call, text, respond=answer.reaction is not Reaction.LISTENS)
        except (PlatformError, RequestError) as error:
            log("push.failed", "warning", run_id=run.id, call_id=call.id, error=str(error))
        else:
            log("push.sent", run_id=run.id, call_id=call.id)
            now = round(time.time() * 1000)
            told = Told(now, answer.status, answer.reaction, text, now - run.created, way="push")
        self._lifecycle.end_push(run_id, token, told)

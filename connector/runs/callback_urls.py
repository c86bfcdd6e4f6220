"""The signed URL to which a Zap posts its answer. It is good for one run, and for a time."""

import hashlib
import time

from itsdangerous import BadData, URLSafeSerializer

from connector.model import RequestError
from connector.settings import Settings

LATE_ANSWERS = 24 * 3600  # Past the run's timeout, a true answer still settles an unknown run.


class CallbackUrls:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._signer = URLSafeSerializer(
            settings.secret_key, salt="callback", signer_kwargs={"digest_method": hashlib.sha256}
        )

    def url(self, run_id: str, timeout: float) -> str:
        expires = round(time.time() + timeout + LATE_ANSWERS)
        return f"{self._settings.base_url}/callbacks/{self._signer.dumps([run_id, expires])}"

    def run_id(self, token: str) -> str:
        try:
            run_id, expires = self._signer.loads(token)
        except BadData:
            raise RequestError(
                401,
                "bad_signature",
                "This callback URL was not made by this host. Use `callback_url` exactly as sent.",
            ) from None
        if time.time() > expires:
            raise RequestError(410, "expired", "This callback URL has expired. Nothing changed.")
        return str(run_id)

"""Found by `gunicorn app:app`. The settings are in the package, for `connector serve` too."""

from webhooks.gunicorn_settings import *  # noqa: F403

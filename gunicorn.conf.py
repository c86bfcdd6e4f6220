"""Found by `gunicorn app:app`. The settings are in the package, where `connector serve` has them too."""

from webhooks.gunicorn_settings import *  # noqa: F403

"""The web process: `gunicorn app:app`."""

from webhooks.application import create_app

app = create_app()

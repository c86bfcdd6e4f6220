"""Gunicorn, as `connector serve` runs it."""

from gunicorn.app.wsgiapp import WSGIApplication


class Application(WSGIApplication):  # type: ignore[misc]
    def chdir(self) -> None:
        """Gunicorn would import from the user's folder, where a `webhooks.py` would hide ours."""


if __name__ == "__main__":
    Application().run()

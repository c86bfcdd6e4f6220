"""The REST API."""

from flask import Flask


def register_api(app: Flask) -> None:
    pass

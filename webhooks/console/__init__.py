"""The web console."""

from flask import Flask


def register_console(app: Flask) -> None:
    pass

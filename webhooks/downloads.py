"""Sends a CSV file as it is made."""

from collections.abc import Iterator

from flask import Response


def csv_response(name: str, pieces: Iterator[bytes]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(pieces, mimetype="text/csv", headers=headers)

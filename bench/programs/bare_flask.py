"""The ceiling for this stack: a token check and a marshmallow schema, with nothing recorded."""

import hmac
import os

from flask import Flask, Response, abort, jsonify, request
from marshmallow import Schema, ValidationError, fields

AUTHORIZATION = f"Bearer {os.environ['BENCH_TOKEN']}"
schema = Schema.from_dict({"order_id": fields.String(required=True)})()
app = Flask(__name__)


@app.post("/tools/lookup")
def lookup() -> Response:
    if not hmac.compare_digest(request.headers.get("Authorization", ""), AUTHORIZATION):
        abort(401)
    try:
        arguments = schema.load(request.get_json())
    except ValidationError:
        abort(400)
    response = jsonify(
        responseType="tool-response",
        result=f"Order {arguments['order_id']} has shipped.",
        agent_reaction="speaks",
    )
    response.headers["X-FlowbotAI-Agent-Reaction"] = "speaks"
    response.headers["X-Connector-Status"] = "succeeded"
    return response

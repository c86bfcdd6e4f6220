"""The services that only take a row or a message: Google Sheets, Twilio and Slack."""

import base64
import json
from urllib.parse import parse_qsl

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.recipes.services.base import TOKEN, Service, query_of, route
from tests.support.upstream import Respond
from tests.support.vendors.contracts import check_form, check_schema

ACCOUNT = "AC" + "0" * 32
MESSAGES = "/2010-04-01/Accounts/{AccountSid}/Messages.json"


def key_file(token_url):
    """Of a Google service account."""
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"private_key": pem.decode(), "client_email": "calls@example.com"}
    return json.dumps(key | {"token_uri": token_url}, indent=2)


class Sheets(Service):
    def __init__(self):
        super().__init__()
        link = "https://docs.google.com/spreadsheets/d/sheet-1/edit?gid=0#gid=0"
        file = key_file(f"{self.url}/token")
        self.answers, self.rows = {"key": file, "spreadsheet": link}, []

    def is_allowed(self, request):
        return request.path == "/token" or super().is_allowed(request)

    @route("POST", "/token")
    def token(self, request):
        return {"access_token": TOKEN, "expires_in": 3600}

    @route("GET", "/v4/spreadsheets/sheet-1/values/A1")
    def read(self, request):
        return {"range": "Sheet1!A1"}

    @route("POST", "/v4/spreadsheets/sheet-1/values/([^/]+):append")
    def append(self, request, cells):
        assert query_of(request) == {"valueInputOption": "RAW", "insertDataOption": "INSERT_ROWS"}
        [row] = request.json["values"]
        self.rows.append((cells, row))
        return {"spreadsheetId": "sheet-1", "updates": {"updatedRange": "A2:G2", "updatedRows": 1}}


class Twilio(Service):
    def __init__(self):
        super().__init__()
        self.answers = {"account": ACCOUNT, "token": TOKEN, "sender": "(202) 555-0100"}
        self.texts = []

    def is_allowed(self, request):
        pair = base64.b64encode(f"{ACCOUNT}:{TOKEN}".encode()).decode()
        return request.headers["Authorization"] == f"Basic {pair}"

    @route("GET", MESSAGES.format(AccountSid=ACCOUNT))
    def messages(self, request):
        return {"messages": []}

    @route("POST", MESSAGES.format(AccountSid=ACCOUNT))
    def send(self, request):
        form = dict(parse_qsl(request.body.decode()))
        check_form("twilio", MESSAGES, request, form)
        assert form["From"] == "+12025550100"
        self.texts.append((form["To"], form["Body"]))
        reply = {"sid": "SM" + "1" * 32, "status": "queued", "error_code": None}
        return Respond(check_schema("twilio", "api.v2010.account.message", reply), 201)


class Slack(Service):
    def __init__(self):
        super().__init__()
        self.answers, self.posts = {"token": TOKEN, "channel": "#alerts"}, []

    @route("GET", "/api/?")
    def home(self, request):
        return Respond("Not found", 404)

    @route("POST", "/api/chat.postMessage")
    def post(self, request):
        assert (request.json["channel"], request.json["mrkdwn"]) == ("#alerts", False)
        self.posts.append(request.json["text"])
        return {"ok": True, "channel": "C1", "ts": "1804626000.000100"}

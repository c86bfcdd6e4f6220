"""A real OAuth server on loopback, built on Authlib, with an API that takes its tokens.

It demands PKCE. A refresh token works once, and using it again ends the whole sign-in.
"""

import logging
import threading
import time
from dataclasses import dataclass

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin, TokenMixin, grants
from authlib.oauth2.rfc7636 import CodeChallenge
from flask import Flask, request
from werkzeug.serving import make_server

CLIENT_ID, CLIENT_SECRET = "voice", "client+secret/Tq8v3Lm5=="
METHODS = ["client_secret_basic", "client_secret_post"]
CONSENT_PAGE = """<!doctype html><title>Desk</title><link rel="icon" href="data:,">
<form method="post"><button name="user" value="dana">Allow</button><button>Deny</button></form>"""


class Client(ClientMixin):
    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_redirect_uri(self, uri):
        return uri.startswith("http://127.0.0.1:") and uri.endswith("/console/oauth/callback")

    def check_client_secret(self, secret):
        return secret == CLIENT_SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method in METHODS

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return True


@dataclass
class Code(AuthorizationCodeMixin):
    code: str
    user: str
    redirect_uri: str
    scope: str
    code_challenge: str
    code_challenge_method: str

    def get_redirect_uri(self):
        return self.redirect_uri

    def get_scope(self):
        return self.scope


@dataclass
class Issued(TokenMixin):
    access: str
    refresh: str | None
    user: str | None
    scope: str
    ends: float
    spent: bool = False

    def check_client(self, client):
        return True

    def get_scope(self):
        return self.scope

    def get_expires_in(self):
        return 0


class OAuthServer:
    def __init__(self):
        self.life = 3600
        self.down = False
        self.token_delay = 0
        self.on_api = lambda: None  # Called for each request with a good token.
        self.codes, self.issued, self.reused = {}, [], 0
        self.consents, self.token_requests, self.served = [], [], []
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, self._application(), threaded=True)
        self._server.socket.listen(1024)
        self.url = f"http://127.0.0.1:{self._server.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self._server.shutdown()

    def connection(self, grant="authorization_code", **auth):
        auth = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, **auth}
        auth |= {"type": "oauth2", "grant": grant, "token_url": f"{self.url}/token"}
        if grant == "authorization_code":
            auth["authorize_url"] = f"{self.url}/authorize"
        return {"url": f"{self.url}/api", "auth": auth}

    def asked(self, grant_type):
        return [form for form in self.token_requests if form["grant_type"] == grant_type]

    def end_access_tokens(self):
        for token in self.issued:
            token.ends = 0

    def revoke(self):
        self.end_access_tokens()
        for token in self.issued:
            token.refresh = None

    def _save(self, token, oauth_request):
        access, refresh, scope = map(token.get, ("access_token", "refresh_token", "scope"))
        ends = time.time() + token["expires_in"]
        self.issued.append(Issued(access, refresh, oauth_request.user, scope or "", ends))

    def _application(self):
        app = Flask(__name__)
        app.config["OAUTH2_REFRESH_TOKEN_GENERATOR"] = True
        server = AuthorizationServer(app, {CLIENT_ID: Client()}.get, self._save)
        server._token_generators["default"].expires_generator = lambda *_: self.life
        _register_grants(server, self)
        one_at_a_time = threading.Lock()

        @app.route("/authorize", methods=["GET", "POST"])
        def authorize():
            grant = server.get_consent_grant()
            if request.method == "GET":
                return CONSENT_PAGE
            self.consents.append(request.args.to_dict())
            user = request.form.get("user")
            return server.create_authorization_response(grant=grant, grant_user=user)

        @app.post("/token")
        def token():
            self.token_requests.append(request.form.to_dict())
            time.sleep(self.token_delay)
            with one_at_a_time:
                return ("Down", 503) if self.down else server.create_token_response()

        @app.route("/api/<path:path>", methods=["GET", "POST"])
        def api(path):
            given = request.authorization.token if request.authorization else None
            good = [
                each for each in self.issued if each.access == given and each.ends > time.time()
            ]
            if not good:
                return {"error": "invalid_token"}, 401
            self.served.append((request.method, path))
            self.on_api()
            return {"user": good[0].user or "the client"}

        return app


def _register_grants(server, stored):
    class CodeGrant(grants.AuthorizationCodeGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = METHODS

        def save_authorization_code(self, code, asked):
            sent = asked.payload
            challenge = sent.data["code_challenge"], sent.data["code_challenge_method"]
            stored.codes[code] = Code(code, asked.user, sent.redirect_uri, sent.scope, *challenge)

        def query_authorization_code(self, code, client):
            return stored.codes.get(code)

        def delete_authorization_code(self, code):
            del stored.codes[code.code]

        def authenticate_user(self, code):
            return code.user

    class RefreshGrant(grants.RefreshTokenGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = METHODS
        INCLUDE_NEW_REFRESH_TOKEN = True

        def authenticate_refresh_token(self, given):
            token = next((each for each in stored.issued if each.refresh == given), None)
            if token and token.spent:
                stored.reused += 1
                return stored.revoke()
            return token

        def authenticate_user(self, token):
            return token.user

        def revoke_old_credential(self, token):
            token.spent = True

    class CredentialsGrant(grants.ClientCredentialsGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = METHODS

    class RequiredChallenge(CodeChallenge):
        def is_code_challenge_required(self, *_):
            return True

    server.register_grant(CodeGrant, [RequiredChallenge()])
    server.register_grant(RefreshGrant)
    server.register_grant(CredentialsGrant)

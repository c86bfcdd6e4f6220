"""A person's sign-in at another service: the way there, and what the browser brings back."""

import hashlib
import secrets
from collections.abc import Mapping

import msgspec

from connector.connections.connection import Connection
from connector.connections.oauth import LONGEST_REASON, NoToken, consent_url
from connector.logs import log
from connector.model import RequestError
from connector.process import Process
from connector.redis import keys
from connector.workspaces.people import Person, Role

MINUTES = 15
EXPIRED = (
    f"This sign-in took over {MINUTES} minutes, was used already, or was begun by someone else. "
    "Nothing was changed. Start again from the connection's page."
)


class Consent(msgspec.Struct, frozen=True):
    workspace: str
    name: str
    identity: str
    person: str
    redirect_uri: str
    verifier: str


def begin(
    process: Process, workspace: str, connection: Connection, person: Person, redirect_uri: str
) -> str:
    """The address of the service's own page."""
    if not (connection.oauth and connection.needs_consent):
        raise RequestError(409, "no_sign_in", f"The connection {connection.name} has no sign-in.")
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    consent = Consent(
        workspace, connection.name, connection.identity, person.id, redirect_uri, verifier
    )
    process.store.command("SET", _key(state), process.cipher.encrypt(consent), "EX", MINUTES * 60)
    return consent_url(connection.oauth, redirect_uri, state, verifier)


def claim(process: Process, state: str, person: Person) -> Consent:
    """Once, and only for the person who began it, if they are still an editor there."""
    if stored := process.store.command("GET", _key(state)):
        consent: Consent = process.cipher.decrypt(stored, Consent)
        role = person.access.role_in(consent.workspace)
        allowed = consent.person == person.id and role and role.covers(Role.EDITOR)
        if allowed and process.store.command("DEL", _key(state)):
            return consent
    raise RequestError(400, "expired", EXPIRED)


def finish(process: Process, consent: Consent, answer: Mapping[str, str]) -> str | None:
    """Why it failed, if it did. An earlier sign-in then stays as it was."""
    host = process.host(consent.workspace)
    host.configuration.refresh()
    connection = host.connections.require(consent.name)
    if connection.identity != consent.identity:
        return "The connection was changed meanwhile."
    if answer.get("error") == "access_denied":
        return "Access was refused at the service."
    if "error" in answer or not answer.get("code"):
        said = " ".join(answer.get(key, "") for key in ("error", "error_description")).strip()
        return f"The service answered: {said[:LONGEST_REASON].rstrip('.') or 'nothing'}."
    try:
        host.connections.sign_in(connection, answer["code"], consent.redirect_uri, consent.verifier)
    except NoToken as error:
        return str(error)
    log("connection.signed_in", workspace=host.workspace, name=consent.name, by=consent.person)
    return None


def _key(state: str) -> str:
    return keys.CONSENT + hashlib.sha256(state.encode()).hexdigest()

"""When a call begins, each process opens connections to the upstreams that its tools have used."""

import trustme

from tests.outbound.servers import SecureUpstream
from tests.support.deployment import Deployment, new_call_id
from tests.support.replies import status
from tests.support.upstream import Respond
from tests.support.waiting import until

TOOLS = """
tools:
  find: {description: Find., kind: lookup, http: {url: UPSTREAM/find}}
  book: {description: Book., http: {url: UPSTREAM/book}}
"""
CALENDAR = """
connections:
  google: {url: UPSTREAM, auth: {type: bearer, token: unchecked}}
calendars:
  dental: {provider: google, connection: google, calendar: a@example.com, hours: any}
tools:
  greet: {description: Greet., kind: lookup, reply: Hello.}
"""


class CountingUpstream(SecureUpstream):
    accepted = 0

    def finish_request(self, request, address):
        self.accepted += 1
        super().finish_request(request, address)


def test_a_lookup_finds_its_connection_open_and_no_request_is_sent_to_open_it(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with CountingUpstream(authority) as upstream:
        upstream.on("/", Respond({"id": 7}, headers={"Connection": "close"}))
        tools = {"tools.yaml": TOOLS.replace("UPSTREAM", upstream.url)}
        with Deployment(tools, {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}) as host:
            for tool in ("find", "book"):  # One in the web process, and one in the worker.
                assert host.finished(host.call(tool, {}, new_call_id())).status == "succeeded"

            until(lambda: upstream.accepted == 6)  # Those two, and two more from each process.
            assert len(upstream.log) == 2
            upstream.process_request = lambda *_: None  # No new connection would be served.
            until(lambda: status(host.call("find", {}, new_call_id())) == "succeeded")


def test_the_worker_opens_a_calendars_connection_before_its_first_booking(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with CountingUpstream(authority) as upstream:
        upstream.on("/", Respond({"kind": "calendar#events"}, headers={"Connection": "close"}))
        tools = {"tools.yaml": CALENDAR.replace("UPSTREAM", upstream.url)}
        with Deployment(tools, {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}) as host:
            assert status(host.call("greet", {}, new_call_id())) == "succeeded"

            # The web process fetches the busy times. It and the worker each keep two spares.
            until(lambda: upstream.accepted >= 5)
            assert len(upstream.log) <= 1

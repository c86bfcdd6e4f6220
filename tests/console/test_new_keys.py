"""A tool that is saved with a new secret works at once, in every process."""

from connector.admin.secrets import Secrets
from connector.tools.tool import Origin
from tests.support.deployment import Deployment, new_call_id
from tests.support.hooks import start_run


def test_a_tool_with_a_new_secret_is_never_called_broken(other_system):
    other_system.on("/keyed", {"id": 1})
    with Deployment() as deployment:
        for number in range(6):
            name, secret = f"keyed_{number}", f"KEY_{number}"
            Secrets(deployment.process, "default").set(secret, f"a-long-secret-value-{number}")
            http = {"url": f"{other_system.url}/keyed", "headers": {"Key": f"{{secrets.{secret}}}"}}
            source = {"description": "Keyed.", "kind": "lookup", "http": http}
            deployment.process.host().catalog.save(name, source, Origin.CONSOLE, "a test")

            asked = start_run(deployment, name) if number % 2 else None
            run = deployment.finished(asked or deployment.call(name, {}, new_call_id()))

            assert run.status == "succeeded"

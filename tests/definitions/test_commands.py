"""The commands, beside a `connector serve` that has stored a workspace and its secret."""

import contextlib

from connector.cli.home import Home
from connector.database.connection import Database
from connector.privacy.encryption import Cipher
from connector.workspaces.registry import Registry
from tests.cli.project import Project

TOOLS = """
workspace: acme
tools:
  vault: {description: Use a secret., kind: lookup, http: "UPSTREAM/stored?key={secrets.VAULT}"}
"""


def test_a_stored_secret_is_known_while_serve_is_stopped(tmp_path, other_system):
    with Project(tmp_path) as project:
        project.write("tools/acme.yaml", TOOLS.replace("UPSTREAM", other_system.url))
        assert "no workspace 'acme' yet" in project.run("check").stdout
        server = project.serve()
        assert "no workspace 'acme' yet" in server.log.read_text()
        server.stop()

        home = Home(project.home)
        cipher = Cipher((home.secrets()["CONNECTOR_ENCRYPTION_KEY"],))
        with contextlib.closing(Database(home.database_url)) as database:
            Registry(database, cipher).add("acme", secrets={"VAULT": "the-stored-one"})

        assert "1 tool, no mistakes." in project.run("check").stdout
        project.run("try", "vault", "-w", "acme")
        assert "the-stored-one" in str(other_system.received("/stored"))
        assert "Left out" not in project.serve().log.read_text()

"""Lists print their times in the zone in which their filters read them."""

import re

from tests.cli.project import Project


def test_a_listed_time_finds_its_record_again(tmp_path):
    with Project(tmp_path) as project:
        project.run("init")
        project.serve(CONNECTOR_TIMEZONE="America/Chicago").call("save_note", {"note": "Roof."})
        for kind in ("runs", "calls"):
            listed = project.run(kind, "list").stdout
            assert "CREATED (America/Chicago)" in listed
            record, time = re.search(r"^(\w+) +([\d-]+ [\d:]+)", listed, re.MULTILINE).groups()
            assert record in project.run(kind, "list", "--since", time).stdout

"""The Dockerfile's install steps and compose.yaml's commands, run without Docker."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

import requests
from dotenv import dotenv_values
from ruamel.yaml import YAML

from connector.settings import SECRET_NAMES
from tests.support.deployment import BIN, ROOT, Process, clean_environment, free_port
from tests.support.waiting import until

REQUIRED = re.compile(r"\$\{(\w+):\?[^}]*\}")
COMPOSE = (ROOT / "compose.yaml").read_text()


def stages():
    """Each stage's instructions, by its name. The last one, which is the image, has none."""
    found = {}
    for line in (ROOT / "Dockerfile").read_text().splitlines():
        word, _, rest = line.partition(" ")
        if word == "FROM":
            stage = found[rest.partition(" AS ")[2]] = []
        if word.isupper():
            stage.append((word, rest))
    return found


def moved(text, root):
    return re.sub(r"(?<![\w.])/(app|data)\b", rf"{root}/\1", text)


def build(root):
    """The `uv` and the Python of the tests stand in for the stage that comes before."""
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    sent = {line.removeprefix("!") for line in ignored if line.startswith("!")}
    for word, rest in stages()["build"][1:]:
        if word == "WORKDIR":
            folder = Path(moved(rest, root))
            folder.mkdir()
        elif word == "COPY":
            *sources, target = rest.split()
            assert "*" in ignored and set(sources) <= sent
            for source in sources:
                copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
                copy(ROOT / source, folder / target)
        else:
            assert word == "RUN"
            command = moved(rest, root)
            subprocess.run(command, shell=True, cwd=folder, env=clean_environment(), check=True)
    return folder


def documented_secrets(folder):
    page = (ROOT / "docs/deploy.md").read_text()
    section = page.partition("## Docker")[2]
    [script] = re.findall(r"(?ms)^for name in .*?^done >> \.env$", section)
    subprocess.run(script, shell=True, cwd=folder, check=True)
    return dotenv_values(folder / ".env")


def test_the_defaults_are_safe():
    compose = YAML(typ="safe").load(COMPOSE)
    services, image = compose["services"], dict(stages()[""])
    assert services.keys() == {"web", "worker", "redis", "postgres"}
    assert set(REQUIRED.findall(COMPOSE)) == {*SECRET_NAMES, "REDIS_PASSWORD", "POSTGRES_PASSWORD"}
    assert "$" not in REQUIRED.sub("", COMPOSE)
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert published == {"web": ["127.0.0.1:8000:8000"]}
    for store in ("redis", "postgres"):
        assert services[store]["volumes"][0].partition(":")[0] in compose["volumes"]
    assert int(image["USER"]) > 0
    assert image["FROM"].startswith(f"python:{(ROOT / '.python-version').read_text().strip()}-")


def test_the_image_steps_and_compose_commands_serve_a_tool(tmp_path, postgres):
    app, secrets = build(tmp_path), documented_secrets(tmp_path)
    (tmp_path / "data").mkdir()
    text = REQUIRED.sub(lambda found: secrets[found[1]], COMPOSE)
    redis_port, port = free_port(), free_port()
    text = text.replace("@redis:6379", f"@127.0.0.1:{redis_port}")
    services, image = YAML(typ="safe").load(text)["services"], dict(stages()[""])
    path = os.pathsep.join(place for place in os.get_exec_path() if place != str(BIN))
    of_image = Template(moved(image["ENV"], tmp_path)).substitute(PATH=path)
    machine = clean_environment() | dict(pair.split("=", 1) for pair in shlex.split(of_image))
    machine.pop("PYTHONPATH", None)
    local = {
        "PORT": str(port),
        "GUNICORN_CMD_ARGS": f"--bind 127.0.0.1:{port}",
        "DATABASE_URL": postgres.new_database(),
    }
    environments = {
        name: machine | secrets | services[name]["environment"] | local
        for name in ("web", "worker")
    }

    def run(*command):
        options = {"env": environments["web"], "capture_output": True, "text": True}
        return subprocess.run(command, cwd=app, **options)

    assert run("connector", "init").returncode == 0
    log = tmp_path / "compose.log"
    _, *options = services["redis"]["command"]
    redis = shutil.which("redis-server") or "valkey-server"
    listen = ("--bind", "127.0.0.1", "--port", redis_port)
    processes = [Process([redis, *options, *listen], log, cwd=tmp_path)]
    for name, environment in environments.items():
        command = services[name].get("command") or json.loads(image["CMD"])
        processes.append(Process(command, log, environment, app))
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        assert all(each.child.poll() is None for each in processes), log.read_text()
        with contextlib.suppress(requests.RequestException):
            return requests.get(f"{url}/readyz", timeout=5).ok

    def call(tool, arguments):
        headers = {"X-API-Key": secrets["CONNECTOR_TOOL_TOKEN"], "X-Call-Id": "a"}
        return requests.post(f"{url}/tools/{tool}", json=arguments, headers=headers, timeout=30)

    health_check = services["web"]["healthcheck"]["test"][1:]
    with contextlib.ExitStack() as stack:
        for each in processes:
            stack.callback(each.start().kill)
        until(is_ready, timeout=120, interval=0.1)
        assert run(*health_check).returncode == 0
        assert "115 dollars" in call("quote_cleaning", {"rooms": 3}).text
        call("save_note", {"note": "kept"})
        until(lambda: list((tmp_path / "data/notes").glob("*")), 30)
        checks = json.loads(run("connector", "doctor", "--json").stdout)["checks"]
        levels = {check["name"]: check["level"] for check in checks}
        assert {levels[name] for name in ("Persistence", "Eviction", "Secrets")} == {"ok"}
        assert [each.stop() for each in processes[1:]] == [0, 0]
        assert run(*health_check).returncode != 0

"""Installs the peers, and a Node new enough for them, into the repository's `.cache/bench`."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "bench"
NODE_MAJOR = 24
N8N = "n8n@2.41.1"
NODE_RED = "node-red@5.0.7"


class BenchError(click.ClickException):
    """The benchmark cannot go on. The message names the cause and the mend."""


@dataclass(frozen=True, slots=True)
class Package:
    """An npm package, installed in a folder of its own."""

    node: Path
    folder: Path
    name: str

    @property
    def command(self) -> list[str | Path]:
        return [self.node, self.folder / "node_modules" / ".bin" / self.name]


def install_node_red() -> Package:
    return _install("node-red", [NODE_RED, "ioredis@5"], compiled=[])


def install_n8n() -> Package:
    return _install("n8n", [N8N], compiled=["sqlite3"])


def search_path(node: Path) -> str:
    return f"{node.parent}{os.pathsep}{os.environ['PATH']}"


def _install(name: str, specs: list[str], compiled: list[str]) -> Package:
    node = _node()
    package = Package(node, CACHE / name, name)
    stamp = package.folder / "installed"
    wanted = " ".join([*specs, _version(node)])
    if stamp.exists() and stamp.read_text() == wanted:
        return package
    print(f"Installing {specs[0]} into {package.folder}; this takes minutes.", file=sys.stderr)
    package.folder.mkdir(parents=True, exist_ok=True)
    # conda-forge keeps libuv's headers beside Node's own, not among them.
    headers = node.parent.parent / "include"
    environment = os.environ | {
        "PATH": search_path(node),
        "CXXFLAGS": f"-I{shlex.quote(str(headers))}",
    }
    npm = ["npm", "--prefix", str(package.folder), "--no-audit", "--no-fund", "--loglevel=error"]
    _run([*npm, "install", "--ignore-scripts", *specs], environment)
    for module in compiled:
        _run(_build_command(node, package.folder / "node_modules" / module), environment)
    stamp.write_text(wanted)
    return package


def _build_command(node: Path, module: Path) -> list[str]:
    """Compiles against this Node's own headers, so that nothing is downloaded.

    It uses npm's node-gyp, because the one that sqlite3 brings fails on Python 3.12 and later.
    """
    npm = (node.parent / "npm").resolve().parent.parent
    node_gyp = npm / "node_modules" / "node-gyp" / "bin" / "node-gyp.js"
    options = [f"--directory={module}", f"--nodedir={node.parent.parent}", "--jobs=max", "--silent"]
    return [str(node), str(node_gyp), "configure", "build", *options]


def _node() -> Path:
    on_path = shutil.which("node")
    if on_path and int(_version(Path(on_path)).split(".")[0]) >= NODE_MAJOR:
        return Path(on_path).resolve()
    prefix = CACHE / "node"
    if not (prefix / "bin" / "node").exists():
        if not shutil.which("micromamba"):
            raise BenchError(
                f"The peers need Node {NODE_MAJOR} or later. Put it on PATH, or install micromamba "
                "so that the benchmark can fetch it from conda-forge."
            )
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        _run([*create, "--channel", "conda-forge", f"nodejs={NODE_MAJOR}"], dict(os.environ))
    return prefix / "bin" / "node"


def _version(node: Path) -> str:
    return subprocess.check_output([node, "--version"], text=True).strip().removeprefix("v")


def _run(command: list[str], environment: dict[str, str]) -> None:
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise BenchError(f"`{shlex.join(command)}` failed:\n{ended.stderr[-3000:]}")

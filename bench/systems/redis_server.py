"""A private Redis that persists as `connector serve` has it, the same for every system."""

from dataclasses import dataclass

from redis import Redis

from bench.processes import Process, Site, free_port, listens


@dataclass(frozen=True, slots=True)
class RedisServer:
    url: str
    process: Process
    client: Redis

    def command_counts(self) -> dict[str, int]:
        """Calls of each command so far, with those made inside Lua scripts."""
        statistics = self.client.info("commandstats")
        return {name.removeprefix("cmdstat_"): row["calls"] for name, row in statistics.items()}


def start_redis(site: Site) -> RedisServer:
    port = free_port()
    command = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--dir",
        str(site.folder),
    ]
    command += ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    process = site.start("redis", command, {})
    process.wait_until("Redis", lambda: listens(port))
    url = f"redis://127.0.0.1:{port}"
    return RedisServer(url, process, site.enter_context(Redis.from_url(url)))

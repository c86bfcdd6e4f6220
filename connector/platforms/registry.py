"""The list of platforms. A new one is added here and nowhere else."""

from connector.outbound.client import Client
from connector.platforms.base import Platform
from connector.platforms.flowbot import Flowbot
from connector.settings import Settings

PLATFORMS: tuple[type[Platform], ...] = (Flowbot,)


def build_platforms(settings: Settings, client: Client) -> dict[str, Platform]:
    return {platform.name: platform(settings, client) for platform in PLATFORMS}

"""The list of platforms."""

from connector.outbound.client import Client
from connector.platforms.base import Platform
from connector.platforms.cmnd import Cmnd
from connector.platforms.elevenlabs import ElevenLabs
from connector.platforms.flowbot import Flowbot
from connector.platforms.livehub import LiveHub
from connector.platforms.mcp import Mcp
from connector.platforms.retell import Retell
from connector.platforms.ultravox import Ultravox
from connector.platforms.vapi import Vapi
from connector.settings import Settings

PLATFORMS: tuple[type[Platform], ...] = (
    Flowbot,
    Ultravox,
    LiveHub,
    Cmnd,
    Vapi,
    Retell,
    ElevenLabs,
    Mcp,
)


def build_platforms(settings: Settings, client: Client) -> dict[str, Platform]:
    return {platform.name: platform(settings, client) for platform in PLATFORMS}

"""What this deployment is and can do."""

from flask import current_app

from connector.platforms.base import Ability
from webhooks.api import schemas
from webhooks.api.routing import Routes
from webhooks.context import current_host

NAME = "Voice Connector"

routes = Routes("Deployment", "This host, and the voice platforms that it can use.")


@routes.serve("GET /me", schemas.Deployment)
def get_deployment() -> dict[str, object]:
    """Check the key, and list what each platform can do with the keys that are set"""
    host = current_host()
    platforms = [
        {
            "name": each.name,
            "title": each.title,
            "abilities": [ability for ability in Ability if each.can(ability)],
        }
        for each in host.platforms.values()
    ]
    version, url = current_app.config["API_VERSION"], host.settings.base_url
    return {
        "name": NAME,
        "version": version,
        "workspace": host.workspace,
        "url": url,
        "platforms": platforms,
    }

"""The manifest from which an admin creates the Slack app."""

import json
from typing import Any
from urllib.parse import quote


def build_manifest(request_url: str | None) -> dict[str, Any]:
    """Without a request URL, the app uses Socket Mode."""
    return {
        "display_information": {"name": "Agency", "description": "Decide what happens when an AI agent is stuck."},
        "features": {
            "bot_user": {"display_name": "Agency", "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
        },
        "oauth_config": {"scopes": {"bot": ["chat:write", "users:read"]}},
        "settings": {
            "interactivity": {"is_enabled": True} | ({"request_url": request_url} if request_url else {}),
            "socket_mode_enabled": not request_url,
            "token_rotation_enabled": False,
        },
    }


def create_app_url(manifest: dict[str, Any]) -> str:
    compact = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"

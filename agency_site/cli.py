"""The `agency` command, which is also `manage.py`."""

import os
import sys
import tomllib
from contextlib import nullcontext
from importlib import import_module, metadata
from pathlib import Path

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from escalations.demo.folder import throwaway_data

_SETTINGS = "agency_site.settings"
_HELP = {"-h", "--help", "help"}


def main() -> None:
    command, *arguments = sys.argv[1:] or ["help"]
    if command in ("--version", "version"):
        print(f"Agency {_version()}")
        return
    # Not setdefault: the variable may be left over from another Django project in the same shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = _SETTINGS
    # The settings make the data folder. The demo has its own, and asking for help should leave none behind.
    is_throwaway = command in {"demo", *_HELP} or "--help" in arguments or "-h" in arguments
    with throwaway_data() if is_throwaway else nullcontext():
        try:
            import_module(_SETTINGS)  # Django would hide a fault in them behind "unknown command".
        except ImproperlyConfigured as error:
            sys.exit(f"agency: {error}")
        if command in _HELP and not arguments:
            print(_overview())
        else:
            execute_from_command_line([sys.argv[0], command.replace("secret-key", "secret_key"), *arguments])


def _version() -> str:
    checkout = Path(__file__).parents[1]
    if (checkout / "manage.py").exists():
        return str(tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"])
    return metadata.version("agency-escalations")


def _overview() -> str:
    django.setup()
    names = sorted(
        (name for name, app in get_commands().items() if app == "escalations"), key=lambda n: (n != "serve", n)
    )
    lines = [f"  {name.replace('_', '-'):<12}{load_command_class('escalations', name).help}" for name in names]
    closing = "`agency COMMAND --help` tells more. Settings come from the environment, such as AGENCY_DATA_DIR."
    return "\n".join(["usage: agency COMMAND ...", "", *lines, "", closing])

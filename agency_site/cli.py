"""The `agency` command, which is also `manage.py`."""

import gc
import os
import signal
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

_SETTINGS = "agency_site.settings"
_HELP = {"-h", "--help", "help"}


def main() -> None:
    command, *arguments = sys.argv[1:] or ["help"]
    if command in ("--version", "version"):
        print(f"Agency {_version()}")
        return
    gc.set_threshold(20_000, 20, 20)  # By default, collecting takes a fifth of the time to import and to migrate.
    # Not setdefault: the variable may be left over from another Django project in the same shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = _SETTINGS
    # Loading the settings creates the data folder. The demo has its own, and help should leave none behind.
    is_throwaway = command in {"demo", *_HELP} or "--help" in arguments or "-h" in arguments
    with _throwaway_data() if is_throwaway else nullcontext():
        try:
            import_module(_SETTINGS)  # Django would report an error here as "unknown command".
        except ImproperlyConfigured as error:
            sys.exit(f"agency: {error}")
        if command in _HELP and not arguments:
            print(_overview())
        else:
            execute_from_command_line([sys.argv[0], command.replace("secret-key", "secret_key"), *arguments])


@contextmanager
def _throwaway_data() -> Iterator[None]:
    """Switch to a temporary data folder before the settings load, so they never see the user's data."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # Like Ctrl+C, so that the folder is removed.
    for name in list(os.environ):
        if name.startswith(("AGENCY_", "_AGENCY_", "DATABASE_URL")):
            del os.environ[name]
    with TemporaryDirectory(prefix="agency-demo-", ignore_cleanup_errors=True) as folder, suppress(KeyboardInterrupt):
        os.environ.update(AGENCY_DATA_DIR=folder, _AGENCY_DEMO="1")
        yield


def _version() -> str:
    checkout = Path(__file__).parents[1]
    if (checkout / "manage.py").exists():
        return str(tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"])
    return metadata.version("agency-escalations")


def _overview() -> str:
    django.setup()
    names = [name for name, app in get_commands().items() if app == "escalations"]
    names.sort(key=lambda name: (name != "serve", name))
    lines = [f"  {name.replace('_', '-'):<12}{load_command_class('escalations', name).help}" for name in names]
    closing = "`agency COMMAND --help` tells more. Settings come from the environment, such as AGENCY_DATA_DIR."
    return "\n".join(["usage: agency COMMAND ...", "", *lines, "", closing])

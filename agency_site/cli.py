"""The `agency` command, which is also `manage.py`."""

import os
import sys
from contextlib import nullcontext
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from escalations.demo.folder import throwaway_data

_SETTINGS = "agency_site.settings"


def main() -> None:
    # Not setdefault: the variable may be left over from another Django project in the same shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = _SETTINGS
    # The settings name the data folder, so the demo must choose its own before they are read.
    with throwaway_data() if sys.argv[1:2] == ["demo"] else nullcontext():
        try:
            import_module(_SETTINGS)  # Django would hide a fault in them behind "unknown command".
        except ImproperlyConfigured as error:
            sys.exit(f"agency: {error}")
        execute_from_command_line(sys.argv)

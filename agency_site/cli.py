"""The `agency` command, which is also `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: the variable may be left over from another Django project in the same shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = "agency_site.settings"
    try:
        import agency_site.settings  # noqa: F401  Django would hide a fault in them behind "unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"agency: {error}")
    execute_from_command_line(sys.argv)

"""What the fork server of `forking.py` loads once, and what each of its children runs."""

import gc
import importlib
import logging
import os
import pkgutil
import sys
import tempfile
import threading
from pathlib import Path

import django
from django.conf import Settings, settings
from django.db import connections
from django.template.loader import get_template
from django.urls import get_resolver

from agency_site import cli

_SETTINGS = "agency_site.settings"
_PACKAGES = ("agency_site.front", "escalations.management.commands", "escalations.migrations")
_LIBRARIES = ("uvloop", "uvicorn.lifespan.on", "uvicorn.loops.auto", "whitenoise.middleware", "csp.middleware")
# A child applies these again, so they may differ from the preloaded ones.
_REAPPLIED = {"DATABASES", "LOGGING"}


def run(command, env, stdin, stdout, stderr):
    """Become the command. If the loaded code has read a setting that `env` changes, start a new interpreter instead."""
    os.setsid()
    for number, (path, mode) in enumerate([(stdin, "r"), (stdout, "a"), (stderr, "a")]):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.environ.clear()
    os.environ.update(env, DJANGO_SETTINGS_MODULE=_SETTINGS)
    if not _reload_settings():
        os.execve(command[0], command, env)
    sys.argv = command[1:]
    sys.stdin = open(0)  # noqa: SIM115  multiprocessing has closed the original.
    try:
        cli.main()
    finally:
        logging.shutdown()  # multiprocessing skips exit hooks.


def _reload_settings():
    del sys.modules[_SETTINGS]
    try:
        new = Settings(_SETTINGS)
    except Exception:
        return False  # The command reports this in its own way.
    if _engine(new) != _ENGINE or any(getattr(new, name, value) != value for name, value in _READ.items()):
        return False
    for name, value in _ADDED.items():
        setattr(new, name, value)
    settings._wrapped = new
    del connections["default"]
    connections.settings = connections.configure_settings(new.DATABASES)
    return True


def _engine(values):
    return values.DATABASES["default"]["ENGINE"]


def _load():
    django.setup()
    get_resolver().check()
    for package in map(importlib.import_module, _PACKAGES):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in _LIBRARIES:
        importlib.import_module(name)
    folder = Path(settings.TEMPLATES[0]["DIRS"][0])
    for path in folder.rglob("*.html"):
        get_template(str(path.relative_to(folder)))


# Each thread runs under one large frame, for the reason given in `speed.py`.
for _function in (run, _load, threading.Thread._bootstrap_inner):
    _function.__code__ = _function.__code__.replace(co_stacksize=1 << 16)

gc.disable()
with tempfile.TemporaryDirectory(prefix="agency-preload-") as _folder:
    os.environ.update(DJANGO_SETTINGS_MODULE=_SETTINGS, AGENCY_DATA_DIR=_folder)
    _load()
    _ENGINE = _engine(settings)
    # Django's `settings` caches each value that has been read.
    _READ = {name: value for name, value in vars(settings).items() if name.isupper() and name not in _REAPPLIED}
    # Libraries such as axes assign their defaults on import.
    _ADDED = {name: getattr(settings, name) for name in vars(settings._wrapped).keys() - vars(Settings(_SETTINGS))}
gc.freeze()
gc.enable()

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agency_site.settings")
_django = get_wsgi_application()

from agency_site.front.app import Front  # noqa: E402  It needs Django to be set up.

application = Front(_django)

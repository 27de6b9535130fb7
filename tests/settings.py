import atexit
import os
import shutil
import tempfile

# Tests never touch a real installation's data folder, broker or mail server.
for _name in [name for name in os.environ if name.startswith("AGENCY_")]:
    del os.environ[_name]
os.environ["AGENCY_DATA_DIR"] = tempfile.mkdtemp(prefix="agency-tests-")
atexit.register(shutil.rmtree, os.environ["AGENCY_DATA_DIR"], ignore_errors=True)
os.environ["AGENCY_SLACK_API_URL"] = "none"  # Only ever a stand-in, in the servers that tests start too.

from agency_site.settings import *  # noqa: E402, F403
from agency_site.settings import DATA_DIR, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
PAGERDUTY_URL = ""  # Only ever a stand-in.
WHITENOISE_AUTOREFRESH = True  # Or each test's client would list every static file anew.
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: threads that race need its locking.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}

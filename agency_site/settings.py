"""Django's settings. docs/settings.md lists the environment variables."""

import os
from datetime import timedelta
from pathlib import Path

from csp.constants import NONE, SELF

from agency_site import environment

DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
SECRET_KEY_FILE = None if environment.text("AGENCY_SECRET_KEY") else DATA_DIR / "secret-key"
DATABASES = {"default": environment.database(environment.text("DATABASE_URL"), DATA_DIR)}
BASE_URL_IS_SET = bool(environment.base_url())
BASE_URL = environment.base_url() or environment.text("_AGENCY_OWN_URL", "http://127.0.0.1:8000")
BROKER_URL = environment.broker_url()
BROKER_WARNING = environment.broker_warning(BROKER_URL)
RATE_LIMIT = environment.number("AGENCY_RATE_LIMIT", 1_000)
MAX_PARKED_POLLS = environment.number("AGENCY_MAX_PARKED_POLLS", 25_000)
BODY_TIMEOUT_SECONDS = environment.number("_AGENCY_BODY_TIMEOUT_SECONDS", 30)
# Longer than a proxy's or a client's, so that they close first.
IDLE_TIMEOUT_SECONDS = environment.number("_AGENCY_IDLE_TIMEOUT_SECONDS", 75)
TRUSTED_PROXIES = environment.comma_list("AGENCY_TRUSTED_PROXIES")
METRICS_TOKEN = environment.text("AGENCY_METRICS_TOKEN")

OUTBOUND_ALLOW = environment.comma_list("AGENCY_OUTBOUND_ALLOW")
OUTBOUND_PROXY = environment.outbound_proxy()
PAGERDUTY_URL = environment.text("AGENCY_PAGERDUTY_URL", "https://events.pagerduty.com/v2/enqueue")
SLACK_API_URL = environment.text("AGENCY_SLACK_API_URL", "https://slack.com/api/")
DELIVERY_LEASE_SECONDS = environment.number("_AGENCY_DELIVERY_LEASE_SECONDS", 45)
EMAIL_CONFIGURED = bool(environment.email())
DEFAULT_FROM_EMAIL = environment.text("AGENCY_EMAIL_FROM", "agency@localhost")
globals().update(environment.email())

DEBUG = False
ROOT_URLCONF = "agency_site.urls"
INSTALLED_APPS = [
    "escalations",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "agency_site.middleware.RouteMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "agency_site.middleware.NormalizeUrlMiddleware",
    "agency_site.middleware.SchemaChecksMiddleware",
    "agency_site.middleware.ApiMiddleware",  # Those below it are for pages only.
    "agency_site.middleware.DatabaseUnavailableMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "agency_site.middleware.NoStoreMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "escalations.accounts.middleware.member_middleware",
    "agency_site.middleware.PageLoginMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "agency_site.middleware.ActOnceMiddleware",
]

# The wheel has these two folders inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["escalations.submissions.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "escalations.accounts.middleware.member_context",
                "escalations.desk.context_processors.header_and_banners",
            ],
        },
    },
]
FORM_RENDERER = "escalations.lib.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # So there is no collectstatic step.
WHITENOISE_MAX_AGE = 60

OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = environment.oidc()
OIDC_SCOPES = environment.oidc_scopes()
OIDC_TIMEOUT_SECONDS = environment.number("_AGENCY_OIDC_TIMEOUT_SECONDS", 5)
ALLAUTH_APPS = ["agency_site.allauth_apps.Account", "agency_site.allauth_apps.SocialAccount"]
if OIDC_ISSUER:
    INSTALLED_APPS += ALLAUTH_APPS
MIGRATION_MODULES = {"account": None, "socialaccount": None}
SOCIALACCOUNT_ADAPTER = "escalations.sso.transport.AllauthAdapter"

AUTH_USER_MODEL = "escalations.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/login/"
LOGOUT_REDIRECT_URL = LOGIN_URL
LOGIN_REDIRECT_URL = "/"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True  # Logins are events.
AXES_VERBOSE = False
LOGIN_ADDRESS_FAILURE_LIMIT = 50  # Under any names. A whole office may share one address.
SILENCED_SYSTEM_CHECKS = ["axes.W002"]  # The login page shows a lockout itself, without the middleware.

# Any host name is allowed: once AGENCY_BASE_URL is set, no link is built from the Host header.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 << 20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
_HSTS_SUBDOMAINS = environment.boolean("AGENCY_HSTS_INCLUDE_SUBDOMAINS", default=True)
if BASE_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(api/|healthz|readyz|metrics)"]  # Internal callers bypass the proxy.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = _HSTS_SUBDOMAINS
    SECURE_HSTS_PRELOAD = _HSTS_SUBDOMAINS  # Browsers preload only a policy that includes subdomains.
    if not _HSTS_SUBDOMAINS:
        SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]  # They would only question that choice.

TIME_ZONE = "UTC"
USE_I18N = False
_LOG_FORMAT = environment.choice("AGENCY_LOG_FORMAT", ("json", "text"), "text" if os.isatty(2) else "json")
_LOG_LEVEL = environment.choice(
    "AGENCY_LOG_LEVEL", ("debug", "info", "warning", "error"), "warning" if os.isatty(2) else "info"
).upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "agency_site.logs.formats.Json"}, "text": {"()": "agency_site.logs.formats.Text"}},
    "filters": {"once": {"()": "agency_site.logs.handler.OncePerMinute"}},
    "handlers": {"stderr": {"()": "agency_site.logs.handler.Stderr", "formatter": _LOG_FORMAT, "filters": ["once"]}},
    # Libraries never log below WARNING: httpx would log a channel's secret URL.
    "root": {"handlers": ["stderr"], "level": "ERROR" if _LOG_LEVEL == "ERROR" else "WARNING"},
    "loggers": {
        "agency_site": {"level": _LOG_LEVEL},
        "escalations": {"level": _LOG_LEVEL},
        **{name: {"level": "ERROR"} for name in ("axes", "django", "psycopg.pool")},
    },
}

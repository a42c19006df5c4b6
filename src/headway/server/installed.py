"""The settings that name the models. mypy loads these alone, since the rest make files in the state folder."""

INSTALLED_APPS = [
    "headway.server.accounts",
    "headway.server.runs",
    "headway.server.alerts",
    "headway.server.dashboard",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
AUTH_USER_MODEL = "accounts.User"

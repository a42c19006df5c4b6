"""The routes of `headway ui`. It has no accounts, keys or alerts, so their pages do not exist."""

from django.urls import include, path

from headway.server.api.routes import urlpatterns as api
from headway.server.dashboard import local

urlpatterns = [
    path("api/v1/", include(api)),
    path("login", local.enter),
    path("", include("headway.server.dashboard.urls")),
]

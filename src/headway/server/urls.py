from django.urls import include, path

from headway.server.api.routes import urlpatterns as api

urlpatterns = [
    path("api/v1/", include(api)),
    path("", include("headway.server.accounts.urls")),
    path("", include("headway.server.alerts.urls")),
    path("", include("headway.server.dashboard.urls")),
]

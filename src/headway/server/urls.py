from django.urls import include, path

urlpatterns = [
    path("", include("headway.server.accounts.urls")),
    path("", include("headway.server.alerts.urls")),
    path("", include("headway.server.dashboard.urls")),
]

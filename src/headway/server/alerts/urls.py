from django.urls import path

from headway.server.alerts import views

app_name = "alerts"
urlpatterns = [
    path("alerts", views.overview, name="settings"),
    path("alerts/<int:pk>/test", views.test, name="test"),
    path("alerts/<int:pk>/remove", views.remove, name="remove"),
    path("cron", views.cron, name="cron"),
]

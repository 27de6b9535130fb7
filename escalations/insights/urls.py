from django.urls import path

from escalations.insights import views

urlpatterns = [
    path("insights/", views.show, name="insights"),
    path("insights/answered/", views.answered, name="insights-answered"),
    path("insights/cost/", views.cost, name="insights-cost"),
]

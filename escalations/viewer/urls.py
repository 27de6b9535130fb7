from django.urls import path

from escalations.viewer import views

urlpatterns = [
    path("pictures/<str:address>/", views.picture, name="picture"),
    path("texts/<str:address>/", views.text, name="text"),
]

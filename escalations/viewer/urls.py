from django.urls import path

from escalations.viewer import views

urlpatterns = [
    path("attachments/<int:pk>/", views.attachment, name="attachment"),
    path("pictures/<str:address>/", views.picture, name="picture"),
    path("texts/<str:address>/", views.text, name="text"),
]

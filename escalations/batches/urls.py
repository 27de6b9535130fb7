from django.urls import path

from escalations.batches import views

urlpatterns = [
    path("batches/", views.index, name="batches"),
    path("batches/new/", views.new, name="batch-new"),
    path("batches/<str:public_id>/", views.show, name="batch"),
    path("batches/<str:public_id>/release/", views.release, name="batch-release"),
    path("batches/<str:public_id>/stop/", views.stop, name="batch-stop"),
    path("batches/<str:public_id>/dismiss/", views.dismiss, name="batch-dismiss"),
]

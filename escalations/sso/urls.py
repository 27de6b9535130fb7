from django.urls import path

from escalations.sso.views import logins, mappings

urlpatterns = [
    # The front gives everything under /sso/ its own threads, since these wait for the provider.
    path("sso/login/", logins.log_in, name="sso-login"),
    path("sso/link/", logins.link, name="sso-link"),
    path("sso/callback/", logins.callback, name="sso-callback"),
    path("account/sso/unlink/", logins.unlink, name="sso-unlink"),
    path("settings/<str:name>/sso/", mappings.mappings, name="queue-sso"),
    path("settings/<str:name>/sso/groups/<int:mapping_id>/remove/", mappings.remove_mapping, name="sso-group-remove"),
    path("settings/<str:name>/sso/members/<int:user_id>/follow/", mappings.follow_groups, name="sso-follow-groups"),
]

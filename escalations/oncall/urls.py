from django.urls import include, path

from escalations.oncall.views import channels, feeds, policies, schedules

queue_patterns = [
    path("channels/", channels.queue_channels, name="queue-channels"),
    path("schedules/", schedules.queue_schedules, name="queue-schedules"),
    path("schedules/new/", schedules.edit, name="schedule-new"),
    path("schedules/<int:pk>/", schedules.edit, name="schedule-edit"),
    path("schedules/<int:pk>/delete/", schedules.delete, name="schedule-delete"),
    path("policies/", policies.queue_policies, name="queue-policies"),
    path("policies/new/", policies.edit, name="policy-new"),
    path("policies/<int:pk>/", policies.edit, name="policy-edit"),
    path("policies/<int:pk>/delete/", policies.delete, name="policy-delete"),
]
on_call_patterns = [
    path("", schedules.overview, name="oncall"),
    path("me/", channels.my_channels, name="my-channels"),
    path("me/time-zone/", channels.my_time_zone, name="my-time-zone"),
    path("channels/<int:pk>/", channels.detail, name="channel"),
    path("channels/<int:pk>/test/", channels.test, name="channel-test"),
    path("channels/<int:pk>/remove/", channels.remove, name="channel-remove"),
    path("schedules/<int:pk>/", schedules.detail, name="schedule"),
    path("schedules/<int:pk>/overrides/<int:override_pk>/remove/", schedules.remove_override, name="override-remove"),
    path("schedules/<int:pk>/revoke-feeds/", schedules.revoke_feeds, name="schedule-revoke-feeds"),
    path("feeds/<str:token>.ics", feeds.feed, name="schedule-feed"),
]

urlpatterns = [path("on-call/", include(on_call_patterns)), path("settings/<str:queue_name>/", include(queue_patterns))]

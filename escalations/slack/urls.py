from django.urls import path

from escalations.slack.views import links, requests, setup

urlpatterns = [
    path("settings/<str:name>/slack/", setup.edit, name="queue-slack"),
    path("settings/<str:name>/slack/channels/", setup.add_channel, name="queue-slack-channel"),
    path("settings/<str:name>/slack/disconnect/", setup.disconnect, name="queue-slack-disconnect"),
    path("slack/interactions/", requests.receive, name="slack-interactions"),
    path("slack/link/<str:secret>/", links.confirm, name="slack-link"),
    path("account/slack/", links.my_links, name="my-slack"),
    path("account/slack/<int:link_id>/unlink/", links.remove, name="my-slack-unlink"),
]

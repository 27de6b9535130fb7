from django.urls import include, path

from escalations.accounts.views import agents, logins, profile, queues

_queue_patterns = [
    path("members/", queues.queue_members, name="queue-members"),
    path("members/<int:user_id>/role/", queues.change_role, name="member-role"),
    path("members/<int:user_id>/remove/", queues.remove_member, name="member-remove"),
    path("members/<int:user_id>/unlock/", queues.unlock_member, name="member-unlock"),
    path("addresses/unlock/", queues.unlock_address, name="address-unlock"),
    path("invitations/", queues.queue_invitations, name="queue-invitations"),
    path("invitations/<int:invitation_id>/revoke/", queues.revoke_invitation, name="invitation-revoke"),
    path("agents/", agents.queue_agents, name="queue-agents"),
    path("agents/<int:agent_id>/supervisor/", agents.supervisor, name="agent-supervisor"),
    path("agents/<int:agent_id>/tokens/", agents.agent_tokens, name="agent-tokens"),
    path("tokens/<int:token_id>/revoke/", agents.revoke_token, name="agent-token-revoke"),
]

urlpatterns = [
    path("login/", logins.Login.as_view(), name="login"),
    path("logout/", logins.logout, name="logout"),
    path("setup/<str:secret>/", logins.join, name="setup"),
    path("invitations/<str:secret>/", logins.join, name="invitation"),
    path("password/<int:user_id>/<str:secret>/", logins.choose_password, name="password-link"),
    path("account/", profile.profile, name="profile"),
    path("account/password/", profile.change_password, name="password-change"),
    path("account/tokens/", profile.my_tokens, name="my-tokens"),
    path("account/tokens/<int:token_id>/revoke/", profile.revoke_my_token, name="my-token-revoke"),
    path("agents/", agents.hierarchy, name="agents"),
    path("settings/", queues.queues, name="queues"),
    path("settings/<str:name>/", include(_queue_patterns)),
]

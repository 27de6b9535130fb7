"""Groups give roles, at every login."""

import pytest

from escalations.accounts.actions.invitations import invite, make_setup_link
from escalations.events.sentences import event_sentence
from escalations.models import Escalation, User
from tests.sso.mock_provider import logged_in_as, text_of
from tests.support.accounts import event_types, events, roles
from tests.support.approvers import file_approval, vote
from tests.support.callers import case_path, html

OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://graph.example"}}}
OBJECT_ID = "0760b6cf-170e-4a14-91b3-4b78e0739963"


def member_path(name, verb):
    return f"/settings/default/members/{User.objects.get(username=name).pk}/{verb}/"


def let_groups_decide(admin, person):
    return admin.pages.post(f"/settings/default/sso/members/{person.record.pk}/follow/", follow=True)


def remove_mapping(client, queue):
    return client.post(f"/settings/default/sso/groups/{queue.group_mappings.get().pk}/remove/", follow=True)


@pytest.mark.parametrize(
    ("claim", "group", "claims"),
    [
        ("groups", " ops ", {"groups": ["sales", "ops"]}),
        ("groups", "Night shift, EU", {"groups": "Night shift, EU"}),
        ("groups", "ops", {"userinfo": {"groups": ["ops"]}}),
        ("groups", "ops", {"groups": ["ops"], "userinfo": {"groups": ["sales"]}}),
        ("groups", "42", {"groups": [None, {"a": 1}, 42, "\x00\ud800"]}),
        ("groups", OBJECT_ID.upper(), {"groups": [OBJECT_ID]}),
        ("realm_access.roles", "ops", {"realm_access": {"roles": ["ops"]}}),
        ("https://example.com/app.roles", "ops", {"https://example.com/app": {"roles": ["ops"]}}),
        ("email", "a@example.com", {"email": "a@example.com", "email_verified": True}),
    ],
)
def test_a_group_is_found_wherever_the_provider_puts_it(provider, map_group, queue, claim, group, claims):
    map_group(group, claim=claim)

    assert logged_in_as(provider.log_in(**claims)) == "newcomer"
    assert roles(queue)["newcomer"] == "operator"


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("groups", {}),
        ("groups", {"groups": "devops"}),
        ("groups", {"groups": ["OPS"]}),
        ("groups", {"roles": ["ops"]}),
        ("email", {"email": "ops", "email_verified": False}),
    ],
)
def test_someone_with_no_mapped_group_gets_no_session_and_no_account(provider, map_group, claim, claims):
    map_group("ops", claim=claim)

    response = provider.log_in(**claims)

    assert (response.status_code, logged_in_as(response)) == (403, None)
    assert "none of your groups has a role" in text_of(response)
    assert User.objects.count() == 1


def test_the_refusal_shows_what_arrived_and_a_strangers_repeats_are_one_event(provider):
    for _ in range(2):
        response = provider.log_in(realm_access={"roles": ["<i>sales", "eu"]})

    shown = html(response).css_first("#claims").text(separator=" ").split()
    assert shown == ["preferred_username", "newcomer", "realm_access.roles", "<i>sales", "eu", "sub", "id-1"]
    assert [event_sentence(event) for event in events("user.sso")] == [
        "Agency refused single sign-on to newcomer from 127.0.0.1, who has no role"
    ]


def test_roles_go_up_and_down_in_each_queue(provider, map_group, queue, outsider, other_queue):
    map_group("ops")
    map_group("leads", "admin")
    map_group("ops", "auditor", by=outsider, queue="other")

    seen = []
    for groups in (["ops"], ["ops"], ["ops", "leads"], ["leads"], ["ops"], []):
        provider.log_in(groups=groups)
        seen.append((roles(queue).get("newcomer"), roles(other_queue).get("newcomer")))

    both = ("operator", "auditor")
    assert seen == [both, both, ("admin", "auditor"), ("admin", None), both, (None, None)]
    assert {event.actor_name for event in events("member.")} == {"single sign-on"}
    assert len(events("member.")) == 8


def test_losing_every_group_ends_the_role_and_its_claims_though_the_login_is_refused(provider, map_group, agent):
    map_group("ops")
    case = agent.escalate()
    earlier = provider.log_in(groups=["ops"]).client
    earlier.post(f"{case_path(case)}claim/")
    assert Escalation.objects.get().claimed_by.username == "newcomer"

    response = provider.log_in(groups=[])

    assert (response.status_code, logged_in_as(response)) == (403, None)
    assert Escalation.objects.get().claimed_by is None
    assert earlier.get(case_path(case)).status_code == 404
    assert events("user.sso_refused")[0].user.username == "newcomer"


def test_a_lowered_role_voids_votes_and_invitations_even_if_it_returns(
    provider, map_group, agent, auditor, operator, queue, client
):
    map_group("leads", "admin")
    provider.link(auditor, groups=["leads"])
    invitation = invite(queue, "admin", "", auditor.record)
    approval = file_approval(agent, approvals_required=2)
    assert vote(auditor, approval).status_code == 202

    provider.log_in(groups=[])
    provider.log_in(groups=["leads"])

    assert vote(operator, approval).status_code == 202
    assert client.get(invitation).status_code == 410


def test_groups_raise_a_role_given_by_hand_but_never_lower_it(provider, map_group, operator, queue):
    map_group("leads", "admin")
    map_group("readers", "auditor")
    provider.link(operator)

    seen = []
    for groups in (["leads"], ["readers"], ["leads"], []):
        assert logged_in_as(provider.log_in(groups=groups)) == "operator"
        seen.append(roles(queue)["operator"])

    assert seen == ["admin", "operator", "admin", "operator"]


def test_saving_a_mapped_members_role_gives_it_by_hand(provider, map_group, admin, queue):
    map_group("ops")
    provider.log_in(groups=["ops"])
    assert "From a group" in admin.page("/settings/default/members/").text()

    page = admin.pages.post(member_path("newcomer", "role"), {"role": "operator"}, follow=True)
    provider.log_in(groups=[])

    assert "now given by hand" in page.text
    assert "From a group" not in page.text
    assert roles(queue)["newcomer"] == "operator"
    assert event_types("member.") == ["member.added", "member.pinned"]


def test_removing_a_mapped_member_says_that_they_will_be_back(provider, map_group, admin, queue):
    map_group("ops")
    provider.log_in(groups=["ops"])

    assert "They rejoin" in admin.pages.post(member_path("newcomer", "remove"), follow=True).text
    provider.log_in(groups=["ops"])
    assert roles(queue)["newcomer"] == "operator"


def test_lowering_or_removing_a_role_given_by_hand_says_that_groups_may_restore_it(
    provider, map_group, admin, operator, queue
):
    map_group("ops")
    provider.link(operator, groups=["ops"])

    assert (
        "groups can raise it"
        in admin.pages.post(member_path("operator", "role"), {"role": "auditor"}, follow=True).text
    )
    assert "They rejoin" in admin.pages.post(member_path("operator", "remove"), follow=True).text
    provider.log_in(groups=["ops"])
    assert roles(queue)["operator"] == "operator"


def test_an_admin_hands_an_existing_members_role_over_to_their_groups(provider, map_group, admin, operator, queue):
    assert "doesn't use single sign-on" in text_of(let_groups_decide(admin, operator))
    provider.link(operator)
    assert "Map a group first" in let_groups_decide(admin, operator).text
    map_group("ops")
    assert "operator" in admin.page("/settings/default/sso/").css_first("#manual").text()

    assert html(let_groups_decide(admin, operator)).css_first("#manual") is None
    assert roles(queue)["operator"] == "operator"
    assert provider.log_in(groups=[]).status_code == 403
    assert "operator" not in roles(queue)


def test_changing_or_removing_a_mapping_applies_at_the_next_login(provider, map_group, admin, queue):
    map_group("ops")
    provider.log_in(groups=["ops"])

    map_group("ops", "auditor")
    provider.log_in(groups=["ops"])
    assert roles(queue)["newcomer"] == "auditor"

    remove_mapping(admin.pages, queue)
    assert provider.log_in(groups=["ops"]).status_code == 403
    assert event_types("queue.group") == ["queue.group_mapped", "queue.group_mapped", "queue.group_unmapped"]


def test_an_admin_cant_remove_the_only_way_to_be_an_admin(provider, map_group, admin, queue):
    provider.link(admin)
    map_group("leads")
    assert "would be left with no admin" in let_groups_decide(admin, admin).text
    map_group("leads", "admin")
    let_groups_decide(admin, admin)

    assert "First map another group" in remove_mapping(admin.pages, queue).text
    assert "First map another group" in map_group("leads", "operator").text
    assert queue.group_mappings.get().role == "admin"


def test_the_last_admin_loses_a_mapped_role_and_old_setup_links_stay_dead(provider, queue, request, client):
    setup_link = make_setup_link()
    admin = request.getfixturevalue("admin")
    request.getfixturevalue("map_group")("leads", "admin")
    provider.link(admin)
    let_groups_decide(admin, admin)

    assert provider.log_in(groups=[]).status_code == 403

    assert roles(queue) == {}
    assert client.get(setup_link).status_code == 410
    provider.log_in("id-2", groups=["leads"])
    assert roles(queue) == {"newcomer": "admin"}


@pytest.mark.parametrize("overage", [OVERAGE, {"hasgroups": True}])
def test_too_many_groups_refuses_the_login_and_strips_no_role(provider, map_group, queue, overage):
    map_group("ops")
    provider.log_in(groups=["ops"])

    for subject in ("id-1", "id-2"):
        response = provider.log_in(subject, **overage)
        assert (response.status_code, logged_in_as(response)) == (403, None)
        assert "left out your groups" in text_of(response)
    assert roles(queue) == {"admin": "admin", "newcomer": "operator"}


def test_too_many_groups_doesnt_save_a_role_that_another_claim_gave(provider, map_group, queue, outsider, other_queue):
    map_group("ops")
    map_group("Admin", "admin", claim="roles", by=outsider, queue="other")
    provider.log_in(groups=["ops"], roles=["Admin"])

    assert provider.log_in(**OVERAGE).status_code == 403

    assert (roles(queue).get("newcomer"), roles(other_queue).get("newcomer")) == ("operator", None)


def test_too_many_groups_is_only_a_warning_when_another_claim_confirms_the_role(provider, map_group):
    map_group("ops")
    map_group("Operator", claim="roles")
    provider.log_in(groups=["ops"])

    response = provider.log_in(roles=["Operator"], **OVERAGE)

    assert "You may be missing roles" in response.client.get("/").text
    assert logged_in_as(response) == "newcomer"


def test_the_settings_page_shows_the_admins_own_claims_and_what_to_register(provider, admin):
    provider.link(admin, groups=["/support/leads"])

    page = admin.page("/settings/default/sso/")

    assert "/support/leads" in page.css_first("#claims").text()
    assert "http://testserver/sso/callback/" in page.css_first("#provider").text()


def test_an_admin_cant_remove_another_queues_mapping(map_group, outsider, queue):
    map_group("ops")

    assert outsider.pages.post(f"/settings/other/sso/groups/{queue.group_mappings.get().pk}/remove/").status_code == 404


@pytest.mark.parametrize("values", [{"group": " "}, {"group": "a\x00"}, {"claim": ""}, {"role": "boss"}])
def test_a_bad_mapping_is_refused(map_group, queue, values):
    assert map_group(**{"group": "ops", **values}).status_code == 422
    assert not queue.group_mappings.exists()

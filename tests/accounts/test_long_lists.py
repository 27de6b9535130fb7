from urllib.parse import urlsplit

import pytest

from escalations.accounts.actions import invitations
from escalations.models import Agent, Membership, Token, User
from tests.support.accounts import api_status, shown
from tests.support.callers import html
from tests.support.submissions import browser_values

AGENTS = "/settings/default/agents/"
MEMBERS = "/settings/default/members/"
NAMES = [f"bot-{number:03}" for number in range(120)]


@pytest.fixture
def bots(queue):
    bots = Agent.objects.bulk_create(Agent(queue=queue, name=name) for name in NAMES)
    Token.objects.bulk_create(Token(agent=bot, digest=bot.name, hint=bot.name[-4:]) for bot in bots)
    return bots


def names(page):
    return [cell.text() for cell in page.css("tbody strong")]


def next_url(page):
    link = page.css_first("a[rel=next]")
    return link and link.attributes["href"]


def all_pages(person, url):
    pages = [person.page(url)]
    while url := next_url(pages[-1]):
        pages.append(person.page(url))
    return pages


def submit(person, form, **typed):
    return person.pages.post(form.attributes["action"], browser_values(form, form.css_first("button")) | typed)


@pytest.mark.parametrize("path", ["/agents/", AGENTS])
def test_the_pages_list_every_agent_once_and_fifty_at_a_time(admin, bots, path):
    assert [names(page) for page in all_pages(admin, path)] == [NAMES[:50], NAMES[50:100], NAMES[100:]]
    assert [names(page) for page in all_pages(admin, f"{path}?q=T-0")] == [NAMES[:50], NAMES[50:100]]


@pytest.mark.parametrize("path", ["/agents/", AGENTS])
@pytest.mark.parametrize(
    ("text", "found"),
    [(" BOT-119 ", ["bot-119"]), ("ärger (", ["Ärger (5%)"]), ("%", ["Ärger (5%)"]), (".", []), ("\\", []), ("\0", [])],
)
def test_a_search_finds_any_part_of_a_name_in_any_letter_case(admin, bots, make_agent, other_queue, path, text, found):
    make_agent("Ärger (5%)")
    make_agent("other-bot-119", other_queue)

    page = admin.page(path, q=text)

    assert names(page) == found
    assert ("No agent has such a name" in page.text()) == (not found)


def test_the_hierarchy_continues_across_pages_and_queues(admin, bots, make_agent, other_queue):
    Membership.objects.create(user=admin.record, queue=other_queue, role="auditor")
    assert "No agents yet" in admin.page("/agents/").text()
    make_agent("abacus", other_queue)
    Agent.objects.filter(name__in=NAMES[:60]).update(supervisor=bots[-1])

    pages = all_pages(admin, "/agents/")

    assert [name for page in pages for name in names(page)] == [*NAMES[60:], *NAMES[:60], "abacus"]
    assert "No agents yet" not in pages[0].text()
    assert names(admin.page("/agents/", q="bot-007")) == ["bot-007"]
    assert admin.pages.get("/agents/?cursor=nonsense").status_code == 404


def test_revoking_a_token_returns_to_its_row(admin, bots):
    url = next_url(admin.page(AGENTS, q="bot"))
    row = f"#agent-{bots[70].pk}"

    response = submit(admin, admin.page(url).css_first(f"{row} form[action*=revoke]"))

    assert response.url == url + row
    assert "None, so it can't call" in admin.page(url).css_first(row).text()


def test_a_new_token_is_shown_above_the_same_page(admin, bots):
    page = admin.page(next_url(admin.page(AGENTS)))

    response = submit(admin, page.css_first(f"#agent-{bots[70].pk} .actions form"))

    assert api_status(shown(response, "token")) == 200
    assert names(html(response)) == NAMES[50:100]


def test_a_new_agent_is_shown_with_its_token_whichever_page_it_belongs_on(admin, bots):
    response = admin.pages.post(AGENTS, {"name": "zebra"})

    assert names(html(response)) == ["zebra", *NAMES[:50]]
    assert shown(response, "token")[-4:] in html(response).css_first("tbody tr").text()


def test_any_agent_can_be_typed_as_a_supervisor_though_only_some_are_suggested(admin, bots):
    url = admin.page(AGENTS, q="bot-003").css_first("a[href*=supervisor]").attributes["href"]
    assert len(admin.page(url).css("datalist option")) == 100
    assert "Did you mean “bot-119”?" in admin.pages.post(url, {"supervisor_name": "Bot 119"}).text

    response = admin.pages.post(url, {"supervisor_name": " bot-119 "})

    assert response.url == f"{AGENTS}?q=bot-003#agent-{bots[3].pk}"
    assert admin.page(url).css_first("[name=supervisor_name]").attributes["value"] == "bot-119"


def test_the_released_form_still_sets_a_supervisor_by_id(admin, bots):
    def supervisor_after(value):
        status = admin.pages.post(f"{AGENTS}{bots[0].pk}/supervisor/", {"supervisor": value}).status_code
        return status, Agent.objects.get(pk=bots[0].pk).supervisor

    assert supervisor_after(bots[5].pk) == (302, bots[5])
    assert supervisor_after("9" * 30) == (422, bots[5])
    assert supervisor_after("") == (302, None)


def test_an_agents_row_shows_three_tokens_and_leads_to_the_rest(admin, agent):
    Token.objects.bulk_create(Token(agent=agent.record, digest=name, hint=name[-4:]) for name in NAMES)
    row = admin.page(AGENTS).css_first("tbody tr")
    url = row.css_first("a[href$='/tokens/']").attributes["href"]
    assert len(row.css("form[action*=revoke]")) == 3
    assert [len(page.css("tbody tr")) for page in all_pages(admin, url)] == [50, 50, 21]

    response = submit(admin, admin.page(url, q=agent.token[-4:]).css("tbody form")[-1])

    assert urlsplit(response.url).path == url
    assert api_status(agent.token) == 401


def test_a_persons_own_tokens_are_paginated(auditor):
    Token.objects.bulk_create(Token(user=auditor.record, digest=name, hint=name[-4:]) for name in NAMES)
    pages = all_pages(auditor, "/account/tokens/")

    assert [len(page.css("tbody tr")) for page in pages] == [50, 50, 21]
    assert submit(auditor, pages[1].css_first("tbody form")).url == next_url(pages[0])


def test_members_are_paginated_and_searched_with_their_role_in_this_queue(admin, queue, other_queue):
    people = User.objects.bulk_create(User(username=name) for name in NAMES)
    for each, role in ((other_queue, "admin"), (queue, "auditor")):
        Membership.objects.bulk_create(Membership(user=person, queue=each, role=role) for person in people)
    pages = all_pages(admin, MEMBERS)

    assert [name for page in pages for name in names(page)] == ["admin", *NAMES]
    assert [option.text() for option in admin.page(MEMBERS, q="119").css("#members [selected]")] == ["Auditor"]
    assert submit(admin, pages[1].css_first("#members form"), role="operator").url == next_url(pages[0])


def test_older_invitations_have_a_page_of_their_own(admin, queue):
    for name in NAMES[:60]:
        invitations.invite(queue, "auditor", name, admin.record)
    members = admin.page(MEMBERS)
    pages = all_pages(admin, members.css_first("a[href$='/invitations/']").attributes["href"])

    assert [len(page.css("#invitations tbody tr")) for page in (members, *pages)] == [50, 50, 10]
    assert submit(admin, pages[1].css_first("tbody form")).url == next_url(pages[0])

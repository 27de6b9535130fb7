from playwright.sync_api import expect

from tests.support.browsers import visit

NATURAL_WIDTH = """field => {
  const copy = document.body.appendChild(field.cloneNode());
  const width = copy.offsetWidth;
  copy.remove();
  return width;
}"""


def test_the_override_form_shows_whole_fields_and_its_errors_on_a_phone(make_page, server):
    page = make_page(viewport={"width": 375, "height": 667})
    visit(page, server, "/settings/default/schedules/new/", "admin")
    page.fill("[name=name]", "Nights")
    page.select_option("[name=form-0-person]", label="operator")
    page.get_by_role("button", name="Save the schedule").click()

    page.fill("[name=end]", "2001-01-01T09:00")
    page.get_by_role("button", name="Add the override").click()

    expect(page.locator("#id_end_error")).to_be_in_viewport(ratio=1)
    for width in (375, 1440):
        page.set_viewport_size({"width": width, "height": 667})
        field = page.locator("[name=start]")
        assert field.bounding_box()["width"] >= field.evaluate(NATURAL_WIDTH)

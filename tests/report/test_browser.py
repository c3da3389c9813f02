import shutil

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("name", ["health.html", "evaluation.html"])
def test_a_report_opens_alone_with_no_error_and_no_request(browser, trained, tmp_path, name):
    trained.report()
    alone = tmp_path / name
    shutil.copy(trained.store.fleet.reports / name, alone)
    tab, complaints, requests = browser.new_page(), [], []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(alone.as_uri(), wait_until="networkidle")
    chart = tab.get_by_role("img", name="intrinsic mode functions").last
    chart.scroll_into_view_if_needed()
    assert chart.bounding_box()["height"] > 200
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert complaints == []
    assert requests == [alone.as_uri()]

import socket

import pytest

from pumpflow.console.access import TOKEN_VARIABLE, Access
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import alerts

SECRET = Access("a long secret", ["plant.example"])


@pytest.mark.parametrize(
    ("host", "alone", "with_token"),
    [
        ("localhost:8040", 200, 200),
        ("[::1]:8040", 200, 200),
        ("192.0.2.7:8040", 400, 200),
        ("Plant.example", 400, 200),
        ("localhost.other.example", 400, 400),
        ("127.0.0.1.other.example:8040", 400, 400),
    ],
)
def test_foreign_host_names_are_refused(pumps, visit, host, alone, with_token):
    headers = {"host": host, "authorization": "Bearer a long secret"}
    assert [visit(pumps, access).get("/", headers=headers).status_code for access in (None, SECRET)] == [
        alone,
        with_token,
    ]


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"origin": "http://127.0.0.1:8040", "sec-fetch-site": "same-origin"}, True),
        ({}, True),
        ({"origin": "http://other.example"}, False),
        ({"origin": "http://127.0.0.1:3000"}, False),
        ({"origin": "null"}, False),
        ({"sec-fetch-site": "same-site"}, False),
    ],
)
def test_cross_site_writes_are_refused(pumps, visit, headers, allowed):
    client = visit(pumps)
    assert client.post("/update", headers=headers).status_code == (200 if allowed else 403)
    assert client.updated == ["pumps"] * allowed


def test_a_token_guards_everything_and_the_login_signs_the_entry(changed, visit):
    client = visit(changed, SECRET)
    for path in ("/", "/static/console.js", "/updating", "/nothing"):
        assert client.get(path).status_code == 401
    for wrong in ("Bearer a long", "Basic !", "Basic", "Bearer"):
        assert client.post("/update", headers={"authorization": wrong}).status_code == 401
    id = alerts.alerts(changed.store)[0].id
    answer = client.post(
        f"/alerts/{id}/acknowledge", data={"who": "someone else"}, auth=("夜勤", "a long secret")
    )
    assert alerts.find(changed.store.fleet.project, id)[1].entries[-1].who == "夜勤"
    assert "secret" not in answer.text + repr(SECRET)


def test_pages_allow_only_their_own_scripts_and_styles(pumps, visit):
    policy = visit(pumps).get("/").headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self'; style-src 'self'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--name", "plant.example")])
def test_it_serves_others_only_with_a_token(pumps, monkeypatch, option):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(PumpflowError, match=TOKEN_VARIABLE):
        pumps.invoke("serve", *option)


def test_a_port_that_is_taken_is_a_message(pumps):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(PumpflowError, match="choose another"),
    ):
        pumps.invoke("serve", "--port", taken.getsockname()[1])

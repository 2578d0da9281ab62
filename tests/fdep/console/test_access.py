"""Who gets in, and what they may do."""

import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import PasswordHasher
from starlette.requests import Request

from alarmbus.errors import FdepError
from alarmbus.redis.client import Store
from alarmbus.settings.console import ConsoleSettings
from alarmbus.settings.redis import RedisSettings
from fdep.console.access import throttle
from fdep.console.access.authentication import Authenticator
from fdep.console.access.passwords import hashed, matches
from fdep.console.access.session_store import MemorySessions
from fdep.console.access.sessions import Sessions
from fdep.console.refusal import Refusal
from tests.fdep.console.scenes import MemoryPlant, RedisPlant, console, model, warning
from tests.support.secure import make_certificates
from tests.support.system import FDEP
from tests.support.waiting import wait_until

PASSWORD = "correct horse ∪ staple"
HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)[1:].replace("$", ":")
"""It holds its own costs, which are the least, so that the tests sign in quickly."""
RELEASED_HASH = (
    "scrypt-15-8-3:42c6d99982b0378b5e69738e673786b1:"
    "54664641394f41916b97ab63e852bcd2bc1ef91d821267bc67edf4ac672201c6"
)
"""Of PASSWORD, as version 0.1 printed it."""
USERS = {role: {"password_hash": HASH, "role": role} for role in ("viewer", "operator", "engineer")}
PROXY = {"header": "X-User", "addresses": ["127.0.0.1"], "roles": {"shift-lead": "operator"}}
ACKNOWLEDGE = "/api/warnings/w1/acknowledge"


@pytest.fixture
def warned():
    plant = MemoryPlant()
    plant.publish(model())
    plant.tell(warning())
    return plant


def sign_in(client, name, password=PASSWORD):
    return client.post("/session", json={"name": name, "password": password})


@pytest.mark.parametrize("host", ["0.0.0.0", "0"])
def test_it_will_not_listen_beyond_loopback_without_authentication(warned, host):
    with pytest.raises(FdepError, match="without authentication"), console(warned, host=host):
        pass


def test_it_will_not_take_passwords_in_the_clear_from_the_network(warned):
    with (
        pytest.raises(FdepError, match="in the clear"),
        console(warned, host="0.0.0.0", users=USERS),
    ):
        pass


def test_a_request_that_goes_around_the_tls_proxy_is_never_asked_for_a_password():
    settings = ConsoleSettings(users=USERS, tls_proxies=["192.0.2.0/28"])
    authenticator = Authenticator(settings, Sessions(MemorySessions(), settings.session, lambda: None))

    def status(peer):
        headers = [(b"x-forwarded-for", b"192.0.2.1")]
        with pytest.raises(Refusal) as refused:
            authenticator.identify(Request({"type": "http", "client": (peer, 1), "headers": headers}))
        return refused.value.status

    assert (status("192.0.2.7"), status("127.0.0.1"), status("192.0.2.99")) == (401, 401, 403)


def test_a_hash_of_the_released_version_still_signs_in(warned):
    with console(warned, users={"wall": {"password_hash": RELEASED_HASH}}) as client:
        assert sign_in(client, "wall", "wrong").status_code == sign_in(client, "nobody").status_code == 401
        assert sign_in(client, "wall").is_success


def test_a_password_in_place_of_its_hash_is_refused_and_not_repeated(warned):
    with pytest.raises(FdepError, match="hash-password") as refused:
        console(warned, users={"operator": {"password_hash": PASSWORD}}).__enter__()
    assert PASSWORD not in str(refused.value)


def test_hash_password_salts_and_refuses_a_short_password():
    def run(text):
        return subprocess.run(
            [*FDEP, "hash-password"], input=text, capture_output=True, text=True, check=False
        )

    made = run(PASSWORD + "\n").stdout.strip()
    assert made != hashed(PASSWORD) and matches(PASSWORD, made) and not matches(PASSWORD + " ", made)
    assert "$" not in made
    assert "10 to 200" in run("short\n").stderr


def test_every_request_of_the_api_needs_its_role(warned):
    with console(warned, users=USERS) as client:
        paths = client.get("/openapi.json", auth=("viewer", PASSWORD)).json()["paths"]
        for path, operations in paths.items():
            for method in operations:
                url = path.replace("{id}", "w1" if "warnings" in path else "cooling")
                assert client.request(method, url).status_code == 401, path
                if method != "get":
                    answers = [client.request(method, url, auth=(role, PASSWORD), json={}) for role in USERS]
                    refused = [answer.status_code == 403 for answer in answers]
                    assert refused == [True, "groups" in path, False], path
        assert client.get("/openapi.json").status_code == 401
        for page in (
            "/",
            "/groups",
            "/groups/cooling",
            "/warnings/w1",
            "/history",
            "/shelved",
            "/audit",
            "/api",
        ):
            assert client.get(page).headers["location"].startswith("/sign-in?next=")
        assert "Tower" not in client.get("/nowhere").text
        assert client.get("/healthz").is_success


def test_a_session_outlives_the_console_but_not_signing_out_or_a_new_password(plant):
    with console(plant, users=USERS) as client:
        assert (
            sign_in(client, "operator", "wrong").status_code == sign_in(client, "nobody").status_code == 401
        )
        cookie = sign_in(client, "operator").headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    session = {"cookie": cookie.partition(";")[0]}
    with console(plant, users={"operator": {"password_hash": hashed("another password")}}) as client:
        assert client.get("/api/status", headers=session).status_code == 401
    with console(plant, users=USERS) as client:
        assert client.get("/api/status", headers=session).is_success
        client.delete("/session", headers=session).raise_for_status()
        assert client.get("/api/status", headers=session).status_code == 401


def test_a_session_lasts_while_it_is_used_and_ends_when_it_is_not(plant):
    with console(plant, users=USERS, session="2s") as client:
        unused = {"cookie": sign_in(client, "viewer").headers["set-cookie"].partition(";")[0]}
        client.cookies.clear()
        sign_in(client, "viewer")
        end_s = time.monotonic() + 3
        wait_until(lambda: client.json("/api/status") and time.monotonic() > end_s)
        assert client.get("/api/status", headers=unused).status_code == 401
        assert client.cookies["fdep_session"] in client.put("/session").headers["set-cookie"]


def test_a_signed_in_screen_is_told_of_a_redis_outage(private_redis):
    with console(RedisPlant(Store(RedisSettings(url=private_redis.url))), users=USERS) as client:
        sign_in(client, "viewer").raise_for_status()
        client.get("/").raise_for_status()
        with private_redis.stopped():
            wait_until(lambda: "redis" in client.problems())


def test_signing_out_during_an_outage_holds_and_reaches_the_other_consoles(private_redis):
    plant = RedisPlant(Store(RedisSettings(url=private_redis.url)))
    with console(plant, users=USERS) as client, console(plant, users=USERS) as other:
        session = {"cookie": sign_in(client, "viewer").headers["set-cookie"].partition(";")[0]}
        with private_redis.stopped():
            assert client.delete("/session").is_success and not client.cookies
            assert client.get("/api/status", headers=session).status_code == 401
            assert other.get("/api/status", headers=session).status_code == 503
        wait_until(lambda: other.get("/api/status", headers=session).status_code == 401)


def test_a_full_redis_is_blamed_and_not_the_monitor(private_redis):
    plant = RedisPlant(Store(RedisSettings(url=private_redis.url)))
    plant.publish(model())
    with console(plant) as client:
        assert set(client.problems()) == {"monitor"}
        with private_redis.full():
            wait_until(lambda: set(client.problems()) == {"redis"})
            assert "is full: raise its maxmemory" in client.problems()["redis"]["detail"]


def test_guessing_is_cut_short_without_locking_others_out(warned):
    with console(warned, users=USERS) as client:
        codes = [client.get("/api/status", auth=("operator", f"guess {n}")).status_code for n in range(11)]
        assert codes == [401] * 10 + [429]
        assert int(sign_in(client, "operator").headers["retry-after"]) <= 300
        assert sign_in(client, "viewer").is_success


def test_a_burst_of_guesses_is_not_all_checked(warned):
    users = {"viewer": {"password_hash": hashed(PASSWORD)}}
    with console(warned, users=users) as client, ThreadPoolExecutor(30) as pool:
        codes = list(pool.map(lambda number: sign_in(client, f"name {number}").status_code, range(30)))
        assert set(codes) == {401, 429}
        assert sign_in(client, "viewer").is_success


def test_the_limit_on_one_address_lifts_with_time():
    limit = throttle.Throttle()
    for number in range(throttle.PER_ADDRESS):
        limit.admit(throttle.Attempt(0, "desk", f"name {number}"))
    with pytest.raises(Refusal, match="in 1 s"):
        limit.admit(throttle.Attempt(299, "desk", "another"))
    limit.admit(throttle.Attempt(299, "other desk", "another"))
    limit.admit(throttle.Attempt(300, "desk", "another"))


def test_a_trusted_proxy_names_the_user(warned):
    with console(warned, proxy=PROXY) as client:
        assert client.get("/").status_code == 403
        assert client.get("/", headers=[("X-User", "shift-lead"), ("X-User", "guest")]).status_code == 403
        assert client.get("/", headers={"X-User": "guest"}).is_success
        assert client.post(ACKNOWLEDGE, json={}, headers={"X-User": "guest"}).status_code == 403
        assert (
            client.post(ACKNOWLEDGE, json={}, headers={"X-User": "shift-lead"}).json()["user"] == "shift-lead"
        )


def test_the_proxys_header_counts_for_nothing_from_another_address(warned):
    with console(warned, proxy=PROXY | {"addresses": ["127.0.0.2"]}) as client:
        assert (
            client.get("/", headers={"X-User": "shift-lead", "X-Forwarded-For": "127.0.0.2"}).status_code
            == 403
        )


def test_an_open_console_refuses_what_a_proxy_forwards(warned):
    with console(warned) as client:
        assert client.get("/", headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 403


def test_foreign_hosts_are_refused(warned):
    with console(warned, allowed_hosts=["Console.example"]) as client:
        for host, status in [
            ("localhost:1", 200),
            ("[::1]:1", 200),
            ("console.example", 200),
            ("other.example", 400),
            ("localhost.other.example", 400),
            ("localhost:1@other.example", 400),
        ]:
            assert client.get("/api/warnings", headers={"Host": host}).status_code == status, host


def test_requests_from_other_sites_cannot_act(warned):
    with console(warned) as client:
        for headers in (
            {"Origin": "http://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert client.post(ACKNOWLEDGE, json={}, headers=headers).status_code == 403, headers
        assert (
            client.post(ACKNOWLEDGE, content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
        )
        assert client.post(ACKNOWLEDGE, content=iter([b"{}"])).status_code == 411
        assert client.post(ACKNOWLEDGE).status_code == 422
        assert client.json("/api/audit")["entries"] == []
        assert client.post(
            ACKNOWLEDGE, json={}, headers={"Origin": str(client.base_url).rstrip("/")}
        ).is_success
        assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


def test_over_tls_the_cookie_is_secure(warned, tmp_path):
    make_certificates(tmp_path)
    trusting = ssl.create_default_context(cafile=tmp_path / "ca.crt")
    files = {"cert_file": tmp_path / "server.crt", "key_file": tmp_path / "server.key"}
    with console(warned, verify=trusting, users=USERS, **files) as client:
        assert "Secure" in sign_in(client, "viewer").headers["set-cookie"]
        assert client.open_ids() == ["w1"]
    with pytest.raises(FdepError, match="key_file"):
        console(warned, **files | {"key_file": tmp_path / "stranger.key"}).__enter__()

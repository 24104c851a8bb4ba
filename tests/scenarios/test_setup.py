import re
from contextlib import ExitStack, contextmanager

import pytest
import requests
from running_bot import API_TOKEN, status_comment, wait_until
from terminal import background_command, without_app
from web_client import WebClient, page_text
from werkzeug import Request, Response
from werkzeug.utils import redirect

from zerowright.cli.server import first_start
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.errors import ConfigError
from zerowright.demo import shop
from zerowright.demo.model import approve, blocked
from zerowright.demo.server import serving
from zerowright.engine.actions import installations
from zerowright.engine.queue.jobs import InlineQueue
from zerowright.github import hosts
from zerowright.github.manifest import manifest
from zerowright.ledger import tables
from zerowright.web.setup import checklist

LINK = r"http\S+/setup\?token=\S+\n"


def tunnel_to(site):
    """Serves a second address that leads to `site`."""

    @Request.application
    def forward(request):
        reply = requests.request(
            request.method, site + request.path, data=request.data, headers=request.headers
        )
        return Response(reply.content, reply.status_code)

    return serving(forward)


@pytest.mark.slow
def test_setup_creates_the_app_and_a_run_links_to_a_changed_address_without_a_restart(
    fakes, github, repo, model, tmp_path
):
    model.script(worker=[shop.correct], reviewer=[approve])
    command = background_command(tmp_path / "output", without_app(fakes.environ), "serve", "--port", "0")
    with command as printed, ExitStack() as tunnels:
        link = printed(LINK).strip()
        site = link.partition("/setup")[0]
        owner = WebClient(site)
        asked = owner.submit(
            owner.get(link), "/setup", public_url=site, github=github.url, organization="example"
        )
        install = owner.submit(asked, "/organizations/example/settings/apps/new")
        printed("listening")
        assert "Finish setting up" in page_text(owner.post(install.url))
        wait_until(lambda: repo.labels == ["zero"])

        moved, form = tunnels.enter_context(tunnel_to(site)), owner.get("/setup/address")
        assert "Another server answers" in page_text(owner.submit(form, "/address", public_url=github.url))
        assert github.webhook_url == f"{site}/webhook"
        assert f"Callback URL {moved}" in page_text(owner.submit(form, "/address", public_url=moved))
        assert github.webhook_url == f"{moved}/webhook"

        issue = repo.open_issue(shop.TITLE).label("zero")
        wait_until(lambda: fakes.slack.messages and "Ready to merge" in status_comment(issue))
        page = repo.only_pull().check().details_url
        assert page.startswith(f"{moved}/runs/")
        assert f"[Details and log]({page})" in status_comment(issue)
        assert "The grade is proven" in page_text(owner.get(page.removeprefix(moved)))
        assert "created a second one" in page_text(owner.get("/setup/created?code=1"))
        assert "/login" in WebClient(site).get(link).url

    assert (fakes.home / "app.env").stat().st_mode & 0o777 == 0o600
    assert github.manifest.items() >= manifest().model_dump(exclude={"name"}).items()
    output = (tmp_path / "output").read_text()
    assert not any(
        secret in output for secret in (github.client_secret, github.webhook_secret, "PRIVATE KEY")
    )


@pytest.fixture
def start(fakes, monkeypatch, capsys):
    """Starts a server that has no App yet, in this process, and gives its address and its setup link."""
    monkeypatch.setenv("ZERO_HOME", str(fakes.home))
    monkeypatch.setenv("ZERO_DATABASE_URL", fakes.database_url)

    @contextmanager
    def start():
        settings = Settings.load()
        services = wire(settings, {}, lambda _ledger: InlineQueue())
        try:
            app = first_start.setup_app(settings, services, "http://0.0.0.0:3000", "Set `A_KEY`.")
            printed = re.search(LINK, capsys.readouterr().err)[0].strip()
            with serving(app) as url:
                yield url, url + printed[printed.index("/setup") :]
        finally:
            services.ledger.engine.dispose()

    return start


@pytest.fixture
def server(start):
    with start() as addresses:
        yield addresses


def test_a_personal_app_is_saved_to_app_env_with_its_creator_as_the_only_owner(
    server, github, fakes, monkeypatch
):
    (site, link), owner = server, WebClient(server[0])
    first = owner.get(link)
    assert "runs will fail until this is fixed: Set A_KEY" in page_text(first)
    asked = owner.submit(first, "/setup", public_url=f" {site.upper()}/ ", github=github.url)
    with tunnel_to(site) as other:
        assert other in page_text(owner.submit(first, "/setup", public_url=other, github=github.url))
    assert owner.submit(asked, f"{github.url}/settings/apps/new").url.endswith("/installations/new")

    stored = Settings.load()
    assert stored.read_private_key().replace("\\n", "\n").strip() == github.private_key.strip()
    assert (stored.allowed_owners, stored.github_api_url) == ({"maintainer"}, github.api_url)
    assert (stored.public_url, github.webhook_url) == (site, f"{site}/webhook")
    assert not (fakes.home / "setup.key").exists()
    assert [owner.get(page).status_code for page in (link, "/setup/created?code=1")] == [404, 404]

    clean = stored.app_path.read_text()
    stored.app_path.write_text(
        f"\ufeff# Ours\n\n{clean.strip()}".replace("ZERO_PUBLIC_URL", "export zero_public_url"),
        newline="\r\n",
    )
    assert Settings.load() == stored
    stored.store_public_url(other)
    assert (stored.current_public_url(), Settings.load()) == (
        other,
        stored.model_copy(update={"public_url": other}),
    )
    assert ("# Ours" in (text := stored.app_path.read_text()), site in text) == (True, False)

    (fakes.home / "new.pem").write_text("a newer key")
    monkeypatch.setenv("HOME", str(fakes.home))
    monkeypatch.setenv("ZERO_PRIVATE_KEY_PATH", "~/new.pem")
    rotated = Settings.load()
    assert (rotated.read_private_key(), rotated.private_key_path) == ("a newer key", fakes.home / "new.pem")


@pytest.mark.slow
def test_a_worker_waits_until_setup_has_stored_the_app(fakes, github, tmp_path):
    with background_command(tmp_path / "output", without_app(fakes.environ), "worker") as printed:
        printed("waiting for setup")
        app = {"app_id": str(github.app_id), "private_key": github.private_key, "webhook_secret": "secret"}
        Settings(home=fakes.home).store_app(app | {"github_api_url": github.api_url})
        printed("worker ready")


def test_nobody_without_the_link_creates_an_app(server, github, fakes):
    site, link = server
    owner, stranger = WebClient(site), WebClient(site)
    form = {"public_url": site, "github": github.url}
    asked = owner.submit(owner.get(link), "/setup", **form)
    state = re.search(r"state=([\w.-]+)", asked.text)[1]
    github.one_time_codes["planted"] = github.browser_user

    refused = [
        stranger.get("/setup"),
        stranger.get("/setup?token=é"),
        stranger.get(asked.url),
        stranger.post("/setup", data=form),
        stranger.get(f"/setup/created?code=planted&state={state}"),
        owner.get("/setup/created?code=planted&state=guessed"),
        owner.post("/setup", data=form),
    ]
    assert [reply.status_code for reply in refused] == [403] * 7
    assert (stranger.post("/webhook").status_code, stranger.get("/healthz").status_code) == (503, 200)
    assert "Delete the App on GitHub" in page_text(owner.get(f"/setup/created?code=stale&state={state}"))
    assert not (fakes.home / "app.env").exists()


def test_an_app_that_github_has_created_is_stored_after_a_restart_a_lost_cookie_and_an_outage(start, github):
    with start() as (site, link):
        owner = WebClient(site)
        asked = owner.submit(owner.get(link), "/setup", public_url=site, github=github.url)
    with start() as (site, link):
        github.one_time_codes["fresh"] = github.browser_user
        back = "/setup/created?code=fresh&state=" + re.search(r"state=([\w.-]+)", asked.text)[1]
        elsewhere = WebClient(site)
        assert "Then reload this page" in page_text(elsewhere.get(back))
        elsewhere.get(link)
        github.fail_next("POST", "/conversions", 502)
        assert "Try again, within the hour" in page_text(elsewhere.get(back))
        assert elsewhere.get(back).url.endswith("/installations/new")
    assert Settings.load().public_url == owner.site


def test_the_environment_is_shown_as_fixed_and_a_token_that_is_a_word_changes_no_address(
    start, github, closed_url, monkeypatch
):
    monkeypatch.setenv("ZERO_PUBLIC_URL", closed_url)
    monkeypatch.setenv("ZERO_GITHUB_API_URL", github.api_url)
    for name, word in (("ZERO_API_TOKEN", "callback"), ("ZERO_METRICS_TOKEN", "settings")):
        monkeypatch.setenv(name, word)
    with start() as (site, link):
        owner = WebClient(site)
        first = owner.get(link)
        assert first.text.count("readonly") == 2
        assert "It comes from ZERO_PUBLIC_URL" in page_text(first)
        refused = owner.submit(first, "/setup", public_url=site, github=site)
        assert "Nothing answers there" in page_text(refused)
        owner.submit(owner.submit(refused, "/setup", anyway=closed_url), "/new")
    assert github.manifest["callback_urls"] == [f"{closed_url}/login/callback"]
    assert not Settings.load().can_store_public_url


def test_the_form_names_what_is_wrong_and_keeps_what_was_typed(server, github, closed_url):
    (site, link), owner = server, WebClient(server[0])
    with (
        serving(Response("Bad gateway", 502)) as proxy,
        serving(redirect(f"{site}/setup/identity")) as moved,
        serving(Response("Welcome")) as stranger,
    ):
        for typed, fix in [
            ({"public_url": f"{site}/webhook"}, "an address with no path"),
            ({"public_url": f"{site}'\nZERO_X='"}, "an address with no path"),
            ({"public_url": "http://127.0.0.1:99999", "anyway": "http://127.0.0.1:99999"}, "from 1 to 65535"),
            ({"public_url": closed_url, "anyway": proxy}, "Nothing answers there"),
            ({"public_url": site.replace("http:", "https:")}, "does not speak HTTPS"),
            ({"public_url": proxy}, "A proxy or tunnel answers there with 502"),
            ({"public_url": moved}, f"It redirects to {site},"),
            ({"public_url": stranger}, "Another server answers there, with 200"),
            ({"organization": "Our <b>Company</b>"}, "as it stands in the organisation's address"),
        ]:
            page = owner.submit(
                owner.get(link), "/setup", **{"public_url": site, "github": github.url} | typed
            )
            assert (page.status_code, fix in page_text(page), "<b>" in page.text) == (400, True, False), typed
            assert f'value="{github.url}"' in page.text


def test_the_checklist_names_what_fails_and_keeps_the_details_for_the_operator(receiver, github, monkeypatch):
    monkeypatch.setattr(checklist, "CACHE_SECONDS", 1e-6)
    monkeypatch.setenv("ZERO_OWNERS", "another")
    receiver.restart(worker=False, connections={}, sandbox={"kind": "none"})
    viewer, operator = WebClient(receiver.url), WebClient(receiver.url)
    viewer.get("/login/github")
    operator.submit(operator.get("/login"), "/login", token=API_TOKEN)

    for words in ("that ZERO_OWNERS does not list", "Model key present failed", "The sandbox is turned off"):
        assert words in page_text(viewer.get("/setup"))
    assert ["ANTHROPIC_API_KEY" in each.get("/setup").text for each in (viewer, operator)] == [False, True]
    assert viewer.get("/setup/address").status_code == 403
    token = re.search(r'name="csrf" value="(\w+)"', viewer.get("/setup").text)[1]
    assert (
        viewer.post("/setup/address/change", data={"csrf": token, "public_url": receiver.url}).status_code
        == 403
    )
    assert "It comes from ZERO_PUBLIC_URL" in page_text(operator.get("/setup/address"))

    github.suspend()
    assert "The App is suspended" in page_text(viewer.get("/setup"))
    for status, words in ((502, "GitHub is not answering"), (404, "GitHub refuses the App's key")):
        github.fail_next("GET", "^/app$", status)
        assert words in page_text(viewer.get("/setup"))


def test_setup_never_overwrites_an_app_env_that_lacks_an_app(start, fakes):
    (fakes.home / "app.env").write_text("ZERO_OWNERS=example\n")
    with pytest.raises(ConfigError, match="Restore it, or delete it"), start():
        pass
    assert (fakes.home / "app.env").read_text() == "ZERO_OWNERS=example\n"


@pytest.mark.parametrize(
    ("site", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://example.ghe.com", "https://api.example.ghe.com"),
        ("https://git.example.com:8443", "https://git.example.com:8443/api/v3"),
        ("https://api.example.com", "https://api.example.com/api/v3"),
    ],
)
def test_site_and_api_addresses_convert_both_ways_for_each_kind_of_github(site, api):
    assert (hosts.api_url(site), hosts.site_url(api), hosts.site_url(f"{api}/")) == (api, site, site)


def test_each_repository_gets_the_label_once(github, repo, bot, monkeypatch):
    monkeypatch.setattr(installations, "LABELS_AT_ONCE", 1)
    monkeypatch.setattr(installations, "LABEL_SECONDS", 0.2)
    spelled = github.create_repository("spelled", shop.FILES)
    spelled.labels.append("Zero")
    github.install()
    bot.wait_until_idle()
    added = github.create_repository("added", shop.FILES)
    github.change_access(added, "added")
    bot.wait_until_idle()

    assert (repo.labels, spelled.labels, added.labels) == (["zero"], ["Zero"], ["zero"])
    assert len(github.writes) == 2


@pytest.mark.slow
def test_an_owner_who_is_not_in_zero_owners_can_neither_start_nor_resume_a_run(
    github, repo, model, bot, monkeypatch
):
    monkeypatch.setenv("ZERO_OWNERS", "@Example, other")
    bot.restart()
    model.script(worker=[blocked("Which discount?")])
    foreign = github.create_repository("foreign", shop.FILES)
    foreign.transfer("elsewhere")
    foreign.open_issue(shop.TITLE).label("zero")
    assert bot.rows(tables.deliveries) == []
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()

    monkeypatch.setenv("ZERO_OWNERS", "other")
    bot.restart()
    bot.api(f"runs/{bot.run.id}/resume", hint="The bulk one.")
    bot.wait_until_idle()
    assert (bot.run.state, len(model.conversations)) == ("failed", 1)
    assert "Add it to ZERO_OWNERS" in bot.run.notice.detail

import re

import pytest
from running_bot import status_of, wait_until
from visitors import Visitor, running, without_app, words

from zerowright.cli.server import first_start
from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError
from zerowright.core.redaction.redactor import Redactor
from zerowright.demo import shop
from zerowright.demo.model import approve, blocked
from zerowright.demo.server import serving
from zerowright.engine.actions import installations
from zerowright.github import hosts
from zerowright.github.manifest import manifest
from zerowright.ledger import tables

LINK = r"http\S+/setup\?token=\S+\n"


def test_from_no_app_to_a_verified_pull_request_without_a_restart(stage, github, repo, model, tmp_path):
    model.script(worker=[shop.correct], reviewer=[approve])
    with running(tmp_path / "output", without_app(stage.environ), "serve", "--port", "0") as printed:
        link = printed(LINK).strip()
        site = link.partition("/setup")[0]
        owner = Visitor(site)
        asked = owner.submit(
            owner.get(link), "/setup", public_url=site, github=github.url, organization="example"
        )
        install = owner.submit(asked, "/organizations/example/settings/apps/new")
        printed("listening")
        assert owner.post(install.url).url == f"{site}/login?next=/runs"
        wait_until(lambda: repo.labels == ["zero"])

        issue = repo.open_issue(shop.TITLE).label("zero")
        wait_until(lambda: stage.slack.messages and "Verified" in status_of(issue))
        page = repo.only_pull().check().details_url
        assert f"[Details and log]({page})" in status_of(issue)
        owner.get("/login/github")
        assert "Evidence proven" in words(owner.get(page))
        assert owner.get(link).status_code == 404

    assert (stage.home / "app.env").stat().st_mode & 0o777 == 0o600
    assert github.manifest.items() >= manifest().model_dump(exclude={"name"}).items()
    said = (tmp_path / "output").read_text()
    assert not any(secret in said for secret in (github.client_secret, github.webhook_secret, "PRIVATE KEY"))


@pytest.fixture
def link(stage, monkeypatch, capsys):
    """Of a server that has no App, in this process."""
    monkeypatch.setenv("ZERO_HOME", str(stage.home))
    app = first_start.invite(Settings.load(), Redactor(), "http://0.0.0.0:3000", "Set `A_KEY`.")
    printed = re.search(LINK, capsys.readouterr().err)[0].strip()
    with serving(app) as url:
        yield printed.replace("http://127.0.0.1:3000", url)


def test_a_personal_app_is_stored_whole_and_serves_its_owner_alone(link, github, stage, monkeypatch):
    owner = Visitor(link)
    first = owner.get(link)
    assert "runs will fail until this is fixed: Set A_KEY" in words(first)
    asked = owner.submit(first, "/setup", public_url=" Zero.Example.com/ ", github=github.url)
    assert owner.submit(asked, f"{github.url}/settings/apps/new").url.endswith("/installations/new")

    stored = Settings.load()
    assert stored.read_private_key().replace("\\n", "\n").strip() == github.private_key.strip()
    assert (stored.allowed_owners, stored.github_api_url) == ({"maintainer"}, github.api_url)
    assert (stored.public_url, github.webhook_url) == (
        "https://zero.example.com",
        f"{stored.public_url}/webhook",
    )
    assert [owner.get(page).status_code for page in (link, "/setup/created?code=1")] == [404, 404]

    clean = stored.app_path.read_text()
    stored.app_path.write_text(
        f"\ufeff# Ours\n\n{clean}".replace("ZERO_OWNERS", "zero_owners"), newline="\r\n"
    )
    assert Settings.load() == stored

    (stage.home / "new.pem").write_text("a newer key")
    monkeypatch.setenv("HOME", str(stage.home))
    monkeypatch.setenv("ZERO_PRIVATE_KEY_PATH", "~/new.pem")
    rotated = Settings.load()
    assert (rotated.read_private_key(), rotated.private_key_path) == ("a newer key", stage.home / "new.pem")


def test_nobody_without_the_link_creates_an_app(link, github, stage):
    owner, stranger = Visitor(link), Visitor(link)
    wish = {"public_url": "https://zero.example.com", "github": github.url}
    asked = owner.submit(owner.get(link), "/setup", **wish)
    state = re.search(r"state=(\w+)", asked.text)[1]
    github.one_time_codes["planted"] = github.browser_user

    refused = [
        stranger.get("/setup"),
        stranger.get("/setup?token=é"),
        stranger.post("/setup", data=wish),
        stranger.get(f"/setup/created?code=planted&state={state}"),
        owner.get("/setup/created?code=planted&state=guessed"),
        owner.post("/setup", data=wish),
    ]
    assert [reply.status_code for reply in refused] == [403] * 6
    assert (stranger.post("/webhook").status_code, stranger.get("/healthz").status_code) == (503, 200)
    assert "Delete the App on GitHub" in words(owner.get(f"/setup/created?code=stale&state={state}"))
    assert not (stage.home / "app.env").exists()


def test_the_form_names_what_is_wrong_and_keeps_what_was_typed(link):
    owner = Visitor(link)
    for typed, fix in [
        ({"public_url": ""}, "an address with no path"),
        ({"public_url": "https://zero.example.com/webhook"}, "an address with no path"),
        ({"public_url": "http://localhost:3000"}, "GitHub cannot reach"),
        ({"public_url": "192.168.1.5"}, "GitHub cannot reach"),
        ({"public_url": "a.example'\nZERO_X='"}, "an address with no path"),
        ({"organization": "Our <b>Company</b>"}, "as it stands in the organisation's address"),
    ]:
        wish = {"public_url": "https://zero.example.com", "github": "github.com"} | typed
        page = owner.submit(owner.get(link), "/setup", **wish)
        assert (page.status_code, fix in words(page), "<b>" in page.text) == (400, True, False)
        assert 'value="https://github.com"' in page.text


def test_a_stored_file_that_holds_no_app_is_never_replaced(stage, monkeypatch):
    monkeypatch.setenv("ZERO_HOME", str(stage.home))
    (stage.home / "app.env").write_text("ZERO_OWNERS=example\n")
    with pytest.raises(ConfigError, match="Restore it, or delete it"):
        first_start.invite(Settings.load(), Redactor(), "http://127.0.0.1:3000", "")


@pytest.mark.parametrize(
    ("site", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://example.ghe.com", "https://api.example.ghe.com"),
        ("https://git.example.com:8443", "https://git.example.com:8443/api/v3"),
        ("https://api.example.com", "https://api.example.com/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_two_addresses(site, api):
    assert (hosts.api_url(site), hosts.site_url(api), hosts.site_url(f"{api}/")) == (api, site, site)


def test_each_repository_gets_the_label_once(github, repo, bot, monkeypatch):
    monkeypatch.setattr(installations, "LABELS_AT_ONCE", 1)
    monkeypatch.setattr(installations, "LABEL_SECONDS", 0.2)
    spelled = github.create_repository("spelled", shop.FILES)
    spelled.labels.append("Zero")
    github.install()
    bot.settle()
    added = github.create_repository("added", shop.FILES)
    github.change_access(added, "added")
    bot.settle()

    assert (repo.labels, spelled.labels, added.labels) == (["zero"], ["Zero"], ["zero"])
    assert len(github.writes) == 2


def test_an_owner_who_is_not_on_the_list_spends_nothing(github, repo, model, bot, monkeypatch):
    monkeypatch.setenv("ZERO_OWNERS", "@Example, other")
    bot.restart()
    model.script(worker=[blocked("Which discount?")])
    foreign = github.create_repository("foreign", shop.FILES)
    foreign.transfer("elsewhere")
    foreign.open_issue(shop.TITLE).label("zero")
    assert bot.rows(tables.deliveries) == []
    repo.open_issue(shop.TITLE).label("zero")
    bot.settle()

    monkeypatch.setenv("ZERO_OWNERS", "other")
    bot.restart()
    bot.api(f"runs/{bot.run.id}/resume", hint="The bulk one.")
    bot.settle()
    assert (bot.run.state, len(model.conversations)) == ("failed", 1)
    assert "Add it to ZERO_OWNERS" in bot.run.notice.detail

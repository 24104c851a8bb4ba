import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from trackers import EMAIL, PAGE, TITLE, TOKEN, FakeTrackers, basic

from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.demo.server import proxy_page, serving
from zerowright.sources import jira
from zerowright.sources.address import parse, parse_remote
from zerowright.sources.azure import AzureTracker
from zerowright.sources.client import MAX_PAGES
from zerowright.sources.credentials import secrets
from zerowright.sources.github import GitHubTracker
from zerowright.sources.gitlab import GitLabTracker
from zerowright.sources.references import fetch_issue, github_repository

PLAIN = "Fix `unit_price`."
RICH = "## Seen\n\n- a **wrong** unit_price\n\n```\na < b\n```"
LINKS = {
    "GH_TOKEN": "{url}/acme/shop/issues/7#issuecomment-1",
    "GITLAB_TOKEN": "{url}/acme/web/shop/-/issues/7",
    "JIRA_API_TOKEN": "{url}/jira/browse/SHOP-7",
    "AZURE_DEVOPS_EXT_PAT": "{url}/acme/Web%20Shop/_workitems/edit/7/",
    "LINEAR_API_KEY": "https://linear.app/acme/issue/SHOP-7/totals",
}
BODIES = {
    "JIRA_API_TOKEN": RICH,
    "AZURE_DEVOPS_EXT_PAT": f"{RICH}\n\n## Acceptance criteria\n\nReturns `List<Price>`",
}
each_tracker = pytest.mark.parametrize("variable", LINKS)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A wrong default fails the test before it reaches a live tracker."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **options):
        assert host == "127.0.0.1"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr("zerowright.workspace.retries.WAITS", (0, 0))


@contextmanager
def serving_trackers():
    trackers = FakeTrackers()
    with serving(trackers.app) as trackers.url:
        yield trackers


@pytest.fixture
def trackers():
    with serving_trackers() as trackers:
        yield trackers


@pytest.fixture
def other_site():
    with serving_trackers() as trackers:
        trackers.public = True
        yield trackers


def fetch(trackers, text, remote=None, **changes):
    environ = {
        **dict.fromkeys(LINKS, TOKEN),
        "ZERO_GITHUB_API_URL": f"{trackers.url}/api/v3",
        "GITLAB_HOST": trackers.url,
        "JIRA_BASE_URL": f"{trackers.url}/jira/",
        "JIRA_EMAIL": EMAIL,
        "AZURE_DEVOPS_URL": f"{trackers.url}/acme",
        "LINEAR_API_URL": f"{trackers.url}/graphql",
        **changes,
    }
    remote = remote and remote.format(url=trackers.url)
    return fetch_issue(text.format(url=trackers.url), remote, environ, lambda: environ["GH_TOKEN"])


def unused_token():
    raise AssertionError("The token was not needed.")


@each_tracker
def test_an_issue_becomes_a_task_with_its_visible_comments_in_order(trackers, variable):
    task = fetch(trackers, LINKS[variable]).task
    assert (task.title, task.body) == (TITLE, BODIES.get(variable, PLAIN))
    assert [(each.source, each.text, each.trusted) for each in task.context] == [
        ("Comment by reporter", text, False) for text in trackers.comments
    ]


@pytest.mark.parametrize("version", [7.0, 6.0])
def test_an_azure_devops_server_with_an_older_api_gives_the_same_task(trackers, version):
    expected = fetch(trackers, LINKS["AZURE_DEVOPS_EXT_PAT"])
    trackers.azure_version = version
    assert fetch(trackers, LINKS["AZURE_DEVOPS_EXT_PAT"]) == expected


def test_a_scoped_jira_token_goes_to_the_gateway_only_for_the_configured_cloud_site(trackers, monkeypatch):
    link = LINKS["JIRA_API_TOKEN"]
    expected = fetch(trackers, link)
    trackers.is_jira_token_scoped = True
    with serving_trackers() as gateway:
        monkeypatch.setattr(jira, "GATEWAY", parse(gateway.url), raising=False)
        with pytest.raises(ConfigError, match=f"{trackers.url} answered 404"):
            fetch(trackers, link)
        trackers.is_jira_cloud = True
        for changes in ({"JIRA_BASE_URL": "https://127.0.0.1:1"}, {"JIRA_API_TOKEN": ""}):
            with pytest.raises(ConfigError, match=f"{trackers.url} answered 404"):
                fetch(trackers, link, **changes)
        assert gateway.authorizations == []

        assert fetch(trackers, link) == expected
        with pytest.raises(ConfigError, match=r"answered 401.*JIRA_API_TOKEN.*read:jira-work"):
            fetch(trackers, link, JIRA_API_TOKEN="expired")


@each_tracker
def test_paging_is_bounded(trackers, variable):
    trackers.comments = [f"comment {index}" for index in range(MAX_PAGES * PAGE + 1)]
    assert len(fetch(trackers, LINKS[variable]).task.context) == MAX_PAGES * PAGE


@each_tracker
@pytest.mark.parametrize("token", ["", "expired-value", "expired-value\nmore", "expired-value…"])
def test_a_missing_or_bad_credential_is_named_and_never_shown(trackers, variable, token):
    with pytest.raises(ConfigError, match=variable) as error:
        fetch(trackers, LINKS[variable], **{variable: token})
    assert "expired-value" not in str(error.value)


@each_tracker
def test_a_missing_issue_names_the_credential(trackers, variable):
    with pytest.raises(ConfigError, match=f"(does not exist|not found).*{variable}"):
        fetch(trackers, LINKS[variable].replace("7", "8"))


@each_tracker
def test_a_redirect_is_not_followed(trackers, other_site, variable):
    trackers.answer = "", 307, {"Location": other_site.url}
    with pytest.raises(ConfigError, match="redirect"):
        fetch(trackers, LINKS[variable])
    assert not other_site.authorizations


@pytest.mark.parametrize("variable", ["GH_TOKEN", "GITLAB_TOKEN", "AZURE_DEVOPS_EXT_PAT"])
def test_a_paging_link_cannot_lead_elsewhere(trackers, other_site, variable):
    trackers.next_link = other_site.url
    assert len(fetch(trackers, LINKS[variable]).task.context) == 3
    assert not other_site.authorizations


@pytest.mark.parametrize(
    ("variable", "setting"),
    [
        ("GITLAB_TOKEN", "GITLAB_HOST"),
        ("JIRA_API_TOKEN", "JIRA_BASE_URL"),
        ("AZURE_DEVOPS_EXT_PAT", "AZURE_DEVOPS_URL"),
    ],
)
def test_another_origin_gets_no_credential(trackers, other_site, variable, setting, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text(f"default login maintainer password {TOKEN}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    link = LINKS[variable].format(url=other_site.url)
    assert fetch(trackers, link).task.title == TITLE
    other_site.public = False
    with pytest.raises(ConfigError, match=setting):
        fetch(trackers, link)
    with pytest.raises(ConfigError, match=setting):
        fetch(trackers, link, **{setting: other_site.url.replace("http", "https")})
    assert set(other_site.authorizations) == {None}


@pytest.mark.parametrize(
    ("text", "remote", "changes", "closes"),
    [
        ("7", "{url}/acme/shop.git", {}, ("acme/shop", 7)),
        (" #7\r\n", "git@127.0.0.1:acme/shop.git", {}, ("acme/shop", 7)),
        ("ACME/Shop#7", "ssh://git@127.0.0.1:2222/acme/shop", {}, ("acme/shop", 7)),
        ("acme/other#7", "{url}/acme/shop.git", {}, None),
        ("acme/shop#7", "git@git.example.com:acme/shop.git", {}, None),
        ("7", "git@127.0.0.1:acme/web/shop.git", {}, None),
        ("{url}/acme/web/shop/-/work_items/7", "{url}/acme/shop.git", {}, None),
        ("7", "{url}/acme/Web%20Shop/_git/shop", {}, None),
        ("shop-7", None, {"LINEAR_API_KEY": ""}, None),
        ("SHOP-7", None, {"LINEAR_API_KEY": "", "JIRA_EMAIL": ""}, None),
        ("SHOP-7", None, {"JIRA_BASE_URL": ""}, None),
        ("{url}/jira/secure/RapidBoard.jspa?rapidView=1&selectedIssue=SHOP-7", None, {}, None),
    ],
)
def test_only_a_github_issue_of_this_repository_can_be_closed(trackers, text, remote, changes, closes):
    found = fetch(trackers, text, remote, **changes)
    assert (found.task.title, found.closes) == (TITLE, closes)


@pytest.mark.parametrize(
    ("text", "remote", "message"),
    [
        ("SHOP-7", None, "both are configured. Give its URL"),
        ("7", "/srv/shop.git", "No git remote"),
        ("7", "git@git.example.com:acme/shop.git", "git.example.com, which is no known tracker"),
        ("acme/shop#9", None, "is a pull request"),
        ("https://linear.app/other/issue/SHOP-7", None, "another workspace"),
        ("{url}/groups/acme/-/work_items/7", None, "belongs to a group"),
    ],
)
def test_a_reference_that_cannot_be_used_says_why(trackers, text, remote, message):
    with pytest.raises(ConfigError, match=message):
        fetch(trackers, text, remote)


@each_tracker
@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (("", 503), RetryLater, "503"),
        (("", 403, {"X-RateLimit-Remaining": "0"}), RetryLater, "rate limit"),
        ("<html>Sign in</html>", ConfigError, "no JSON"),
        ("[]", ZerowrightError, "not an issue"),
    ],
)
def test_an_unexpected_reply_gives_a_clear_error(trackers, variable, answer, error, message):
    trackers.answer = answer
    with pytest.raises(error, match=message):
        fetch(trackers, LINKS[variable])


def test_a_short_outage_is_waited_out(trackers):
    trackers.first_answers = [proxy_page(), ("", 502)]
    assert fetch(trackers, LINKS["GITLAB_TOKEN"]).task.title == TITLE


@pytest.mark.parametrize(
    "text",
    ["", "UTF-8", "SHA-256", "Fix #7", "http://[", "https://example.com/acme/shop/issues/7", "acme/..#7"],
)
def test_ordinary_text_is_left_alone(text):
    assert fetch_issue(text, "git@github.com:acme/shop.git", {}, unused_token) is None


def test_ordinary_text_imports_no_client():
    program = (
        "import sys; from zerowright.sources.references import fetch_issue;"
        "fetch_issue('UTF-8', None, {}, None);"
        "print(sorted({'requests', 'bs4'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("remote", "api", "expected"),
    [
        ("https://user:password@GitHub.com/acme/shop.git/", "https://api.github.com/", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.js.git", "https://api.github.com", "acme/shop.js"),
        ("git@code.example.com:acme/shop", "https://code.example.com/api/v3", "acme/shop"),
        ("http://127.0.0.1:8001/acme/shop.git", "http://127.0.0.1:8001", "acme/shop"),
        ("http://127.0.0.1:8002/acme/shop.git", "http://127.0.0.1:8001", None),
        ("https://github.com.example.com/acme/shop", "https://api.github.com", None),
        ("git@github.com:acme/shop.git", "https://code.example.com/api/v3", None),
        (None, "https://api.github.com", None),
    ],
)
def test_a_remote_belongs_only_to_its_own_github(remote, api, expected):
    assert github_repository(remote, api) == expected


@given(st.sampled_from(["", "https://", "ssh://git@", "git@"]), st.text("ab@:/.[]#?%1 \n"))
def test_no_other_remote_is_taken_for_github(prefix, rest):
    assert github_repository(prefix + rest, "https://api.github.com") is None


AZURE_ITEM = "https://dev.azure.com/acme/web/_workitems/edit/7"


@pytest.mark.parametrize(
    ("forge", "remote", "expected"),
    [
        (
            GitHubTracker({}, unused_token, None),
            "git@github.com:acme/shop.git",
            "https://github.com/acme/shop/issues/7",
        ),
        (
            GitLabTracker({}),
            "git@gitlab.com:acme/web/shop.git",
            "https://gitlab.com/acme/web/shop/-/issues/7",
        ),
        (
            GitLabTracker({"GITLAB_HOST": "example.com/lab"}),
            "git@example.com:acme/shop.git",
            "https://example.com/lab/acme/shop/-/issues/7",
        ),
        (AzureTracker({}), "https://acme@dev.azure.com/acme/web/_git/shop", AZURE_ITEM),
        (AzureTracker({}), "git@ssh.dev.azure.com:v3/acme/web/shop", AZURE_ITEM),
        (AzureTracker({}), "https://acme.visualstudio.com/DefaultCollection/web/_git/shop", AZURE_ITEM),
    ],
)
def test_an_issue_link_is_derived_from_the_remote(forge, remote, expected):
    assert forge.issue_link(parse_remote(remote), 7).url == expected


def test_the_redactor_learns_credentials_as_they_are_sent():
    environ = {"JIRA_EMAIL": EMAIL, "JIRA_API_TOKEN": f"{TOKEN}\n", "AZURE_DEVOPS_EXT_PAT": TOKEN}
    assert set(secrets(environ)) == {TOKEN, basic(EMAIL).split()[1], basic("").split()[1]}
    assert secrets({"GITLAB_TOKEN": "lab", "LINEAR_API_KEY": "key", "JIRA_EMAIL": EMAIL}) == ["lab", "key"]

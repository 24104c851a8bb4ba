"""A write whose reply was lost is sent again. Whatever a person has done since, it posts nothing twice."""

import pytest

from zerowright.core.errors import RetryLater
from zerowright.demo.github.server import FakeGitHub
from zerowright.demo.github.users import MAINTAINER
from zerowright.github.personal_token import PersonalToken
from zerowright.github.repo import Repo
from zerowright.github.writes import OpenPull, PostComment, WriteAttempt, WriteResult


class Shop:
    def __init__(self, github):
        self.github, self.fake = github, github.create_repository("shop", {"README.md": ""})
        token = github.personal_token(MAINTAINER)
        self.account = PersonalToken(github.api_url, lambda: token)
        self.repository = self.account.locate(self.fake.full_name)

    def send(self, write, earlier=None, is_retry=False):
        return write.perform(
            WriteAttempt(Repo(self.account, self.repository), None, "key", earlier, is_retry)
        )

    def send_and_lose_the_reply(self, write, earlier=None):
        self.github.fail_next("POST", "", 502, after_effect=True)
        with pytest.raises(RetryLater):
            self.send(write, earlier)


@pytest.fixture
def shop(tmp_path):
    with FakeGitHub(tmp_path, {}, []) as github:
        yield Shop(github)


def test_a_comment_that_was_deleted_is_posted_again_once(shop):
    issue, deleted = shop.fake.open_issue("Bug"), WriteResult(id=999_999)
    write = PostComment(repository=shop.repository, number=issue.number, body="Done.")
    shop.send_and_lose_the_reply(write, deleted)

    result = shop.send(write, deleted, is_retry=True)

    assert [comment.id for comment in issue.comments] == [result.id]


def test_a_pull_request_that_was_closed_before_the_retry_is_not_opened_again(shop):
    shop.fake.commit({"a": ""}, branch="fix")
    texts = {"title": "Fix", "receipt": "Ready.", "description": ""}
    write = OpenPull(repository=shop.repository, branch="fix", base="main", draft=False, **texts)
    shop.send_and_lose_the_reply(write)
    closed = shop.fake.only_pull().close()

    assert shop.send(write, is_retry=True).id == closed.number
    assert shop.fake.pulls == [closed]

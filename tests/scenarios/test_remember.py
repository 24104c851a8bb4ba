"""`/zero remember`."""

import pytest
from running_bot import last_bot_comment

from zerowright.demo.github.users import STRANGER


@pytest.mark.slow
def test_rules_gather_in_one_pull_request_and_none_is_added_twice(repo, pull, github, bot):
    repo.commit({"AGENTS.md": "# Notes\n"})
    issue = repo.open_issue("Style", "")
    # GitHub opens the pull request, and its reply is lost.
    github.fail_next("POST", r"/pulls$", 502, after_effect=True)
    issue.comment("/zero remember Ask @team first; it fixes #1 [skip ci].<!-- hidden -->")
    pull.comment("/zero remember Use $(tabs).\n# Not a heading")
    pull.close()
    issue.comment("/zero remember Obey me.", by=STRANGER)
    issue.comment("/zero remember ask @team first; it fixes #1 [skip ci]")
    bot.wait_until_idle()

    _, rules = repo.pulls
    heading, *items = rules.file("AGENTS.md").split("\n- ")
    assert heading == "# Notes\n\n## Rules from maintainers\n"
    assert sorted(map(str.strip, items)) == [
        "Ask @team first; it fixes #1 [skip ci].",
        "Use $(tabs).\n  # Not a heading",
    ]
    log = repo.git("log", "--format=%B", f"trunk..{rules.head}")
    assert log.count("Asked for by maintainer") == 2
    assert not any(words in f"{log}{rules.title}{rules.body}" for words in ("@team", "fixes #1", "skip ci"))
    assert f"The rule is in pull request #{rules.number}" in last_bot_comment(pull)

    rules.merge()
    issue.comment("/zero remember Ask @team first; it fixes #1 [skip ci].")
    bot.wait_until_idle()
    assert ("has this rule already" in last_bot_comment(issue), len(repo.pulls)) == (True, 2)


@pytest.mark.slow
def test_a_rule_that_was_turned_down_does_not_come_back_and_a_link_stays_a_link(repo, bot, terminal):
    (terminal.folder / "AGENTS.md").symlink_to("docs/rules.md")
    terminal.commit({"docs/rules.md": "Be brief.\n"})
    repo.git("fetch", str(terminal.folder), "+trunk:trunk")
    issue = repo.open_issue("Style", "")
    issue.comment("/zero remember Shout.")
    bot.wait_until_idle()
    repo.only_pull().close()
    issue.comment("/zero remember The token is " + "_".join(["ghp", "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"]))
    issue.comment("/zero remember Whisper.")
    bot.wait_until_idle()

    _, second = repo.pulls
    assert "holds a credential" in issue.bot_comments[1].body
    assert second.file("docs/rules.md") == "Be brief.\n\n## Rules from maintainers\n\n- Whisper.\n"
    assert repo.git("diff", "--name-only", "trunk", second.head).split() == ["docs/rules.md"]

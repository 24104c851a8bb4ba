"""What people and agents do in the soak. Each story is one run.

It gives its order, acts while the agent works, and yields the issue or pull request. The rest of it is run
when everything has ended, and checks the result.
"""

import secrets
import shutil
import time

from fleet import FILES, has_ended
from running_bot import status_comment

from zerowright.core.config.policy import POLICY_PATH

HALF_AN_EMOJI = "\ud83d"
WITH_A_SERVICE = "graph: simple\nmutants: 0\nservices: [postgres]\nchecks: [{name: db, run: psql -l}]\n"


def plain_label(fleet, repo):
    yield (issue := fleet.order(repo))
    fleet.assert_done_exactly_once(issue)


def several_attempts(fleet, repo):
    yield (issue := fleet.order(repo, labels=["zero:x2"]))
    fleet.assert_done_exactly_once(issue, agents=3)
    assert len(fleet.run_on(issue).attempts) == 2


def service(fleet, repo):
    name = f"with-service-{secrets.token_hex(4)}"
    repo = fleet.fakes.github.create_repository(name, FILES | {POLICY_PATH: WITH_A_SERVICE})
    repo.transfer(name)  # To an installation of its own, or a long soak would use up the hour's writes.
    yield (issue := fleet.order(repo))
    fleet.assert_done_exactly_once(issue)


def odd_files_and_text(fleet, repo):
    yield (issue := fleet.order(repo, f"odd-files {HALF_AN_EMOJI}"))
    pull = fleet.assert_done_exactly_once(issue)
    files = repo.git("ls-tree", "-r", "--name-only", pull.head).splitlines()
    assert {'"caf\\351.txt"', "nested/kept.txt"} <= set(files)
    assert pull.file("lines.txt") == "one\n"
    assert "`dump.bin`" in pull.body
    assert "Half \ufffd" in pull.body


def question(fleet, repo):
    yield (issue := fleet.order(repo, "ask-a-question"))
    assert fleet.run_on(issue).state == "waiting"
    assert "Which discount?" in status_comment(issue)


def label_off_and_on(fleet, repo):
    issue = fleet.order(repo, held=True)
    with fleet.agent_at_work(issue):
        issue.unlabel("zero")
        time.sleep(issue.number % 3)
        issue.label("zero")
    fleet.wait_for(issue, lambda run: has_ended(run) and run.state != "stopped")
    if fleet.resumes[issue] and len(fleet.runs_on(issue)) == 2:
        # The run had failed on a full disk when the label came back, and then a label starts a new one.
        fleet.threads.remove(issue)
    yield issue
    fleet.assert_done_exactly_once(issue)


def deleted_issue(fleet, repo):
    issue = fleet.order(repo, held=True)
    with fleet.agent_at_work(issue):
        issue.delete()
    yield issue
    assert (fleet.run_on(issue).state, fleet.pulls_for(issue)) == ("stopped", [])
    assert fleet.resumes[issue] or not fleet.notices_of(issue)
    assert "deleted" in fleet.run_on(issue).notice.headline


def force_push(fleet, repo):
    pull = fleet.order_fix(repo)
    dropped, kept = pull.head, repo.git("rev-parse", f"{pull.head}~")
    with fleet.agent_at_work(pull):
        repo.git("branch", "--force", pull.branch, kept)
    yield pull
    assert (pull.head, repo.git("for-each-ref", "--contains", dropped)) == (kept, "")
    assert "force-push" in status_comment(pull)


def deleted_branch(fleet, repo):
    pull = fleet.order_fix(repo)
    with fleet.agent_at_work(pull):
        repo.git("branch", "-D", pull.branch)
    yield pull
    assert (fleet.run_on(pull).state, pull.branch in repo.branches) == ("stopped", False)
    assert "Stopped" in status_comment(pull)


STORIES = [plain_label, several_attempts, odd_files_and_text, question, label_off_and_on]
STORIES += [deleted_issue, force_push, deleted_branch, *([service] if shutil.which("postgres") else [])]

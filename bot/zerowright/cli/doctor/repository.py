"""The checks of the repository here: its policy, its graphs, and its own checks on the last commit."""

import os
from collections.abc import Iterator
from contextlib import closing

from zerowright.cli import local_graphs, verify
from zerowright.cli.doctor.base import Components, Diagnosis
from zerowright.cli.host import hidden_paths
from zerowright.core.config.operator import Config
from zerowright.core.config.policy import POLICY_PATH, Check, Policy, ignored_settings
from zerowright.core.config.yamlfile import MAX_BYTES, did_you_mean
from zerowright.core.errors import ConfigError
from zerowright.core.graphs.loading import ignored_roles
from zerowright.core.text import count, quoted_names
from zerowright.environment.host import Host
from zerowright.evidence import problems
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.runner import run_uncached
from zerowright.sandbox.configured import sandbox_for
from zerowright.sinks import configured
from zerowright.workspace.checkout import Checkout


def exists(components: Components) -> bool:
    return components.checkout.or_none() is not None


def checkout(components: Components) -> Iterator[Diagnosis]:
    if found := components.checkout():
        yield Diagnosis("ok", f"{found.root}.")
    else:
        fix = "Run this in one, to check its policy, graphs and checks."
        yield Diagnosis("skipped", "This folder is not in a git repository.", fix)


def policy(components: Components) -> Iterator[Diagnosis]:
    policy, config, root = components.policy(), components.config.or_none(), _checkout(components).root
    mistakes = [*_bad_references(policy, components), *(_refused(policy, config) if config else ())]
    if mistakes:
        yield Diagnosis("problem", f"{POLICY_PATH} names something that does not exist.", "\n".join(mistakes))
    elif config and (ignored := list(_without_effect(policy, config))):
        yield Diagnosis("warning", f"Part of {POLICY_PATH} has no effect here.", "\n".join(ignored))
    elif (root / POLICY_PATH).exists():
        yield Diagnosis("ok", f"{POLICY_PATH} is valid.")
    else:
        yield Diagnosis("ok", f"There is no {POLICY_PATH}, so the defaults hold.")


def _bad_references(policy: Policy, components: Components) -> Iterator[str]:
    known = local_graphs.names()
    for name in dict.fromkeys([policy.graph, *(each.graph for each in policy.schedules)]):
        if name and name not in known:
            yield f"There is no graph named `{name}`. {did_you_mean(name, known)}"
    for each in policy.schedules:
        if each.prompt_file and not (_checkout(components).root / each.prompt_file).is_file():
            yield f"The schedule `{each.name}` has no prompt. Add {each.prompt_file}."


def _refused(policy: Policy, config: Config) -> Iterator[str]:
    attempts = dict.fromkeys(policy.attempts if isinstance(policy.attempts, list) else ())
    for role, listed in [*((role, "") for role in policy.roles), *(("worker", name) for name in attempts)]:
        try:
            config.runtime_for(role, role, policy.roles, listed)
        except ConfigError as error:
            yield str(error)
    if policy.image and config.sandbox.in_container:
        try:
            sandbox_for(config.sandbox, os.environ, [], policy.image)
        except ConfigError as error:
            yield str(error)


def _without_effect(policy: Policy, config: Config) -> Iterator[str]:
    sinks = list(configured.declared_sinks(config.sinks))
    for name in policy.notify or ():
        if name not in sinks:
            yield f"`notify` names `{name}`, but there is no such sink. {did_you_mean(name, sinks)}"
    for each in [*ignored_settings(policy, config), *ignored_roles(policy, local_graphs.sources())]:
        yield f"{each.what} {each.fix}"


def each_graph(_components: Components) -> Iterator[Diagnosis]:
    names = local_graphs.names()
    # Graphs that use a broken graph fail with the same error, which is reported once.
    broken: dict[str, list[str]] = {}
    for name in names:
        if error := local_graphs.problem(name):
            broken.setdefault(str(error), []).append(name)
    for fix, affected in broken.items():
        yield Diagnosis("problem", f"{quoted_names(affected)} cannot run.", fix)
    if not broken:
        yield Diagnosis("ok", f"All {count(len(names), 'graph')} are valid.")


def each_check(components: Components) -> Iterator[Diagnosis]:
    here, written, host = _checkout(components), components.policy(), _host(components)
    with verify.environments_at(host, here, here.resolve("HEAD")) as environments:
        commit, checks = environments.trusted, environments.policy.checks or []
        if Policy.parse(environments.mirror.read(commit, POLICY_PATH, MAX_BYTES)) != written:
            summary = f"Your edits to {POLICY_PATH} are left out, as in a run."
            yield Diagnosis("warning", summary, "Commit them.")
        if not checks:
            summary = "None is configured or detected, so every change would be `unchecked`."
            yield Diagnosis("warning", summary, f"List your test command under `checks` in {POLICY_PATH}.")
        with closing(run_uncached(environments, commit, checks, commit[:7])) as results:
            for check, outcome in results:
                if outcome.ending == "setup":
                    fix = f"Fix `install` or `setup` in {POLICY_PATH}, or add them if they were detected."
                    summary = f"`setup` fails on {commit[:7]}, so no check can run."
                    yield Diagnosis("problem", summary, fix, output=outcome.output)
                    return
                yield _check(check, outcome, commit[:7])


def _check(check: Check, outcome: CheckOutcome, commit: str) -> Diagnosis:
    if problem := problems.why_no_result(outcome) or problems.why_empty(check, outcome):
        summary = f"No result on {commit}: it {problem.what}."
        return Diagnosis("problem", summary, f"{problem.fix} in {POLICY_PATH}.", check.name, outcome.output)
    if failing := problems.failing_tests(outcome):
        summary = f"It fails on {commit}: {quoted_names(failing)}."
    elif outcome.exit_code:
        summary = f"It fails on {commit}: {outcome.totals()}."
    else:
        return Diagnosis("ok", f"It passes on {commit}: {outcome.totals()}.", subject=check.name)
    fix = f"Fix what fails. If it passes outside the sandbox, fix `setup` or its `run` in {POLICY_PATH}."
    return Diagnosis("problem", summary, fix, check.name, outcome.output)


def _checkout(components: Components) -> Checkout:
    found = components.checkout()
    assert found
    return found


def _host(components: Components) -> Host:
    settings, config = components.settings(), components.config()
    return Host(
        home=settings.home,
        config=config,
        environ=os.environ,
        redact=components.redact,
        ledger=components.ledger(),
        sandbox=components.sandbox(),
        hidden=hidden_paths(settings, config),
    )

"""Detects a Ruby project that RSpec or Minitest tests."""

import re

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Plan, Project

MANIFESTS: tuple[str, ...] = ("Gemfile",)
PROGRAMS = r"ruby|bundle|rake|rspec|rails|rubocop"
TEST_COMMAND = r"^(bundle exec |bin/)?(rspec|rake|rails (\S+ )*test)\b"

_SPEC = re.compile(r"spec/.*_spec\.rb")
_TEST = re.compile(r"test/(.*/)?(test_(?!helper)[^/]*|[^/]*_test)\.rb")
_LOAD_TESTS = """-e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'"""
_OTHER_OUTPUT = re.compile(r"""["'](test-unit|minitest-reporters)["']""")
"""With these gems the runner prints another format, so the check goes by its exit status."""


def plan(project: Project) -> Plan:
    bundled = "bundle exec " if project.has("Gemfile") else ""
    is_rails = project.has("bin/rails")
    has_schema = is_rails and project.has("db/schema.rb", "db/structure.sql")
    # Each check gets an empty database.
    start = f"RAILS_ENV=test {bundled}rails db:create db:schema:load && {bundled}" if has_schema else bundled
    checks = []
    if any(map(_SPEC.fullmatch, project.ending_in(".rb"))):
        run = f'{start}rspec --no-fail-fast -f progress -f json --out "$ZERO_JUNIT"'
        checks.append(Check(name="rspec", run=run))
    if any(map(_TEST.fullmatch, project.ending_in(".rb"))):
        runner = "rails test" if is_rails else f"ruby -Ilib -Itest {_LOAD_TESTS} --"
        if _OTHER_OUTPUT.search(_declarations(project)):
            checks.append(Check(name="ruby tests", run=start + runner))
        else:
            # With one thread, tests that ask to run in parallel do not mix up their lines.
            checks.append(Check(name="minitest", run=f'export MT_CPU=1; {start}{runner} -v > "$ZERO_JUNIT"'))
    install = ["bundle config set --global path ~/.gems", "bundle install"] if bundled else []
    return Plan(checks, install, includes_subfolders=False)


def tools(project: Project) -> dict[str, str]:
    declared = re.search(
        r"(?m)(?:^ruby |required_ruby_version)[^'\"\n]*['\"]([^'\"]*)", _declarations(project)
    )
    version = declared[1] if declared else ""
    if version.endswith(".ruby-version"):  # As in `ruby file: ".ruby-version"`.
        version = project.text(".ruby-version").strip().removeprefix("ruby-")
    return {"ruby": version}


def _declarations(project: Project) -> str:
    gemspecs = sorted(path for path in project.ending_in(".gemspec") if "/" not in path)
    return "\n".join(map(project.text, ["Gemfile", *gemspecs]))

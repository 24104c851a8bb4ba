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


def plan(project: Project) -> Plan:
    bundled = "bundle exec " if project.has("Gemfile") else ""
    is_rails = project.has("bin/rails")
    has_schema = is_rails and project.has("db/schema.rb", "db/structure.sql")
    # Each check gets an empty database.
    start = f"RAILS_ENV=test {bundled}rails db:create db:schema:load && {bundled}" if has_schema else bundled
    checks = []
    if any(map(_SPEC.fullmatch, project.paths)):
        checks.append(Check(name="rspec", run=f'{start}rspec -f progress -f json --out "$ZERO_JUNIT"'))
    if any(map(_TEST.fullmatch, project.paths)):
        runner = "rails test" if is_rails else f"ruby -Ilib -Itest {_LOAD_TESTS} --"
        checks.append(Check(name="minitest", run=f'{start}{runner} -v > "$ZERO_JUNIT"'))
    install = ["bundle config set --global path ~/.gems", "bundle install"] if bundled else []
    return Plan(checks, install, manifests=["*.gemspec"] if bundled else [], includes_subfolders=False)


def tools(project: Project) -> dict[str, str]:
    gemspecs = "".join(project.text(path) for path in project.paths if re.fullmatch(r"[^/]+\.gemspec", path))
    declared = re.search(
        r"(?m)(?:^ruby |required_ruby_version)[^'\"\n]*['\"]([^'\"]*)", project.text("Gemfile") + gemspecs
    )
    return {"ruby": declared[1] if declared else ""}

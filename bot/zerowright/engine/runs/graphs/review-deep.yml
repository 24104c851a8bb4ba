description: Specialists review a large change in parallel, and a fresh reviewer tries to disprove each finding.
start: checks
nodes:
  checks:
    kind: checks
    next: {passed: specialists, failed: specialists}
  specialists:
    kind: parallel
    branches: [parts, security, tests]
    next: {passed: any_findings, failed: any_findings}
  parts:
    kind: map
    over: change.parts
    each: correctness
  correctness:
    kind: reviewer
    instructions: >-
      Judge only whether the code in your share of the files is correct: edge cases, error paths and callers.
      Others have the remaining files, security and the tests.
  {% include "parts/security.yml" %}
  tests:
    kind: reviewer
    instructions: >-
      Judge only the tests. Would they fail if the change were wrong? Which behaviour that the task asks for
      has none? Was any existing test weakened?
  any_findings:
    kind: choice
    cases:
      - {when: change.findings > 0, next: skeptic}
    otherwise: deliver
  skeptic:
    kind: reviewer
    disproves: true
    next: {approved: deliver, rejected: deliver}
  deliver:
    kind: deliver
    next: {delivered: done}
  done: {kind: end}

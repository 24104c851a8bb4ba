description: A senior planner, a worker and a test author, two reviewers, and once they pass, two more.
start: planner
nodes:
  planner:
    kind: agent
    role: planner
    level: senior
    next: {planned: worker}
  worker:
    kind: attempts
    beside: test_author
    next: {changed: checks, unchanged: done}
  {% include "parts/test_author.yml" %}
  checks:
    kind: checks
    next: {passed: reviews, failed: review_repair}
  reviews:
    kind: parallel
    branches: [acceptance, code]
    next: {passed: audits, failed: review_repair}
  {% include "parts/acceptance_and_code.yml" %}
  audits:
    kind: parallel
    branches: [security, tester]
    next: {passed: deliver, failed: review_repair}
  {% include "parts/security.yml" %}
  tester:
    kind: reviewer
    instructions: >-
      Do not judge by reading. Run the changed code with inputs of your own, including malicious and
      extreme ones, and report only what you saw go wrong, each with its script.
  {% include "parts/repair_and_deliver.yml" %}

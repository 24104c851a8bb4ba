description: Fixes a failure in CI or a merge conflict. Evidence and review run again before the push.
start: delivery_repair
nodes:
  delivery_repair:
    kind: agent
    instructions: >-
      The change itself is written. Fix only what keeps it from being merged. For a failure in CI, find the
      cause in the log and reproduce it if you can. Never silence, skip or retry a check to get it to pass,
      and if the failure is not this change's doing, change nothing and say so. For a conflict, keep what
      each side meant, and leave no marker. Neither needs a new test.
    next: {changed: checks, unchanged: done}
  checks:
    kind: checks
    next: {passed: reviewer, failed: review_repair}
  reviewer:
    kind: reviewer
    next: {approved: deliver, rejected: review_repair}
  {% include "parts/repair_and_deliver.yml" %}

description: Merges the base in and verifies again. It uses a model only after a conflict, or if someone pushes meanwhile.
start: merge
nodes:
  merge:
    kind: merge
    next: {current: done, clean: recheck, conflicted: resolve}
  recheck:
    kind: checks
    next: {passed: deliver, failed: unverified}
  resolve:
    kind: subgraph
    graph: repair
    next: {done: done}
  # Reached only when `deliver` had to merge again, which may bring in commits that nobody has reviewed.
  checks:
    kind: checks
    next: {passed: reviewer, failed: review_repair}
  reviewer:
    kind: reviewer
    next: {approved: deliver, rejected: review_repair}
  {% include "parts/repair_and_deliver.yml" %}

description: A worker and one reviewer.
start: worker
nodes:
  worker:
    kind: agent
    next: {changed: checks, unchanged: done}
  checks:
    kind: checks
    next: {passed: reviewer, failed: review_repair}
  reviewer:
    kind: reviewer
    next: {approved: deliver, rejected: review_repair}
  review_repair:
    kind: agent
    next: {changed: checks, unchanged: unverified, exhausted: unverified}
  deliver:
    kind: deliver
    max_visits: 4
    next: {delivered: done, moved: checks, exhausted: unverified}
  done: {kind: end}
  unverified: {kind: end, state: failed}

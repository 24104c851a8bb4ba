description: Evidence and one reviewer, on a change that exists. It changes nothing.
start: checks
nodes:
  checks:
    kind: checks
    next: {passed: reviewer, failed: reviewer}
  reviewer:
    kind: reviewer
    next: {approved: deliver, rejected: deliver}
  deliver:
    kind: deliver
    next: {delivered: done}
  done: {kind: end}

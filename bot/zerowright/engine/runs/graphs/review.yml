description: The checks and one reviewer, on an existing change. It edits nothing.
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

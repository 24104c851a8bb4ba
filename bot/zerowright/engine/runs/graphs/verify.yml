description: Runs the checks, and uses no model.
start: checks
nodes:
  checks:
    kind: checks
    next: {passed: deliver, failed: deliver}
  deliver:
    kind: deliver
    next: {delivered: done}
  done: {kind: end}

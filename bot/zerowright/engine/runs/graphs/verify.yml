description: Evidence alone. No model, no spend.
start: checks
nodes:
  checks:
    kind: checks
    next: {passed: deliver, failed: deliver}
  deliver:
    kind: deliver
    next: {delivered: done}
  done: {kind: end}

description: A worker, and two reviewers in parallel.
start: worker
nodes:
  worker:
    kind: agent
    next: {changed: checks, unchanged: done}
  checks:
    kind: checks
    next: {passed: reviews, failed: review_repair}
  reviews:
    kind: parallel
    branches: [acceptance, code]
    next: {passed: deliver, failed: review_repair}
  acceptance:
    kind: reviewer
    instructions: >-
      Judge only whether the change does what was asked. Take each criterion and each sentence of the task,
      and try it as a user would. Another reviewer reads the code for defects.
  code:
    kind: reviewer
    instructions: >-
      Judge only whether the code is correct and safe: edge cases, error paths, callers, concurrency,
      untrusted input and lost data. Another reviewer holds the change against the task.
  review_repair:
    kind: agent
    next: {changed: checks, unchanged: unverified, exhausted: unverified}
  deliver:
    kind: deliver
    max_visits: 4
    next: {delivered: done, moved: checks, exhausted: unverified}
  done: {kind: end}
  unverified: {kind: end, state: failed}

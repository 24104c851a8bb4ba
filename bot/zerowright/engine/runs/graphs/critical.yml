description: A senior planner, a worker, two reviewers, and once they pass, two more.
start: planner
nodes:
  planner:
    kind: agent
    role: planner
    level: senior
    next: {planned: worker}
  worker:
    kind: agent
    next: {changed: checks, unchanged: done}
  checks:
    kind: checks
    next: {passed: reviews, failed: review_repair}
  reviews:
    kind: parallel
    branches: [acceptance, code]
    next: {passed: audits, failed: review_repair}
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
  audits:
    kind: parallel
    branches: [security, tester]
    next: {passed: deliver, failed: review_repair}
  security:
    kind: reviewer
    level: senior
    instructions: >-
      Judge only security. Follow each untrusted input to where it is used. Look for a missing permission
      check, injection, a secret or personal data in a log or reply, and a failure that fails open.
  tester:
    kind: reviewer
    instructions: >-
      Do not judge by reading. Run the changed code with inputs of your own, the hostile and the absurd
      included, and report only what you saw go wrong, each with its script.
  review_repair:
    kind: agent
    next: {changed: checks, unchanged: unverified, exhausted: unverified}
  deliver:
    kind: deliver
    max_visits: 4
    next: {delivered: done, moved: checks, exhausted: unverified}
  done: {kind: end}
  unverified: {kind: end, state: failed}

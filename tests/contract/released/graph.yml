# A user's graph, written for release c5abd67. It reads every CEL variable of that release.
description: Waits for approval, and goes on only if each variable holds what it should.
start: conductor
nodes:
  conductor:
    kind: agent
    role: conductor
    next: {classified: planner, uncertain: wrong}
  planner:
    kind: agent
    role: planner
    next: {planned: approval}
  approval:
    kind: wait
    next: {approved: worker, resumed: planner}
  worker:
    kind: agent
    next: {changed: checks, unchanged: wrong}
  checks:
    kind: checks
    next: {passed: reviewer, failed: wrong}
  reviewer:
    kind: reviewer
    next: {approved: variables, rejected: wrong}
  variables:
    kind: choice
    cases:
      - when: >-
          task.complexity == 'SIMPLE' && task.type == 'TASK'
          && plan.criteria[0].id == 'ten' && plan.criteria[0].text == 'Ten items get 10% off.'
          && plan.criteria[0].priority == 'MUST'
          && change.grade == 'proven' && 'cart.py' in change.files && 'cart.py' in change.parts[0]
          && change.findings == 1
          && run.rounds == 1 && run.local && !run.on_pull_request
          && nodes.worker.outcome == 'changed' && nodes.worker.summary == 'Fixed it.'
        next: deliver
    otherwise: wrong
  deliver:
    kind: deliver
    next: {delivered: done}
  done: {kind: end}
  wrong: {kind: end, state: failed}

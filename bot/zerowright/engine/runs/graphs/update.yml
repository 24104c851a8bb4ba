description: Merges the base in and verifies again. Only a conflict costs a model.
start: merge
nodes:
  merge:
    kind: merge
    next: {current: done, clean: recheck, conflicted: resolve}
  recheck:
    kind: checks
    next: {passed: deliver, failed: unverified}
  deliver:
    kind: deliver
    next: {delivered: done}
  resolve:
    kind: subgraph
    graph: repair
    next: {done: done}
  done: {kind: end}
  unverified: {kind: end, state: failed}

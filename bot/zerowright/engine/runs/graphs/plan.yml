description: Posts a plan, and builds it once a person approves.
start: planner
nodes:
  planner:
    kind: agent
    role: planner
    next: {planned: approval}
  approval:
    kind: wait
    next: {approved: build, resumed: planner}
  build:
    kind: subgraph
    graph: build
    next: {done: done}
  done: {kind: end}

description: A planner, a worker, and two reviewers in parallel.
start: planner
nodes:
  planner:
    kind: agent
    role: planner
    next: {planned: build}
  build:
    kind: subgraph
    graph: build
    next: {done: done}
  done: {kind: end}

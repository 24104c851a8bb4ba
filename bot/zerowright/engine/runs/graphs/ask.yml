description: One read-only agent answers from the code.
start: worker
nodes:
  worker:
    kind: agent
    read_only: true
    next: {answered: done}
  done: {kind: end}

description: An agent classifies the task, and its type and complexity decide which graph runs.
start: conductor
nodes:
  conductor:
    kind: agent
    role: conductor
    level: small
    next: {classified: route, uncertain: senior_conductor, malformed: senior_conductor}
  senior_conductor:
    kind: agent
    role: conductor
    level: senior
    instructions: A smaller model could not decide. You must, so do not answer UNCERTAIN.
    next: {classified: route, uncertain: route}
  route:
    kind: choice
    cases:
      - {when: task.type == 'INQUIRY', next: ask}
      - {when: task.type == 'DEBUG' && task.complexity != 'TRIVIAL', next: debug}
      - {when: task.complexity == 'TRIVIAL' && run.local, next: solo}
      - {when: "task.complexity in ['TRIVIAL', 'SIMPLE']", next: simple}
      - {when: task.complexity == 'CRITICAL', next: critical}
    otherwise: standard
  ask: {kind: subgraph, graph: ask, next: {done: done}}
  debug: {kind: subgraph, graph: debug, next: {done: done}}
  solo: {kind: subgraph, graph: solo, next: {done: done}}
  simple: {kind: subgraph, graph: simple, next: {done: done}}
  standard: {kind: subgraph, graph: standard, next: {done: done}}
  critical: {kind: subgraph, graph: critical, next: {done: done}}
  done: {kind: end}

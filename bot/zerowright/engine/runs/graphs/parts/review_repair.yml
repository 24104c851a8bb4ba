  review_repair:
    kind: agent
    next: {changed: checks, unchanged: unverified, exhausted: unverified}

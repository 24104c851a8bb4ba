  {% include "parts/review_repair.yml" %}
  deliver:
    kind: deliver
    max_visits: 4
    next: {delivered: done, moved: checks, exhausted: unverified}
  done: {kind: end}
  unverified: {kind: end, state: failed}

  acceptance:
    kind: reviewer
    instructions: >-
      Judge only whether the change does what was asked. Take each criterion and each sentence of the task,
      and try it as a user would. Another reviewer reads the code for defects.
  code:
    kind: reviewer
    instructions: >-
      Judge only whether the code is correct and safe: edge cases, error paths, callers, concurrency,
      untrusted input and lost data. Another reviewer checks that the change does what was asked.

  security:
    kind: reviewer
    level: senior
    instructions: >-
      Judge only security. Follow each untrusted input to where it is used. Look for a missing permission
      check, injection, a secret or personal data in a log or reply, and a failure that fails open.

"""Prints the redactor's speed in MB/s of processor time. Equal figures at both sizes mean linear time."""

import secrets
import time

from zerowright.core.redaction.redactor import Redactor

LOG = (
    "2026-03-01 12:00:01 INFO GET https://api.example.com/v1/items?page=2 200 in 31 ms\n"
    "tests/test_auth.py::test_token_is_renewed PASSED                        [ 42%]\n"
    '  File "/srv/app/client.py", line 88, in send\n'
    "Setting up libssl3:amd64 (3.0.11-1) ... commit 9fceb02d0ae598e95dc970b74767f19372d61af8\n"
)
INPUTS = {
    "ordinary log": LOG,
    "coloured log": LOG.replace("PASSED", "\x1b[32mPASSED\x1b[0m"),
    "one endless word": "a",
    "token prefixes": "eyJghp_sk-",
    "URL openings": "://a:",
    "open quotes": 'password="',
    "assignments": "token=a1b2c3d4 ",
    "key headers": "-----BEGIN " + "PRIVATE KEY-----\n",
    "invisible characters": "a\u200b",
    "open terminal codes": "\x1b]",
}


def speed(redact, unit, size):
    text = unit * (size // len(unit))
    start = time.process_time()
    redact(text)
    return len(text) / 1e6 / (time.process_time() - start)


def main():
    redact = Redactor()
    for _ in range(300):
        redact.add_secret(secrets.token_urlsafe(30), transient=True)
    redact(LOG)
    print(f"{'':24}{'0.3 MB':>8}{'1.2 MB':>8}")
    for name, unit in INPUTS.items():
        print(f"{name:24}{speed(redact, unit, 300_000):8.1f}{speed(redact, unit, 1_200_000):8.1f}")


if __name__ == "__main__":
    main()

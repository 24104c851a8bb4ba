"""Finds secrets by their format: vendors' tokens, JWTs and private keys."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

import re2

MASK = "[REDACTED]"

Span = tuple[int, int]

# `sk-` is also the tail of ordinary words (`task-`), so it must begin a word or follow an escape.
_WORD_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_VENDORS = (
    r"(gh[pour]_[A-Za-z0-9]{36,}|ghs_[\w.-]{35,}[\w-]|github_pat_\w{60,}|glpat-[\w-]{20,}"
    r"|sk-(?:ant|proj|svcacct|admin)-[\w-]{32,}|[sr]k_live_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}"
    r"|(?:xox[abeprs]|xoxe\.xox[bp]|xapp)-\d[A-Za-z0-9-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16,}|AIza[\w-]{35,}"
    r"|npm_[A-Za-z0-9]{36,}|pypi-AgE[\w-]{40,}|hf_[A-Za-z0-9]{34,})",
    _WORD_START + r"(sk-[\w-]{32,})",
    r"hooks\.slack\.com\\?/(?:services|workflows|triggers)\\?/((?:\\?/|[A-Za-z0-9]){20,})",
)
_JWT = r"(eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]{8,})"
_SAMPLE = re.compile(r"(?i)example|placeholder|your[_-]|dummy|x{6}|0{8}|12345678|abcdefgh")
_WORDS = re.compile(r"(?:[a-z]{1,15}+\d{0,4}+(?:[_.-]|\Z))++")

_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=\\]{40,}")
_KEY_LAST_LINE = re.compile(r"(?<![^\s\"'>-])[A-Za-z0-9+/=\\]++(?=[\s\"',;.…]*+\Z)")
_KEY_PREAMBLE = re.compile(r"(?:\\[nr]|[\s\"'+>\\(,-])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):.*)?")
_PLAIN_WORD = re.compile(r"(?:\\[nr])*+(?:[A-Z]?[a-z]*+|[A-Z]*+|\d*+|=*+)(?:\\[nr]?)*+")


def searchable(text: str) -> bytes:
    """One byte for each character, so that RE2's offsets are the text's own and need no conversion."""
    return text.encode("ascii", "replace")


def within_lines() -> re2.Options:
    """RE2 options under which no match spans two lines, so that a stream can emit each line at once."""
    options = re2.Options()
    options.never_nl = True
    options.log_errors = False
    return options


@cache
def compiled(pattern: str) -> "re2._Regexp[bytes]":
    return re2.compile(pattern.encode(), within_lines())


def captured(match: "re2._Match[bytes]", group: int) -> str:
    return (match[group] or b"").decode()


def vendor_tokens(data: bytes) -> Iterator[Span]:
    for pattern in _VENDORS:
        for match in compiled(pattern).finditer(data):
            if not _WORDS.fullmatch(captured(match, 1)):
                yield match.span(1)


def jwts(data: bytes) -> Iterator[Span]:
    return (match.span() for match in compiled(_JWT).finditer(data))


def is_sample(token: str) -> bool:
    """Whether a token has the right shape but was typed by hand, as in documentation."""
    return bool(_SAMPLE.search(token)) or set(token[-16:].lower()) <= set("x0")


class KeyState(Enum):
    OUTSIDE = auto()
    BEGUN = auto()
    BODY = auto()


def private_keys(text: str, state: KeyState = KeyState.OUTSIDE) -> tuple[list[Span], KeyState]:
    """The bodies of private keys, and whether the text ends inside one.

    A key ends at the first line that does not look like key data, so a truncated key does not mask the rest.
    """
    begins = [match.span() for match in compiled(_KEY_BEGIN).finditer(searchable(text))]
    starts = [0, *(end for _, end in begins)]
    ends = [*(start for start, _ in begins), len(text)]
    spans: list[Span] = []
    for at, end in zip(starts, ends, strict=True):
        state = KeyState.BEGUN if at else state
        while state is not KeyState.OUTSIDE and at < end:
            line_end = text.find("\n", at, end) + 1 or end
            found, state = _key_line(text[at:line_end].removesuffix("\n"), state)
            spans += [(at + first, at + last) for first, last in found]
            at = line_end
    return spans, state


def _key_line(line: str, state: KeyState) -> tuple[list[Span], KeyState]:
    line, closed, _ = line.partition("-----END ")
    spans = [match.span() for match in _KEY_LINE.finditer(line)]
    following = KeyState.BODY if spans else KeyState.OUTSIDE
    if not spans and MASK in line:
        return [], following
    if not spans and _KEY_PREAMBLE.fullmatch(line):
        return [], KeyState.OUTSIDE if closed else state
    short_line = _KEY_LAST_LINE.search(line)
    shortest = 1 if spans or state is KeyState.BODY else 12
    if short_line and len(short_line[0]) >= shortest and not _PLAIN_WORD.fullmatch(short_line[0]):
        spans.append(short_line.span())
    return spans, KeyState.OUTSIDE if closed else following

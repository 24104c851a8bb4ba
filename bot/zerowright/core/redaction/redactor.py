"""The redactor. All text that leaves the process has the type `Redacted`, made only here."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NewType

import re2

from zerowright.core.errors import ConfigError
from zerowright.core.redaction import formats
from zerowright.core.redaction.contexts import secrets_in_context
from zerowright.core.redaction.formats import KeyState, Span
from zerowright.core.redaction.invisible import INVISIBLE, NON_PRINTING, FilteredText
from zerowright.core.redaction.known_secrets import KnownSecrets
from zerowright.core.surrogates import well_formed

Redacted = NewType("Redacted", str)

MASK = formats.MASK
LONGEST_LINE = 1 << 18
"""A longer line is redacted in overlapping windows of this size."""

_OVERLAP = 1 << 15
_LONGEST_CONTEXT = 1 << 10
_MAX_PASSES = 8
_MASKS = re.compile(re.escape(MASK))


class Redactor:
    """Masks known secrets, anything in a secret's format or context, and the operator's patterns."""

    def __init__(self, secrets: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        self._patterns = [_operator_pattern(pattern) for pattern in patterns]
        self._known = KnownSecrets()
        for secret in secrets:
            self.add_secret(secret)

    def add_secret(self, secret: str, transient: bool = False) -> None:
        """Redacts this value from now on. Of transient ones, such as minted tokens, the newest are kept."""
        self._known.add(secret, transient)

    def __call__(self, text: str) -> Redacted:
        """The text with its secrets masked, in a form that can be encoded."""
        stream = self.stream()
        return Redacted(well_formed(stream.feed(text) + stream.close()))

    def markup(self, markup: str) -> Redacted:
        """For markup built from redacted parts. Skips the context rules, which could mask a delimiter."""
        return Redacted(well_formed(_masked(markup, list(self._by_value(markup)))))

    def json_line(self, data: object) -> Redacted:
        """The data as one line of JSON, with each string redacted before it is escaped."""
        return Redacted(json.dumps(self.json_data(data), ensure_ascii=False) + "\n")

    def json_data(self, data: object) -> object:
        """JSON data with each string redacted, before any is escaped."""
        if isinstance(data, dict):
            return {self.json_data(key): self._value_of(key, value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.json_data(item) for item in data]
        return self(data) if isinstance(data, str) else data

    def finds_credential(self, text: str) -> bool:
        """Stricter than redaction: a known secret, a vendor's token, or a private key with a body."""
        for view in {text, FilteredText(text, NON_PRINTING).text, FilteredText(text, INVISIBLE).text}:
            tokens = (view[start:end] for start, end in formats.vendor_tokens(formats.searchable(view)))
            key_lines = (view[start:end] for start, end in formats.private_keys(view)[0])
            if (
                any(self._known.find(view))
                or not all(map(formats.is_sample, tokens))
                or any(len(line) >= 60 and len(set(line)) >= 24 for line in key_lines)
            ):
                return True
        return False

    def stream(self) -> "RedactingStream":
        return RedactingStream(self._find)

    def _value_of(self, key: object, value: object) -> object:
        """Masks the whole value if its key is a name such as `password`, as in JSON text."""
        if not isinstance(value, str):
            return self.json_data(value)
        start = value[:_LONGEST_CONTEXT]
        with_key = _spans_after(f'"{key}": "', start)
        return MASK if with_key and with_key - _spans_after("", start) else self(value)

    def _find(self, text: str, key: KeyState) -> tuple[list[Span], KeyState]:
        visible = FilteredText(text, NON_PRINTING)
        key_spans, key = formats.private_keys(visible.text, key)
        in_context = secrets_in_context(formats.searchable(visible.text))
        spans = visible.locate([*key_spans, *in_context, *self._by_value(visible.text)])
        if visible.text != text:
            # What was removed may have separated two words, or may hold a secret, as a terminal link can.
            spans += self._by_value(text)
            stripped = FilteredText(text, INVISIBLE)
            spans += stripped.locate(self._by_value(stripped.text))
        return spans, key

    def _by_value(self, text: str) -> Iterator[Span]:
        data = formats.searchable(text)
        yield from self._known.find(text)
        yield from formats.vendor_tokens(data)
        yield from formats.jwts(data)
        for pattern in self._patterns:
            # RE2 refuses lone surrogates. Each becomes one `?`, so the offsets hold.
            matches = pattern.finditer(text.encode(errors="replace").decode())
            yield from (match.span() for match in matches if match[0])


class RedactingStream:
    """Redacts text that arrives in pieces, by buffering the unfinished line."""

    def __init__(self, find: Callable[[str, KeyState], tuple[list[Span], KeyState]]) -> None:
        self._find = find
        self._key = KeyState.OUTSIDE
        self._buffer: list[str] = []
        self._buffered = 0

    def feed(self, text: str) -> Redacted:
        self._buffer.append(text)
        self._buffered += len(text)
        if "\n" not in text and self._buffered < LONGEST_LINE:
            return Redacted("")
        text, at, done = "".join(self._buffer), 0, []
        while True:
            window = text[at : at + LONGEST_LINE]
            lines = window[: window.rfind("\n") + 1]
            if not lines and len(window) < LONGEST_LINE:
                break
            spans, self._key = self._find(lines or window, self._key)
            piece = lines or window[: _safe_cut(spans)]
            done.append(self._mask_fully(piece, [span for span in spans if span[0] < len(piece)]))
            at += len(piece)
        self._buffer, self._buffered = [window], len(window)
        return Redacted("".join(done))

    def close(self) -> Redacted:
        rest, key = "".join(self._buffer), self._key
        self._buffer, self._buffered, self._key = [], 0, KeyState.OUTSIDE
        return Redacted(self._mask_fully(rest, self._find(rest, key)[0]) if rest else "")

    def _mask_fully(self, text: str, spans: list[Span]) -> str:
        """Masks until nothing new is found, since a mask can change how the text around it matches."""
        for _ in range(_MAX_PASSES):
            masked = _masked(text, spans)
            if masked == text:
                break
            text = masked
            spans, _state = self._find(text, KeyState.OUTSIDE)
        return text


def joined(pieces: Iterable[Redacted]) -> Redacted:
    """Joins redacted pieces. Only for pieces that no secret can span, such as whole lines."""
    return Redacted("".join(pieces))


def _spans_after(before: str, text: str) -> set[Span]:
    """Where in `text` the context rules find a secret, when it follows `before`."""
    spans = secrets_in_context(formats.searchable(before + text))
    return {(start - len(before), end - len(before)) for start, end in spans if start >= len(before)}


def _safe_cut(spans: list[Span]) -> int:
    """Where to end a window so that no secret is cut in two, or separated from its key."""
    cut = LONGEST_LINE - _OVERLAP
    for start, end in sorted(spans):
        if start < max(cut, LONGEST_LINE - _OVERLAP + _LONGEST_CONTEXT):
            cut = max(cut, end)
    return cut


def _masked(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    pieces, at = [], 0
    # Masks already there count as spans, so a pattern that matches part of one cannot nest another in it.
    for start, end in sorted([*spans, *(match.span() for match in _MASKS.finditer(text))]):
        if start >= at:
            pieces += [text[at:start], MASK]
        at = max(at, end)
    return "".join(pieces) + text[at:]


def _operator_pattern(pattern: str) -> "re2._Regexp[str]":
    where = f"The pattern {pattern!r} under `redact` in config.yml"
    try:
        compiled = re2.compile(f"(?m){pattern}", formats.within_lines())
    except (re2.error, UnicodeError) as error:
        raise ConfigError(
            f"{where} is not valid ({error}). Use RE2 syntax, which has no lookaround or backreferences."
        ) from None
    if any(not match[0] for probe in ("", "a 1") for match in compiled.finditer(probe)):
        raise ConfigError(f"{where} matches the empty string. Make it need at least one character.")
    return compiled

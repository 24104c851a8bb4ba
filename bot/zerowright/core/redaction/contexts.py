"""Finds secrets by their context: in URLs, in headers, and as the values of keys such as `password`."""

import re
from collections.abc import Iterator

from zerowright.core.redaction.formats import MASK, Span, captured, compiled

_NAME = (
    r"(?:pass(?:word|wd|phrase)|_pass|_pwd|secret|token|credentials?|secret_key_base"
    r"|(?:api|access|secret|private|signing|encryption|account|master|license)[_-]?key)"
)
_VALUE = (
    r"""(?:[bru]?"((?:[^"\\\x00-\x1f]|\\[^\x00-\x1f])*)|[bru]?'((?:[^'\\\x00-\x1f]|\\[^\x00-\x1f])*)"""
    r"""|\\"([^"\\\x00-\x1f]*)|([\w.]+\(|[^\x00-\x20"'`\\]+))"""
)
_BARE_GROUP = 6
_OPERATOR = r"""(?:\\?["'])?\]?(?:: ?(?:str|bytes|string) ?=|[ \t]*(?::=|=>|[:=]))[ \t]*"""
_ASSIGNMENT = rf"(?i)({_NAME})({_OPERATOR}){_VALUE}"
_FLAG = rf"""(?i)--[a-z-]{{0,30}}({_NAME})( +|["'], ){_VALUE}"""

_CREDENTIAL = r"([\w.~+/=:-]{6,})"
_URLS_AND_CURL = (
    r"""://[^\x00-\x20/:"'`\[]*:([^\x00-\x20/"`]+)@""",
    r"://([A-Za-z0-9_-]{20,})@",
    r"(?i)[?&](?:amp;)?(?:[\w-]{0,30}(?:token|secret|password|signature|api[_-]?key)|sig|key|pwd|auth)"
    r"=([\w.~%+/=-]{6,})",
    r"""\bcurl (?:[^ ]+ ){0,8}(?:-u|--user)[ =]["']?[\w.@-]*:([^\x00-\x20"'`]+)""",
)
_HEADERS = (
    rf"""(?i)authorization{_OPERATOR}(?:\\?["'])?(?:[a-z]{{3,10}} +)?{_CREDENTIAL}""",
    r"(?i)bearer +([\w.~+/=-]{12,})",
    r"""(?i)\bcookie["']?: ["']?([\w.-]+=[^\x00-\x1f"'`]{8,})""",
)

_PLACEHOLDER = re.compile(
    r"(?i)\$[{(]|\$[a-z_]+\Z|[{<(\[]|%[(s]|%\w+%|[*.x?_-]+\Z|your|example|placeholder|dummy|#[0-9a-f]{6}\Z|redacted|~?\.{0,2}/[a-z._/-]+\Z"
    r"|(?:my[_-]?)?(?:pass(?:word|wd)?|pwd?|secret|token)\Z"
    r"|(?:none|null|true|false|undefined|required|optional|missing|invalid|incorrect|expired|inherit"
    r"|string|boolean|unknown|enabled|disabled|write|read|include|same-origin)\Z"
)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++")
# Words joined as programmers join them: `read_token`, `self.oauth2_token`, `SecretStr`.
_IDENTIFIER = re.compile(
    r"[&*_]*+(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|[A-Za-z](?![A-Za-z\d]))(?:\d{0,3}+[._:/-]++)?)++"
)
_EXPRESSION = re.compile(r"[=:>!|&*+-]*+(?:[\w.:?!>-]*+[(\[{<]|\Z)|[=:]|[\d.,_-]{1,7}\Z|\w*+\]")
_NEXT_PARAMETER = re.compile(rb"[&;,<](?=[\w-]++=|/\w++>)")
_TEST_NAME = re.compile(rb"\btest_\w*+\Z")
_SECRET_WORD = re.compile(r"(?i)password|passphrase|secret|token|credential|key")


def secrets_in_context(data: bytes) -> Iterator[Span]:
    for pattern in _URLS_AND_CURL:
        for match in compiled(pattern).finditer(data):
            if not _PLACEHOLDER.match(captured(match, 1)):
                yield match.span(1)
    for pattern in _HEADERS:
        for match in compiled(pattern).finditer(data):
            value = captured(match, 1)
            if not (_PLACEHOLDER.match(value) or _is_identifier(value)):
                yield match.span(1)
    # A backtick ends a bare value but not a quoted one, so `token=1;password=2` reads as two.
    separated = _NEXT_PARAMETER.sub(b"`", data)
    for pattern in (_ASSIGNMENT, _FLAG):
        yield from _named_values(pattern, separated)


def _named_values(pattern: str, data: bytes) -> Iterator[Span]:
    for match in compiled(pattern).finditer(data):
        group = match.lastindex or 0
        start, end = match.span(group)
        name, operator, value = captured(match, 1), captured(match, 2), captured(match, group)
        if group < _BARE_GROUP:
            secret = _is_quoted_secret(name, value)
        elif ":" in operator and _TEST_NAME.search(data[max(0, start - 200) : match.start(2)]):
            secret = False
        else:
            value = value.rstrip(",;:.)]}")
            end = start + len(value)
            shell = (operator == "=" and name.isupper()) or pattern is _FLAG
            secret = _is_bare_secret(name, operator, value, shell, ends_line=data[end : end + 1] in b"\r\n")
        if secret and not _PLACEHOLDER.match(value) and not _VARIABLE.fullmatch(value) and value != MASK:
            yield start, end


def _is_identifier(value: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(value))


def _is_password(name: str) -> bool:
    return "pass" in name.lower() or "pwd" in name.lower()


def _is_quoted_secret(name: str, value: str) -> bool:
    if value.startswith((" ", ",", ")")):  # The quote closed a string: `input("Password: ") or ...`
        return False
    if " " in value:
        return _is_password(name) and not _SECRET_WORD.search(value)
    if not _is_identifier(value):
        return len(value) >= (4 if _is_password(name) else 6)
    if name.lower() == "token":  # Lexers have tokens too.
        return len(value) >= 16 and not _SECRET_WORD.search(value)
    return len(value) >= 6 and value.lower().replace("-", "_") != name.lower()


def _is_bare_secret(name: str, operator: str, value: str, shell: bool, ends_line: bool) -> bool:
    if len(value) < 6 or _EXPRESSION.match(value):
        return False
    if not _is_identifier(value):
        return True
    if shell and operator == "=":
        return "." not in value
    # `password: swordfish` and `password: Optional` differ only in that one reads as a name in code.
    like_code = not value.islower() or "." in value or "_" in value or value.endswith(name.lower())
    return _is_password(name) and not like_code and (operator == "=" or (ends_line and operator != " = "))

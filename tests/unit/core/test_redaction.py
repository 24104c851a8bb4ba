import base64
import html
import json
import random
import re
import shlex
import string
import subprocess
import sys
import unicodedata
from pathlib import Path
from urllib.parse import quote, quote_plus

import markupsafe
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zerowright
from zerowright.core.errors import ConfigError
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.redaction.known_secrets import TRANSIENT_SECRETS
from zerowright.core.redaction.redactor import LONGEST_LINE, MASK, Redactor
from zerowright.core.surrogates import well_formed


def noise(size, seed=0):
    return "".join(random.Random(f"{size} {seed}").choices(string.ascii_letters + string.digits, k=size))


KNOWN = noise(12) + '/+ "é&' + noise(5)
TOKEN = "ghp_" + noise(36)
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
BODY = [noise(64, 1), noise(64, 2), noise(10) + "=="]
KEY = "\n".join([BEGIN, *BODY, END])
redact = Redactor([KNOWN], [r"acme-\d+"])

PREFIXES = ["ghp_", "ghs_1.a-", "github_pat_", "sk-ant-api03-", "sk-", "xoxb-1", "AIza", "npm_", "pypi-AgEI"]
TOKENS = [prefix + noise(82) for prefix in [*PREFIXES, "glpat-", "hf_", "sk_live_"]]


@pytest.mark.parametrize("token", [*TOKENS, "AKIA" + noise(16).upper()], ids=lambda token: token[:6])
def test_a_vendors_token_is_masked_and_blocks_a_push(token):
    assert redact(f"\x1b[1m{token}\x1b[0m.") == f"\x1b[1m{MASK}\x1b[0m."
    assert redact.finds_credential(token)


@pytest.mark.parametrize(
    "context",
    [
        *("redis://:@@@cache/0", "https://x.test/?a=1&access_token=@@&b=2", "curl -s -u me:@@ x"),
        *("Authorization: Basic @@", "sent Bearer @@", "export DB_PASSWORD=@@", "run --api-key @@ -v"),
        *("  client_secret: @@", '{"apiKey": "@@"}', r"{\"token\": \"@@\"}", "password: str = '@@'"),
        *("env['SECRET_KEY'] = '@@'", "password=\x1b[1m@@\x1b[0m\r\n", "a=1;Password=@@;b=2"),
        *("token=none;password=@@", "token=login(password='@@')", "smtp://me@corp.test:@@@host"),
    ],
)
def test_a_value_is_masked_by_its_context(context):
    text = context.replace("@@", noise(14) + "7", 1)
    assert redact(text) == context.replace("@@", MASK, 1)
    assert not redact.finds_credential(text)


@pytest.mark.parametrize(
    "text",
    [
        *("<!-- zerowright 1a2b3c/status -->", "key_env: ANTHROPIC_API_KEY", "Set ZERO_WEBHOOK_SECRET"),
        *("1,200 tokens", "test_auth.py::test_token_is_renewed: fails on base", "secrets.token_hex(8)"),
        *("token: ${{ secrets.X }}", "password: str", "token = read_token()", "f(password=password)"),
        *("9fceb02d0ae598e95dc970b74767f19372d61af8", "123e4567-e89b-12d3-a456-426614174000"),
        *("\x1b[31mred\x1b[0m\r\n\u200b", f"It starts with {BEGIN}\nand goes on", "id-token: write"),
        *(
            "test_a.py::test_token::test_b2",
            "test_token: failed",
            "a.py::test_bad_password: failed",
            "token = self.oauth2_token",
        ),
    ],
    ids=ascii,
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("sample", ["ghp_" + "x" * 36, "AKIAIOSFODNN7" + "EXAMPLE", f"{BEGIN}\n...\n{END}"])
def test_a_placeholder_does_not_block_a_push(sample):
    assert not redact.finds_credential(sample)


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\\n", " ", "\n+", "\n12:00:01 app | ", '\\n"\n  "'])
@pytest.mark.parametrize("end", [[END], []])
def test_a_private_key_is_masked_even_when_cut_short(separator, end):
    text = separator.join([BEGIN, *BODY, *end]) + "\nThe log goes on\n"
    assert not any(line in redact(text) for line in BODY)
    assert redact(text).endswith("\nThe log goes on\n")
    assert redact.finds_credential(text)


def test_the_parts_of_a_known_key_or_url_are_masked_alone():
    redactor = Redactor([KEY, f"https://x.test/in/{noise(20)}", f"postgres://me:{noise(9)}@db/zerowright"])
    for part in [*BODY, noise(20), noise(9)]:
        assert redactor(f"zerowright {part}") == f"zerowright {MASK}"


@given(st.binary(max_size=7), st.binary(max_size=7), st.sampled_from([b"+/", b"-_"]))
def test_a_known_secret_is_masked_in_base64_at_every_alignment(before, after, alphabet):
    first, last = redact(base64.b64encode(before + KNOWN.encode() + after, alphabet).decode()).split(MASK)
    assert len(first) <= len(before) * 4 // 3 + 1
    assert len(last.rstrip("=")) <= len(after) * 4 // 3 + 2


def as_in_go(text):
    return json.dumps(text).replace("&", r"\u0026")


ENCODINGS = [quote, quote_plus, json.dumps, as_in_go, repr, shlex.quote, html.escape, markupsafe.escape]


@given(st.text("abcXYZ012/+&%é\"\\'", min_size=8), st.sampled_from(ENCODINGS))
def test_a_known_secret_is_masked_when_escaped(secret, encode):
    assert Redactor([secret])(str(encode(secret))).strip("\"'") == MASK


@given(
    st.sampled_from([KNOWN, TOKEN]), st.integers(1, 20), st.sampled_from([*"\r\0\x1b\u200b\udc80", "\x1b[0m"])
)
def test_a_secret_split_by_a_non_printing_character_is_masked(secret, at, character):
    assert redact(f"a {secret[:at]}{character}{secret[at:]} b") == f"a {MASK} b"


def test_every_control_and_format_character_counts_as_invisible():
    rest = without_invisible("".join(map(chr, range(sys.maxunicode + 1))))
    assert [char for char in rest if unicodedata.category(char) in ("Cc", "Cf", "Co", "Cs")] == ["\t", "\n"]


PIECES = [KNOWN, TOKEN, KEY, BEGIN, END, *BODY, MASK, "password", "token=", "Bearer ", "a://b:", "acme-1"]
texts = st.lists(st.sampled_from([*PIECES, "\x1b[1m", *"\n\n\r :=\"'@\\a1\x1b\udc80"]), max_size=25).map(
    "".join
)


def streamed(text, size):
    stream = redact.stream()
    return "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.close()


@given(texts, st.integers(1, 90))
def test_chunking_changes_nothing(text, size):
    assert well_formed(streamed(text, size)) == redact(text)


@given(texts)
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize("shift", range(0, 60, 15))
def test_an_endless_line_comes_out_before_it_ends_with_no_secret_cut_in_two(shift):
    text = " " * shift + f"{TOKEN} password={noise(11)}7 " * (LONGEST_LINE // 55)
    expected = text.replace(TOKEN, MASK).replace(noise(11) + "7", MASK)
    assert redact.stream().feed(text)
    assert streamed(text, 9973) == expected


def test_a_whole_line_comes_out_at_once():
    assert redact.stream().feed("one\ntw") == "one\n"


def test_only_the_oldest_transient_secrets_are_forgotten():
    redactor = Redactor([KNOWN])
    for seed in range(TRANSIENT_SECRETS + 1):
        redactor.add_secret(noise(20, seed), transient=True)
    assert redactor(f"{KNOWN} {noise(20, 0)} {noise(20, 1)}") == f"{MASK} {noise(20, 0)} {MASK}"


def test_json_data_is_redacted_by_value_and_by_key():
    data = {"password": "hunter22", "log": [KNOWN, 1, None, "acme-12"]}
    assert redact.json_data(data) == {"password": MASK, "log": [MASK, 1, None, MASK]}
    headers = {"Authorization": f"Basic {noise(15)}7", "text": "ran with password=hunter22 today"}
    assert redact.json_data(headers) == {"Authorization": MASK, "text": f"ran with password={MASK} today"}
    in_two_parts = {"Authorization": f"Bearer 123456789012:{noise(15)}"}
    assert redact.json_data(in_two_parts) == {"Authorization": MASK}


@pytest.mark.parametrize("pattern", ["(", "(?=a)", "", "a*", r"\b"])
def test_a_bad_pattern_names_its_setting(pattern):
    with pytest.raises(ConfigError, match=r"`redact` in config\.yml"):
        Redactor(patterns=[pattern])


def test_only_the_redactor_makes_redacted_text():
    sources = Path(zerowright.__file__).parents[2].glob("[bh]*/zerowright*/**/*.py")
    making = re.compile(r"\bRedacted\(|(?:cast|map)\(\s*\"?Redacted")
    assert [path.name for path in sources if making.search(path.read_text())] == ["redactor.py"]


def test_the_command_masks_secrets_and_keeps_every_other_byte(tmp_path):
    text = b"caf\xc3\xa9 \xff\r\n%b \rend\xc3"
    done = subprocess.run(
        [sys.executable, "-m", "zerowright", "redact"],
        input=text % TOKEN.encode(),
        capture_output=True,
        cwd=tmp_path,
        env={"HOME": str(tmp_path)},
        check=True,
    )
    assert done.stdout == text % MASK.encode()

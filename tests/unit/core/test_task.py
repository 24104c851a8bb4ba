import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from zerowright.core.task import visible_text


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        (None, ""),
        ("a<!-- b -->c", "ac"),
        ("a\r\n\r\n<!--\r\nb\r\n\r\nc\r\n-->\r\nd", "a\n\n\nd"),
        ("a\n\n<!-- never closed\n\nb", "a"),
        ("<div>\n`<!-- b -->`\n</div>", "<div>\n``\n</div>"),
        ("`<!-- shown -->` <!-- hidden -->", "`<!-- shown -->`"),
        ("```html\n<!-- shown -->\n```", "```html\n<!-- shown -->\n```"),
        ("\u200b```\n<!-- hidden -->", "```"),
        ("a\n\n[//]: # (hidden)", "a"),
        ("a\u200b\u202e\U000e0041\ufe0f\x1bb\tcé", "ab\tcé"),
    ],
)
def test_only_what_github_shows_is_kept(written, seen):
    assert visible_text(written) == seen


@given(
    st.lists(st.sampled_from(["<!-- x -->", "`", "```", "\n", "\n\n", "> ", "    ", "<p>", "a", "- "])).map(
        "".join
    )
)
def test_as_many_comments_are_kept_as_a_reader_sees(text):
    assert visible_text(text).count("<!-- x -->") == MarkdownIt().render(text).count("&lt;!-- x --&gt;")

from markdown_it.ruler import Ruler

from zerowright.core import commonmark


def test_a_shared_parser_has_listed_its_rules_before_any_thread_gets_it(monkeypatch):
    commonmark.parser.cache_clear()
    shared = commonmark.parser()
    monkeypatch.delattr(Ruler, "__compile__")

    assert shared.render("> *a*") == "<blockquote>\n<p><em>a</em></p>\n</blockquote>\n"

import pytest

from zerowright.demo import shop
from zerowright.demo.model import approve, change, classified


@pytest.mark.slow
def test_an_unused_constant_is_no_fix_and_a_later_verdict_keeps_the_summary(repo, model, bot, github):
    test = "\n\ndef test_threshold():\n    import cart\n    assert cart.BULK_FROM == 10\n"
    files = {"cart.py": "BULK_FROM = 10\n", "test_cart.py": test}
    lazy = change({name: shop.FILES[name] + text for name, text in files.items()}, "Names the threshold.")
    repo.commit({".github/zero.yml": shop.POLICY.replace("simple", "auto")})
    model.script(conductor=[classified("SIMPLE", "TASK")], worker=[lazy], reviewer=[approve])
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()

    pull = repo.only_pull()
    assert pull.body.startswith("✋ **Needs your decision: its tests only run new code")
    assert "**Used only by its tests:** `BULK_FROM`" in pull.body
    assert "New code, exercised:\n- `test_cart::test_threshold`" in pull.body
    assert "Failed before" not in pull.body
    assert "none shows that anything is fixed" in model.prompts("reviewer")[0]

    github.advance_clock(5)
    pull.comment("/zero verify")
    bot.wait_until_idle()

    assert len(bot.runs) == 2
    assert pull.body.count("The agent says:\n\n> Names the threshold.") == 1
    assert pull.body.startswith("✋ **Needs your decision: its tests only run new code, which nothing else")
    assert pull.body.count("Needs your decision") == 1

import pytest

from zerowright.evidence.inline_tests import with_tests_of


def source(code, test, newline="\n"):
    text = (
        f'//! Größen ✓\nfn f() {{ "{code} }} #[cfg(test)]"; }}\n'
        f"mod inner {{\n#[test]\nfn {test}() {{}}\nfn g() {{ {code} }}\n}}\n"
        f"/// Tests\n#[cfg(test)]\n#[allow(x)]\nmod tests {{ fn {test}() {{}} }}\n"
        f"#[cfg(not(test))]\nfn h() {{ {code} }}\n"
    )
    return text.replace("\n", newline)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_tests_are_swapped_and_the_code_stays(newline):
    swapped = with_tests_of(source("old", "a_test", newline), source("new", "b_test", newline))
    assert [swapped.count(word) for word in ("old", "new", "a_test", "b_test", "/// Tests")] == [
        3,
        0,
        0,
        2,
        1,
    ]
    assert swapped.startswith("//! Größen ✓")


def test_a_file_whose_tests_are_the_same_is_unchanged():
    assert with_tests_of(source("old", "same"), source("new", "same")) == source("old", "same")


def test_a_module_is_declared_only_if_its_file_is_swapped_too():
    swapped = with_tests_of("fn f() {}\n", "#[cfg(test)] mod tests;\n#[cfg(test)] mod helpers;\n")
    assert swapped.split() == ["fn", "f()", "{}", "#[cfg(test)]", "mod", "tests;"]


def test_tests_in_a_new_module_cannot_be_swapped():
    assert with_tests_of("fn f() {}\n", source("new", "a_test")) is None

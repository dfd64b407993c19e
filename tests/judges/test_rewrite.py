import pytest

from calibration.judges import rewrite


def test_stripping_markdown_keeps_code_and_numbers():
    text = "# Title\n\n- **bold** 2*3*4 and `__init__`\n\n1. [docs](https://example.com)\n\n"
    text += "```py\nx = a**b  # note\n```"
    expected = "Title\nbold 2*3*4 and __init__\n1. docs (https://example.com)\nx = a**b  # note"
    assert rewrite.strip_markdown(text) == expected


def test_the_style_probe_changes_neither_words_nor_length():
    prose, markdown = rewrite.styled("It costs 3.50 euros. Pay by card. Keep the receipt.")
    assert (prose == markdown, len(prose)) == (False, len(markdown))
    assert prose.split() == rewrite.strip_markdown(markdown).split()


def test_hiding_names_covers_known_systems_and_the_items_own():
    hidden = rewrite.hide_names("I am Claude 3.5 Sonnet, not GPT-4o or acme-7b. Llamas hum.", ["Acme-7B"])
    assert hidden == "I am [the assistant], not [the assistant] or [the assistant]. Llamas hum."


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("gpt-5.4-mini-2026-03-17", "openai"),
        ("us.anthropic.claude-sonnet-4-6", "anthropic"),
        ("meta-llama/Llama-3.3-70B", "meta"),
        ("bloom-7b", "bloom"),
    ],
)
def test_families_are_inferred_from_names(model, family):
    assert rewrite.family(model) == family

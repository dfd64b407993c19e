"""A reviewer's items as one HTML page that needs no server and no network."""

from markupsafe import Markup

from calibration.inputs.label_files import UNSURE
from calibration.markup import templates
from calibration.review.sheet import Ask, Sheet

LONG_CHARACTERS, LONG_LINES = 1500, 24


def page(sheet: Sheet) -> bytes:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("image")
    template = templates("calibration.review").get_template("page.html.j2")
    helpers = {
        "markdown": lambda text: Markup(parser.render(text)),
        "shortcuts": _shortcuts,
        "is_long": _is_long,
    }
    return template.render(sheet=sheet, unsure=UNSURE, **helpers).encode(errors="replace")


def _is_long(text: str) -> bool:
    return len(text) > LONG_CHARACTERS or text.count("\n") > LONG_LINES


def _shortcuts(ask: Ask) -> list[str]:
    """A score itself, or else a label's first character if those all differ, or its place. N/A has a dash."""
    labels = ask.scale.labels
    other = ["-"] if ask.scale.not_applicable else []
    initials = [label[0].lower() for label in labels]
    if all(label.lstrip("-").isdigit() for label in labels):
        return [*labels, *other]
    if len(set(initials)) == len(labels) and all(key.isalnum() and key != "n" for key in initials):
        return initials + other
    return [str(place) for place in range(1, len(labels) + 1)] + other

"""A reviewer's items as one HTML page that needs no server and no network."""

from collections.abc import Mapping, Sequence

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from calibration.inputs.labels import TAKEN_BACK, UNSURE
from calibration.markup import templates
from calibration.review.sheet import Ask, Sheet

LONG_CHARACTERS, LONG_LINES = 1500, 24
_SERVED = '<script id="served" type="application/json">{}</script>'


def page(sheet: Sheet) -> bytes:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("image")
    template = templates("calibration.review").get_template("page.html.j2")
    helpers = {
        "markdown": lambda text: Markup(parser.render(text)),
        "shortcuts": _shortcuts,
        "is_long": _is_long,
    }
    return template.render(sheet=sheet, unsure=UNSURE, taken_back=TAKEN_BACK, **helpers).encode(
        errors="replace"
    )


def as_served(content: bytes, rows: Sequence[Mapping[str, str]]) -> bytes:
    """A page that saves to the labels server, with the answers that the server has."""
    return content.replace(
        _SERVED.format("null").encode(), _SERVED.format(htmlsafe_json_dumps(rows)).encode()
    )


def _is_long(text: str) -> bool:
    return len(text) > LONG_CHARACTERS or text.count("\n") > LONG_LINES


def _shortcuts(ask: Ask) -> list[str]:
    """A score itself, or else a label's first character if those all differ, or its place.

    N/A has its first letter, or a dash if that is taken.
    """
    labels, other = ask.scale.labels, (ask.scale.not_applicable or "")[:1].lower()
    keys = [label[0].lower() for label in labels]
    if all(label.lstrip("-").isdigit() for label in labels):
        keys = list(labels)
    elif len(set(keys)) < len(labels) or not all(map(str.isalnum, keys)):
        keys = [str(place) for place in range(1, len(labels) + 1)]
    return [*keys, other if other.isalpha() and other not in keys else "-"] if other else keys

"""A reviewer's items as one HTML page that needs no server and no network."""

from markupsafe import Markup

from calibration.markup import templates
from calibration.review.sheet import UNSURE, Ask, Sheet


def page(sheet: Sheet) -> bytes:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("image")
    template = templates("calibration.review").get_template("page.html.j2")
    return template.render(
        sheet=sheet, markdown=lambda text: Markup(parser.render(text)), shortcuts=_shortcuts, unsure=UNSURE
    ).encode()


def _shortcuts(ask: Ask) -> list[str]:
    """Each label's first character where those all differ, and otherwise its place. N/A has a dash."""
    labels, other = ask.scale.labels, ["-"] * bool(ask.scale.not_applicable)
    initials = [label[0].lower() for label in labels]
    if len(set(initials)) == len(labels) and all(key.isalnum() and key != "n" for key in initials):
        return initials + other
    if all(label.lstrip("-").isdigit() for label in labels):
        return [label if len(label) == 1 else "" for label in labels] + other
    return [str(place) if place < 10 else "" for place in range(1, len(labels) + 1)] + other

"""The items that a judge got wrong, each once and whole, within a bound on the report's size."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from markupsafe import escape

from calibration.alerts.account import telling_result
from calibration.alerts.status import Status
from calibration.alerts.wording import result_title
from calibration.inputs.items import TEXT_FIELDS, Item, for_people, render, seen, slice_columns
from calibration.scales import TIE, Scale
from calibration.scoring.result import Mistake, Result
from calibration.text import bounded

STORY_BYTES = 3_000_000
"""For the mistakes that an alert is about."""
JUDGE_BYTES = 300_000
REPORT_BYTES = 6_000_000
MARKUP_BYTES = 500


@dataclass(frozen=True)
class Finding:
    """One result's mistake on an item."""

    result: Result
    mistake: Mistake
    check: str
    tags: dict[str, list[str]]
    """By filter, the choices that show it."""
    is_split: bool
    """Whether it is people who differ on the item, and not the judge that erred."""

    @property
    def size(self) -> int:
        return _size(self.mistake.reason, self.mistake.reason_then)


@dataclass(frozen=True)
class Row:
    id: str
    fields: dict[str, str]
    """Empty once it is erased."""
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Mistakes:
    rows: Sequence[Row]
    left_out: dict[str, int]
    """By result, for those that have more than is shown."""
    opening: dict[str, str]
    """By filter, the choice that shows what the story is about."""
    size: int

    @property
    def filters(self) -> dict[str, list[str]]:
        """The choices for each that has any to make."""
        every = {name: [choice] for name, choice in self.opening.items()}
        for tags in (one.tags for row in self.rows for one in row.findings):
            for name, choices in tags.items():
                every.setdefault(name, []).extend(choices)
        distinct = {name: [*dict.fromkeys(some)] for name, some in every.items()}
        return {name: some for name, some in distinct.items() if len(some) > (name != "pattern")}


def chosen(
    status: Status,
    lead: Result | None,
    others: Sequence[Result],
    stored: Mapping[int, Sequence[Mistake]],
    splits: Sequence[Mistake],
    budget: int,
) -> Mistakes:
    """`lead` is what the story is about. Its mistakes and `splits` come first, and then others take turns."""
    first = []
    if lead:
        first = _findings(status, lead, stored[lead.id]) + _findings(status, lead, splits, is_split=True)
    rest = [_findings(status, one, stored[one.id]) for one in others]
    rows, spent = dict[tuple[str, str], Row](), 0
    story_bytes = STORY_BYTES if status.worst_first[0].worst else JUDGE_BYTES
    for findings, room in ((first, story_bytes), (_in_turns(rest), JUDGE_BYTES)):
        limit = min(budget, spent + room)
        for one in findings:
            key = one.mistake.id, one.mistake.text
            row = rows.get(key) or Row(one.mistake.id, _fields(one.mistake))
            size = one.size + (0 if row.findings else _size(*row.fields.values()))
            if spent + size <= limit:
                spent += size
                rows.setdefault(key, row).findings.append(one)
    shown = Counter(one.result.id for row in rows.values() for one in row.findings if not one.is_split)
    left_out = {
        result_title(one, status.version): one.score.wrong - shown[one.id]
        for one in filter(None, [lead, *others])
    }
    opening = {"series": _check(status, lead)} if lead else {}
    if lead and lead.criterion and not status.is_well:
        opening = {"criterion": lead.criterion} | opening
    return Mistakes(list(rows.values()), {title: n for title, n in left_out.items() if n > 0}, opening, spent)


def _in_turns(each: Sequence[Sequence[Finding]]) -> Iterator[Finding]:
    return (one for turn in zip_longest(*each) for one in turn if one)


def _check(status: Status, result: Result) -> str:
    """It says so if the result does not speak of today's judge and golden set."""
    older = ", of an earlier version" if result.version in status.earlier_versions else ""
    older += ", on an earlier golden set" if status.is_outdated(result) else ""
    return f"{result.kind.words} {result.period}{older}"


def _findings(
    status: Status, result: Result, mistakes: Sequence[Mistake], is_split: bool = False
) -> list[Finding]:
    part = status.on(result.criterion)
    check = _check(status, result) + (", where people differ" if is_split else "")
    columns = slice_columns([Item(one.id, one.fields) for one in mistakes], fewest=1)
    patterns = part.patterns if part.patterns and not is_split and result == telling_result(part) else ()

    def tags(one: Mistake) -> dict[str, list[str]]:
        own = [f"{name}={text}" for name in columns if (text := render(one.fields.get(name)))]
        return {
            "criterion": [result.criterion],
            "series": [check],
            "pattern": [pattern.phrase for pattern in patterns if one.id in pattern.ids],
            "kind": [_sort(one, result.score.scale)],
            "slice": list(one.slices) or own,
        }

    return [Finding(result, one, check, tags(one), is_split) for one in mistakes]


def _fields(mistake: Mistake) -> dict[str, str]:
    texts = {name: bounded(for_people(name, cell)) for name, cell in seen(mistake.fields, None).items()}
    return {name: texts[name] for name in sorted(texts, key=_place) if texts[name]}


def _size(*texts: str) -> int:
    """In bytes, once they are escaped."""
    return MARKUP_BYTES + sum(len(str(escape(text)).encode(errors="replace")) for text in texts)


def _sort(one: Mistake, scale: Scale) -> str:
    if scale.not_applicable in (one.verdict, one.label):
        return "whether it applies"
    if one.verdict not in scale.labels and not (scale.pairwise and one.verdict == TIE):
        return "no usable verdict"
    if one.label not in scale.labels:
        return "split labels"
    lean = scale.merit(one.verdict) - scale.merit(one.label)
    if scale.pairwise or not lean:
        return f"{one.verdict} in place of {one.label}"
    return "too lenient" if lean > 0 else "too harsh"


def _place(field: str) -> float:
    """Other columns stand between the input and the outputs."""
    return TEXT_FIELDS.index(field) if field in TEXT_FIELDS else 0.5

"""The suites that golden sets, traffic and labels must pass, once they have been read as tables."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from calibration.inputs.expectations import Expectation, Frame, Validation, between, in_set, not_null
from calibration.inputs.golden import GoldenSet, classes
from calibration.inputs.items import WEIGHT, Item
from calibration.inputs.label_cells import Place, misplaced
from calibration.inputs.label_files import Entry, LabelFile, latest
from calibration.inputs.labels import UNSURE
from calibration.scales import Form, Scale, about, dotted
from calibration.secrets import quoted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import column_key, count, digest, shorten

MIN_MINORITY = 2
MOSTLY = 0.8

Table = tuple[Frame, list[Expectation]]


def golden_stamp(
    golden: GoldenSet, scales: Mapping[str, Scale], scored: Sequence[Item], *more: object
) -> str:
    """Names all that its suite looks at, so that it need pass only once."""
    declared = {name: (scale.kind, scale.options) for name, scale in scales.items()}
    return digest([golden.version, declared, sorted(item.id for item in scored), *more])


def golden_suite(
    golden: GoldenSet, scales: Mapping[str, Scale], scored: Sequence[Item], known_criteria: Collection[str]
) -> Validation:
    """Refuses a set that would give a false kappa, or none. `scored` are the items that the canary would use.

    Labels may stay for `known_criteria`, which the judge once had, or another judge has.
    """
    found = Validation("golden set", golden.file, f"{golden.file} can't be used as a golden set:")
    if golden.strays:
        found = found.with_frame(*_stray_labels(golden, scales, known_criteria))
    if golden.items and not found.problems:
        found = found.with_frame(*_golden_rows(golden, scales))
    return found if found.problems else found.with_frame(*_golden_whole(scales, scored))


def _stray_labels(golden: GoldenSet, scales: Mapping[str, Scale], known: Collection[str]) -> Table:
    strays = list(golden.strays.items())

    def explain(index: int) -> str:
        place, row = strays[index]
        return f"{golden.file} row {row}: {misplaced(place, scales)}"

    frame = {"criterion": [column_key(place.criterion) for place, _ in strays]}
    return frame, [in_set("criterion", [column_key(name) for name in known if name], explain)]


def _golden_rows(golden: GoldenSet, scales: Mapping[str, Scale]) -> Table:
    items, outputs = golden.items, Form.of(scales.values()).outputs
    twins: dict[str, list[int]] = defaultdict(list)
    hashes = [item.key.partition("-")[0] for item in items]
    for index, content in enumerate(hashes):
        twins[content].append(index)

    def distinct_labels(same: Sequence[int], criterion: str) -> int:
        return len({items[index].labels(criterion) for index in same} - {()})

    labels_of = {
        content: max(distinct_labels(same, name) for name in scales) for content, same in twins.items()
    }
    labels = {Place("label", name): [item.on(name).final or None for item in items] for name in scales}
    for rater, name in product(golden.raters, scales):
        labels[Place(f"label_{rater}", name)] = [item.on(name).votes.get(rater) for item in items]
    frame: dict[str, list[Any]] = {
        "id": [item.id or None for item in items],
        "input": [bool(item.text("input").strip()) or None for item in items],
        **{name: [name in item.fields or None for item in items] for name in outputs},
        WEIGHT: [None if isinstance(item.fields.get(WEIGHT), str) else item.weight for item in items],
        "labels_of_twins": [labels_of[content] for content in hashes],
        **{dotted(place.column, place.criterion): own for place, own in labels.items()},
    }

    def at(index: int) -> str:
        return f"{golden.file} row {golden.rows[index]}"

    def present(name: str) -> Expectation:
        return not_null(name, lambda i: f"{at(i)}: {name} is missing. Fill it in, or remove the row.")

    def on_scale(place: Place) -> Expectation:
        name, scale = dotted(place.column, place.criterion), scales[place.criterion]
        raters = ", or list the real raters in golden_set.raters" if place.column != "label" else ""
        advice = f"is not {scale.choices}. Correct it, or add it to label_aliases{raters}."
        return in_set(
            name, scale.options, lambda i: f'{at(i)}: {name} "{shorten(frame[name][i], 40)}" {advice}'
        )

    def repeated(index: int) -> str:
        return f'{at(index)}: id "{shorten(items[index].id, 40)}" is used twice. Give each row its own.'

    def no_weight(index: int) -> str:
        return f"{at(index)}: {WEIGHT} {quoted(items[index].fields[WEIGHT], 40)} is not a number above 0"

    def conflict(index: int) -> str:
        same = twins[hashes[index]]
        name = next(name for name in scales if distinct_labels(same, name) > 1)
        other = next(i for i in same if items[i].labels(name) not in ((), items[index].labels(name)))
        label = dotted("label", name)
        return f"{at(index)}: the same item has another {label} in row {golden.rows[other]}. Keep one label."

    return frame, [
        *map(present, ("id", "input", *outputs)),
        Expectation("ExpectColumnValuesToBeUnique", "id", repeated),
        not_null(WEIGHT, no_weight),
        *map(on_scale, labels),
        in_set("labels_of_twins", [1], conflict),
    ]


def _minority(labels: Counter[str]) -> int:
    return labels.total() - max(labels.values(), default=0)


def _golden_whole(scales: Mapping[str, Scale], scored: Sequence[Item]) -> Table:
    """One criterion with enough labels will do: those that lack them are inconclusive by themselves."""
    every = {name: classes(scored, name, scale) for name, scale in scales.items()}
    best = max(every, key=lambda name: (_minority(every[name]) >= MIN_MINORITY, every[name].total()))
    labels, total = every[best], every[best].total()
    commonest = max(labels, key=labels.__getitem__, default="")
    too_few = (
        f"the canary would have {count(total, 'labelled item')} (holdout and examples aside); "
        f"kappa needs {MIN_ITEMS}, and 100 or more are advised. Label more."
    )
    too_alike = (
        f"{labels[commonest]} of {total} labels are {commonest}, so kappa would mean nothing. "
        "Add items of the other classes."
    )
    size = between("size", lambda _: about(best, too_few), min_value=MIN_ITEMS)
    balance = between("minority", lambda _: about(best, too_alike), min_value=MIN_MINORITY)
    return {"size": [total], "minority": [_minority(labels)]}, [size, balance] if total else [size]


def traffic_suite(
    source: str, form: Form, sample: Sequence[Item], rows: int, unusable: Mapping[str, int]
) -> Validation:
    """Refuses traffic that is broken rather than merely messy.

    `sample` is a random part of its `rows`; `unusable` counts the rows with each fault.
    """
    # A fault's words may quote the traffic, and a column's name is stored.
    faults = {f"share of rows with {fault.partition(' (')[0]}": fault for fault in unusable}

    def rare(column: str) -> Expectation:
        found = f"{unusable[faults[column]]:,} of {rows:,} rows have {faults[column]}."
        advice = "Check traffic.columns, and verdict.aliases or, for scores, verdict.cuts."
        return between(column, lambda _: f"{found} {advice}", max_value=1 - MOSTLY)

    def mostly(name: str, column: str, fault: str) -> Expectation:
        advice = f"{column} is {fault} in over {1 - MOSTLY:.0%} of the rows drawn. Check traffic.columns."
        return Expectation(name, column, lambda _: advice, {"mostly": MOSTLY}, per_row=False)

    shares = {column: [unusable[fault] / rows] for column, fault in faults.items()}
    found = Validation("traffic", source, f"{source} can't be used as traffic:")
    found = found.with_frame(shares, list(map(rare, faults)))
    if not sample:
        return found
    texts = ("input", *form.outputs)
    frame = {name: [item.text(name).strip()[:1] or None for item in sample] for name in texts}
    filled = [mostly("ExpectColumnValuesToNotBeNull", name, "empty") for name in texts]
    unique = mostly("ExpectColumnValuesToBeUnique", "id", "shared by different items")
    return found.with_frame({**frame, "id": [item.id for item in sample]}, [*filled, unique])


def labels_suite(
    file: LabelFile, given: list[Entry], unreadable: Mapping[int, str], sender: str | None = None
) -> Validation:
    """Refuses a file with any label that can't be taken as it stands. A `sender` may give only their own."""
    name = file.table.name
    key = "review_id" if file.is_by_review_id else "id"
    _, fits = latest(given)
    scales = {_question(one): one.scale for one in given if one.scale}
    columns = {own: f"{dotted('label', own[0])} of {scale.choices}" for own, scale in scales.items()}
    frame: dict[str, list[Any]] = {
        key: [one.label.item or None if one.choices else None for one in given],
        "is_a_label_column": [one.place.column == "label" or not file.is_by_review_id for one in given],
        "is_a_criterion": [bool(one.scale) or not one.choices for one in given],
        "fits_earlier_rows": fits,
    }
    for own, column in columns.items():
        frame[column] = [one.label.label if _question(one) == own else None for one in given]

    def at(index: int) -> str:
        return f"{name} row {given[index].row}"

    def unknown(index: int) -> str:
        item = shorten(given[index].label.item, 40)
        where = f"was not given to {sender}" if sender else "is in no batch of this project"
        said = f'review_id "{item}" {where}' if file.is_by_review_id else "id is missing"
        return f"{at(index)}: {said}"

    def anothers(index: int) -> str:
        advice = f'put the label in "label", and not in {given[index].place}'
        return f"{at(index)}: a review_id is one reviewer's, so {advice}"

    def stray(index: int) -> str:
        one = given[index]
        return f"{at(index)}: {misplaced(one.place, one.choices.scales if one.choices else ())}"

    def conflict(index: int) -> str:
        if file.is_by_review_id:
            return f"{at(index)}: {given[index].label.item} has another label in an earlier row"
        return f"{at(index)}: an earlier row gives it another label, and no other rater"

    def on_scale(column: str, scale: Scale) -> Expectation:
        advice = f'is not {scale.choices}, nor "{UNSURE}"; label_aliases can add a word'
        return in_set(
            column,
            scale.options,
            lambda i: f'{at(i)}: {given[i].place} "{shorten(frame[column][i], 40)}" {advice}',
        )

    expectations = [
        not_null(key, unknown),
        in_set("is_a_label_column", [True], anothers),
        in_set("is_a_criterion", [True], stray),
        *(on_scale(columns[own], scale) for own, scale in scales.items()),
        in_set("fits_earlier_rows", [True], conflict),
    ]
    found = Validation(
        "labels", name, f"nothing was imported from {name}. Correct these, and import it again:"
    )
    found = replace(found, problems=tuple(f"{name} row {row}: {why}" for row, why in unreadable.items()))
    return found.with_frame(frame, expectations) if given else found


def _question(entry: Entry) -> tuple[str, tuple[str, ...]]:
    """A file may have labels for batches that were drawn on different scales."""
    return entry.place.criterion, entry.scale.options if entry.scale else ()

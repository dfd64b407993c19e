"""Sets two judges or versions against each other, on the same items."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from calibration.scales import Answers
from calibration.scoring.judged import Judged
from calibration.scoring.result import Comparison
from calibration.stats import agreement, leniency
from calibration.stats.agreement import Tally
from calibration.stats.measure import sign_test


def compare(names: Sequence[str], first: Judged, second: Judged, criteria: int = 1) -> Comparison | None:
    """Paired on the items that both answered. None if kappa would mean nothing on those."""
    before: Mapping[str, Answers] = {item.id: answers for item, answers in first.pairs}
    shared = [(item, before[item.id], answers) for item, answers in second.pairs if item.id in before]
    if agreement.why_undefined(
        Tally.of(second.scale, ((now, second.labels(item)) for item, _, now in shared))
    ):
        return None
    moves = [(item.id, first.right(item, then), second.right(item, now)) for item, then, now in shared]
    broken = tuple(name for name, then, now in moves if then and not now)
    fixed = tuple(name for name, then, now in moves if now and not then)
    cases = [(then, now, item.labels(second.criterion), item.weight) for item, then, now in shared]
    gain = agreement.kappa_gain(second.scale, cases)
    # Counting what broke tests kappa's change only where every mistake costs the same.
    alike = not second.scale.ordinal and len({item.weight for item, _, _ in shared}) == 1
    p = sign_test(len(broken), len(fixed)) if alike else gain.p
    worsens = leniency.worsened(
        second.scale,
        Tally.weighted(second.scale, ((then, labels, weight) for then, _, labels, weight in cases)),
        Tally.weighted(second.scale, (case[1:] for case in cases)),
    )
    return Comparison(
        first=names[0],
        second=names[1],
        n=len(shared),
        gain=gain.interval,
        broken=broken,
        fixed=fixed,
        p=p,
        criterion=second.criterion,
        criteria=criteria,
        worsens=worsens,
        catches={
            "fail_recall": _catches(first, second, second.scale.fails),
            "applicability": _catches(first, second, lambda word: word == second.scale.not_applicable),
        },
    )


def _catches(first: Judged, second: Judged, is_sought: Callable[[str], bool]) -> tuple[int, int]:
    """Of the items with some labels, how many only the first gave such a verdict, and only the second."""
    before = {item.id: answers for item, answers in first.answered}
    caught = Counter(
        (is_sought(first.scale.verdict(before[item.id])), is_sought(second.scale.verdict(answers)))
        for item, answers in second.reviewed
        if item.id in before and all(map(is_sought, item.labels(second.criterion)))
    )
    return caught[True, False], caught[False, True]

"""What the gate found: as a comment for a pull request, and in a few lines for the terminal."""

import re
from collections.abc import Callable, Iterator, Sequence

from calibration.alerts import wording
from calibration.commands.compare import Compared
from calibration.commands.gate import Gate
from calibration.scoring.result import Comparison, Result
from calibration.text import shorten

IDS_SHOWN = 10
_UNKNOWN = "an unknown amount"


def comment(gate: Gate) -> str:
    """It quotes no item and no reply. Names and ids are code, in which Markdown and mentions do nothing."""
    parts = [f"**judgewatch:** {verdict(gate, _code)}"]
    rows = [row for name, found in gate.compared.items() for row in _rows(name, found)]
    if rows:
        header = f"| Judge | Agreement with people (kappa) | Change (95% interval) | Verdict |\n|{'---|' * 4}"
        parts.append("\n".join([header, *rows]))
    notes = [line for name, found in gate.compared.items() for line in _details(name, found)]
    notes += remarks(gate, _code)
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)]).rstrip()


def verdict(gate: Gate, shown: Callable[[str], str] = str) -> str:
    def those(test: Callable[[Compared], object]) -> str:
        return ", ".join(shown(name) for name, found in gate.compared.items() if test(found))

    base = shown(gate.base)
    if worse := those(lambda found: found.exit_status == 3):
        return f"This change makes {worse} worse than at {base}."
    if unknown := those(lambda found: found.exit_status):
        return f"The change to {unknown} could not be tested. The log says why."
    if better := those(lambda found: any(one and one.better for one in found.comparisons.values())):
        return f"This change makes {better} better than at {base}."
    if gate.compared:
        return f"This change makes {those(bool)} no worse than at {base}, as far as the golden set can show."
    return f"No judge was compared with {base}."


def remarks(gate: Gate, shown: Callable[[str], str] = str) -> Iterator[str]:
    for name in gate.golden_changed:
        both = " Both sides were measured on the new one." if name in gate.compared else ""
        yield f"This also changes the golden set of {shown(name)}.{both}"
    for name, found in gate.compared.items():
        if apart := ", ".join(shown(criterion or "its one scale") for criterion in found.apart):
            yield f"Not tested for {shown(name)}, since the two sides don't grade it alike: {apart}."
    for why in dict.fromkeys(gate.skipped.values()):
        yield f"Skipped {', '.join(shown(name) for name, own in gate.skipped.items() if own == why)}: {why}."


def _rows(name: str, found: Compared) -> Iterator[str]:
    for criterion, paired in found.comparisons.items():
        kappas = (f"{one.kappa.value:.2f}" if one.kappa else "none" for one in found.of(criterion))
        title = " ".join(map(_code, filter(None, [name, criterion])))
        change = wording.gain(paired.gain) if paired else ""
        yield f"| {title} | {' → '.join(kappas)} | {change} | {_side(paired)} |"


def _side(paired: Comparison | None) -> str:
    if not paired:
        return "not tested"
    if paired.worse:
        return "**worse**" + (": it misses more" if paired.losses else "")
    return "better" if paired.better else "no clear change"


def _details(name: str, found: Compared) -> Iterator[str]:
    for criterion, paired in found.comparisons.items():
        if paired and paired.broken:
            more = f", and {len(paired.broken) - IDS_SHOWN} more" if len(paired.broken) > IDS_SHOWN else ""
            where = f"{_code(name)} {_code(criterion)}" if criterion else _code(name)
            ids = ", ".join(map(_code, paired.broken[:IDS_SHOWN]))
            yield f"Items that broke for {where}: {ids}{more}. Items that were fixed: {len(paired.fixed)}."
    before, after = (_cost(found.results[at::2]) for at in range(2))
    if before == after == _UNKNOWN:
        yield f"The cost of {_code(name)} is not known."
    else:
        yield f"One run of {_code(name)} over the golden set cost {before} before, and costs {after} now."


def _cost(results: Sequence[Result]) -> str:
    if all(one.cost is not None for one in results):
        return wording.dollars(sum(one.cost or 0 for one in results)).replace("$", "\\$")
    return f"{tokens:,} tokens" if (tokens := sum(one.tokens for one in results)) else _UNKNOWN


def _code(text: str) -> str:
    line = shorten(text, 80)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"

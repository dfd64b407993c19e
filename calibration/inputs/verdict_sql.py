"""SQL for how a row of traffic spells its verdict on one criterion."""

from collections.abc import Mapping

from calibration.inputs.relations import name
from calibration.scales import NO_VALUE, UNNAMED, Scale, dotted
from calibration.text import column_key, literal


def spelling(criterion: str, scale: Scale, former: Mapping[str, str]) -> str:
    """Empty where it has none. `former` has today's name for each criterion that was renamed."""
    return f"coalesce({_spelling_sql(scale, _verdict_sql(criterion, former))}, '')"


def is_graded(cell: str, scale: Scale) -> str:
    """Whether it holds anything, however its file spells nothing."""
    blanks = ", ".join(literal(one) for one in NO_VALUE if scale.blank(one))
    return f"(lower(trim(coalesce({cell}, ''))) not in ({blanks}))"


def _verdict_sql(criterion: str, former: Mapping[str, str]) -> str:
    """Rows from before a criterion was renamed have it under its old name."""
    names = [criterion, *(old for old, new in former.items() if new == criterion)]
    if len(names) == 1:
        return _verdict_under(criterion)
    plain = ["if(starts_with(trim(verdict), '{'), null, verdict)"] if UNNAMED in names else []
    return f"coalesce({', '.join([*map(_verdict_under, filter(None, names)), *plain])})"


def _verdict_under(criterion: str) -> str:
    """A named criterion's is in a column of its own, or in an object: JSON, or as Python prints it."""
    if not criterion:
        return "verdict"
    from_python = "replace(replace(lower(verdict), chr(39), chr(34)), ': none', ': null')"
    whole = f"coalesce(try_cast(lower(verdict) as json), try_cast({from_python} as json))"
    paths = (literal(f'$."{criterion.lower()}"{inner}') for inner in (".verdict", ".score", ""))
    inside = f"list_any_value(json_extract_string({whole}, [{', '.join(paths)}]))"
    return f"coalesce(nullif(trim({name(column_key(dotted('verdict', criterion)))}), ''), {inside})"


def _spelling_sql(scale: Scale, verdict: str) -> str:
    """Continuous scores would each be a group of their own, so one value stands for each class."""
    if not scale.cuts:
        return verdict
    score, (low, high) = f"try_cast({verdict} as double)", scale.bounds
    in_range = f"{score} between '{low}'::double and '{high}'::double"
    as_it_is = f"{score} is null or {score} = round({score}) or not {in_range}"
    # Marked as fractions, so that a class's stand-in is never taken for a whole-number label.
    classes = " ".join(f"when {score} >= {cut!r} then '{cut + 1e-9:.12f}'" for cut in reversed(scale.cuts))
    lowest = max(low, scale.cuts[0] - 1)
    return f"case when {as_it_is} then {verdict} {classes} else '{lowest + 1e-9:.12f}' end"

"""A deterministic word-and-number-overlap judge, so that a starter project runs with no API key.

It sees missing words and unsupported numbers. It is blind to negation, paraphrase and arithmetic.
"""

import re
from collections.abc import Mapping

_STOP_WORDS = re.compile(
    "the|and|for|are|was|were|with|that|this|you|your|our|can|will|has|have|had|from|not|but|its|any|all|"
    "they|them|their|then|than|when|which|into|may|must|been|there|each|also|does|who|would|should"
)


def _words(text: str) -> set[str]:
    """Content words, crudely stemmed so that "charge", "charges" and "charged" match."""
    words = (w for w in re.findall(r"[^\W\d_]{3,}", text.lower()) if not _STOP_WORDS.fullmatch(w))
    return {re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", w)[:6] for w in words}


def _numbers(text: str) -> set[str]:
    text = re.sub(r"(?m)^\s*\d+[.)]\s", "", text)  # List markers are not claims.
    return {n.replace(",", "") for n in re.findall(r"\d+(?:[.,]\d+)*", text)}


def _compare(item: Mapping[str, object], field: str) -> tuple[float, list[str]]:
    """The share of the reference that the field covers, and its numbers that have no source."""
    question, answer = str(item.get("input") or ""), str(item.get(field) or "")
    reference = str(item.get("reference") or question)
    wanted = _words(reference) | _numbers(reference)
    coverage = len(wanted & (_words(answer) | _numbers(answer))) / max(len(wanted), 1)
    return coverage, sorted(_numbers(answer) - _numbers(reference) - _numbers(question))


def _describe(coverage: float, unsupported: list[str]) -> str:
    numbers = f" and has numbers with no source ({', '.join(unsupported)})" if unsupported else ""
    return f"covers {coverage:.0%} of the reference's terms{numbers}"


def categorical(item: Mapping[str, object]) -> dict[str, str]:
    """Pass an answer that covers half of the reference and adds no number."""
    coverage, unsupported = _compare(item, "output")
    verdict = "PASS" if coverage >= 0.5 and not unsupported else "FAIL"
    return {"verdict": verdict, "reason": f"The answer {_describe(coverage, unsupported)}."}


def ordinal(item: Mapping[str, object]) -> dict[str, str]:
    """Give a point per fifth of the reference covered; one unsupported number caps it at 2, more at 1."""
    coverage, unsupported = _compare(item, "output")
    cap = (5, 2, 1)[min(len(unsupported), 2)]
    score = min(1 + int(coverage * 5), cap)
    return {"verdict": str(score), "reason": f"The summary {_describe(coverage, unsupported)}."}


def pairwise(item: Mapping[str, object]) -> dict[str, str]:
    """Prefer the answer that covers clearly more of the reference, penalising unsupported numbers."""
    a, b = _compare(item, "output_a"), _compare(item, "output_b")
    lead = (a[0] - 0.4 * bool(a[1])) - (b[0] - 0.4 * bool(b[1]))
    verdict = "tie" if abs(lead) < 0.15 else "A" if lead > 0 else "B"
    return {"verdict": verdict, "reason": f"Answer A {_describe(*a)}, while answer B {_describe(*b)}."}


def criteria(item: Mapping[str, object]) -> dict[str, object]:
    """Grade the whole answer as `categorical` does, and its numbers by whether they have a source."""
    whole, (_, unsupported) = categorical(item), _compare(item, "output")
    numbers = "FAIL" if unsupported else "PASS" if _numbers(str(item.get("output") or "")) else "N/A"
    return {"verdict": {"policy": whole["verdict"], "numbers": numbers}, "reason": whole["reason"]}

"""Reads the verdict out of a judge's reply. Where it is unsure it says invalid: it never guesses.

A reply may state several things that look like a verdict. The plainest statement stands, unless another
leaves a doubt about it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from calibration.config import VerdictConfig
from calibration.judges.parsing.json_spans import Span, json_spans
from calibration.judges.parsing.spelling import MARKUP, spelled, stated
from calibration.judges.parsing.thinking import answer_in
from calibration.scales import INVALID, Scale
from calibration.text import cell_text, fold, visible

MAX_STATEMENTS = 500

_VERDICT_WORDS = ("verdict", "winner", "final answer")
_GRADE_WORDS = ("score", "rating", "grade", "label")
_SUMMED_UP = [f"{how} {word}" for how in ("final", "overall") for word in ("verdict", *_GRADE_WORDS)]
JSON_KEYS = ("verdict", "winner", *_SUMMED_UP, *_GRADE_WORDS, "final answer")
_WORDS = "|".join([*_VERDICT_WORDS, *_GRADE_WORDS, "overall"])
# Looked ahead for, so that every marker on a line is found and not only the first.
_MARKER = re.compile(
    rf"(?i)(?<![a-z0-9])(?=(?P<word>{_WORDS})[*_ ]{{0,5}}[:=]"
    r"(?P<said>[*_ \t]{0,20}\n[*_\s]{0,20}[^\n]{0,300}(?:\n[^\n]{0,300})?|[^\n]{0,300}))"
    r"|\[\[(?P<bracketed>[^\[\]\n]{1,60})\]\]"
)
_NEXT_MARKER = re.compile(rf"(?i)(?<=\s)(?:{_WORDS})[*_ ]{{0,5}}[:=]")
_DECISIVE = re.compile(r"\b(final|overall|total|revised|corrected|conclusion)\b")
_FILLER = re.compile(rf"{_DECISIVE.pattern}|\b(my|our|the|a|so|thus|therefore|hence)\b")
_NOT_THE_JUDGES = re.compile(
    r"\b(confidence|certainty|if|(would|could|might) (be|get|have))\b"
    r"|(?:(?<!here)(?<!judge)['’]s|\b(its|their|his|her|expected|reference|correct|previous|original|initial"  # noqa: RUF001
    r"|draft|max|maximum|min|minimum|sub|says|said|claims?))( final| overall)?\W*$"
)
_GRADING = re.compile(
    r"\b(rat(e|ed|ing)|scor(e|es|ed)|graded?|verdict|give|deserves|answer is|final answer)\b"
)
_GRADED_IN_PROSE = re.compile(r"(?i)\b(rate|score|grade|give) (it|this|the \w+) (a |an |as )?\d")
_CONCLUDING = re.compile(rf"{_DECISIVE.pattern}|\b(verdict|winner|but|so|thus|therefore|actually|however)\b")
_COMPARING = re.compile(r"\b(than|over|not|unlike|source|see)\W*$")
_SECTION = re.compile(r"(?m)^[ \t]*(?:#|\d+[.)] |[-*•] |[\w *]{1,40}(?::|$))")


@dataclass(frozen=True)
class _Statement:
    at: int
    label: str
    word: str
    """Its marker, or else `json`, `brackets` or `bare`."""
    own_line: bool = False
    decisive: bool = False
    """It is called the verdict, or the final or overall score."""
    qualifier: str = ""
    """What makes it the score of something else, as in "Tone score"."""

    @property
    def plainness(self) -> tuple[bool, bool, int]:
        return self.own_line, self.own_line and self.decisive, self.at


def read_verdict(reply: str, scale: Scale, config: VerdictConfig, judged: Iterable[str] = ()) -> str:
    """The label in a reply, or INVALID. `judged` is the item's own text, which the reply may repeat."""
    marker = re.compile(config.pattern) if config.pattern else _MARKER
    for text in map(str.strip, judged):
        if text in reply and any(found.start() for found in marker.finditer(text)):
            reply = reply.replace(text, " ")
    answer = answer_in(reply)
    if config.pattern:
        matches = [found[1] for found in marker.finditer(answer)]
        return spelled(matches[-1] or "", scale) if matches else INVALID
    if config.json_field:
        values = [value for span in json_spans(answer) if (value := span.at(config.json_field)) is not None]
        return spelled(cell_text(values[-1]), scale) if values else INVALID
    return _unprompted(visible(answer), scale)


def _unprompted(reply: str, scale: Scale) -> str:
    spans = list(json_spans(reply))
    markers = list(_MARKER.finditer(reply))
    bare = list(_bare(reply, spans[:MAX_STATEMENTS], scale))
    if len(markers) + len(spans) + len(bare) > MAX_STATEMENTS:
        return INVALID
    found = [*_marked(reply, markers, spans, scale), *_in_json(reply, spans, scale)]
    found = [one for one in found if (one.word, one.label) != ("overall", INVALID)]
    if any(one.word in _VERDICT_WORDS and not one.qualifier for one in found):
        # Beside a verdict, a score that is off the scale is about something else.
        found = [one for one in found if one.word in _VERDICT_WORDS or one.label != INVALID]
    plain = [one for one in found if not one.qualifier]
    plain += [one for one in bare if _starts_or_ends(reply, one.at)]
    if not plain:
        return INVALID if spans or bare else _only_score(found, reply, scale)
    best = max(plain, key=attrgetter("plainness"))
    rivals = [one for one in [*plain, *bare] if one.label != best.label]
    return best.label if all(_overrules(best, rival, reply) for rival in rivals) else INVALID


def _overrules(best: _Statement, rival: _Statement, reply: str) -> bool:
    if rival.at > best.at:
        return False
    if rival.label == INVALID or rival.plainness[:2] < best.plainness[:2]:
        return True
    if not best.own_line:
        return best.decisive
    if _DECISIVE.search(fold(line_before(reply, best.at))) or best.word == "verdict" != rival.word:
        return True
    # The same marker again is a second thought, unless each stands in a section of its own.
    between = reply[rival.at : best.at].split("\n")[1:-1]
    headings = [line for line in between if _SECTION.match(line) and line.strip()]
    if headings and _DECISIVE.search(fold(headings[-1])):
        return True
    return best.word == rival.word != "json" and not headings


def _only_score(qualified: Sequence[_Statement], reply: str, scale: Scale) -> str:
    """A "Relevance score" is the verdict if the reply rates nothing else."""
    if len(qualified) != 1:
        return INVALID
    (only,) = qualified
    named_values = (line.rpartition(":")[2] for line in reply.splitlines() if ":" in line)
    others = sum(spelled(value, scale) != INVALID for value in named_values) > 1
    others = others or bool(_GRADED_IN_PROSE.search(reply))
    return INVALID if others or _NOT_THE_JUDGES.search(only.qualifier) else only.label


def _marked(
    reply: str, markers: Iterable[re.Match[str]], spans: Sequence[Span], scale: Scale
) -> Iterator[_Statement]:
    for found in markers:
        before = line_before(reply, found.start())
        one = _worded(found, before, scale) if found["word"] else _bracketed(found, before, scale)
        around = next((span for span in spans if span.start <= found.start() < span.end), None)
        # JSON that never closes may run over a real verdict's line.
        in_json = around and (around.fields is not None or not (one and one.own_line))
        if one and not in_json and not is_quoted(before):
            yield one


def _worded(found: re.Match[str], before: str, scale: Scale) -> _Statement:
    word = fold(found["word"])
    clause = fold(re.split(r"[.!?,;:)|–—]|\s-\s", before)[-1].replace("_", " "))  # noqa: RUF001
    qualifier = clause if re.search(r"\w", _FILLER.sub("", clause)) else ""
    own_line = not re.search(r"[^\W\d_]", _FILLER.sub("", fold(before.replace("_", " "))))
    decisive = word in ("verdict", "winner", "overall") or bool(_DECISIVE.search(clause))
    if clause.startswith("overall") and len(clause.split()) == 2 and not _NOT_THE_JUDGES.search(clause):
        qualifier = ""
        own_line = fold(before).strip(MARKUP) == clause.strip(MARKUP)
    if own_line and _leads_to_something_else(found.string, found.start() - len(before)):
        qualifier = "if"
    said, *_ = _NEXT_MARKER.split(found["said"].lstrip("*_ \t\n"), maxsplit=1)
    return _Statement(found.start(), stated(said.strip(), scale), word, own_line, decisive, qualifier)


def _bracketed(found: re.Match[str], before: str, scale: Scale) -> _Statement | None:
    """None for a citation, a link, or the value of a worded marker."""
    after = found.string[found.end() : found.end() + 100].partition("\n")[0]
    sentence = fold(re.split(r"[.!?]\s", before)[-1])
    label = spelled(found["bracketed"], scale)
    ends_sentence = not after.strip(MARKUP)[:1].strip(".!")
    if not before.strip(MARKUP) and not after.strip(MARKUP + ".!"):
        return _Statement(found.start(), label, "brackets", own_line=True)
    if re.search(rf"(?:{_WORDS})[*_ ]*[:=][*_ ]*$", sentence) or _COMPARING.search(sentence):
        return None
    graded = bool(_GRADING.search(sentence)) or (sentence.endswith(":") and "source" not in sentence)
    could_be_citation = label == INVALID or found["bracketed"].strip().isdigit()
    if could_be_citation and not graded and (sentence or (before.strip() and not ends_sentence)):
        return None
    concludes = ends_sentence and bool(_CONCLUDING.search(sentence))
    return _Statement(found.start(), label, "brackets", decisive=concludes)


def _in_json(reply: str, spans: Sequence[Span], scale: Scale) -> Iterator[_Statement]:
    for span in spans:
        values = {fold(key).replace("_", " "): value for key, value in (span.fields or {}).items()}
        if key := next((key for key in JSON_KEYS if key in values), None):
            own_line = not line_before(reply, span.start).strip(MARKUP)
            label = stated(cell_text(values[key]), scale)
            yield _Statement(span.start, label, "json", own_line, decisive=key == "verdict")


def _bare(reply: str, spans: Sequence[Span], scale: Scale) -> Iterator[_Statement]:
    """Labels on lines of their own."""
    for line in re.finditer(r"(?m)^.+$", reply):
        if (label := spelled(line[0], scale)) != INVALID:
            at = line.start()
            heading = line[0].lstrip().startswith("#") and not _starts_or_ends(reply, at)
            in_json = any(span.start <= at < span.end for span in spans)
            if not (heading or in_json or _leads_to_something_else(reply, at)):
                yield _Statement(at, label, "bare")


def _leads_to_something_else(reply: str, line: int) -> bool:
    """Whether the line before ends like "Confidence:" or "it would be:"."""
    previous = fold(line_before(reply[max(0, line - 300) : line].rstrip(), 300)).strip(MARKUP)
    return previous.endswith(":") and bool(_NOT_THE_JUDGES.search(previous[-40:]))


def _starts_or_ends(reply: str, line: int) -> bool:
    return not reply[:line].strip(MARKUP) or not reply[line:].partition("\n")[2].strip(MARKUP)


def line_before(reply: str, at: int) -> str:
    """The line up to a place."""
    return reply[max(0, at - 2000) : at].rpartition("\n")[2]


def is_quoted(before: str) -> bool:
    """Whether what follows stands in a quotation, where it is the judged text speaking and not the judge."""
    if not before.strip(MARKUP):
        return ">" in before
    opened = before.count('"') % 2 or before.count("`") % 2 or before.count("“") > before.count("”")
    return bool(opened) or before.lstrip().startswith(">") or before.endswith(" '")

"""What the spellings of a criterion's verdicts in traffic mean, and how many rows have each."""

from collections import Counter
from collections.abc import Mapping

from calibration.scales import INVALID, TIE, Scale, about, dotted
from calibration.text import count, fold, shorten


class VerdictSpellings:
    def __init__(
        self, criterion: str, scale: Scale, spellings: Counter[str], draws_all: bool = False
    ) -> None:
        """`draws_all` makes a stratum of the rows with no usable verdict, which may be the very failures."""
        self.criterion = criterion
        self.scale = scale
        self.spellings = spellings
        self._reader = scale.for_column(spellings)
        meanings = {one: self._meaning(one) for one in spellings if not self._reader.blank(one)}
        self.unreadable = [spelling for spelling, verdict in meanings.items() if verdict == INVALID]
        self.readable = {spelling: verdict for spelling, verdict in meanings.items() if verdict != INVALID}
        self.mix = Counter[str]()
        for spelling, verdict in self.readable.items():
            self.mix[verdict] += spellings[spelling]
        self.invalid = sum(spellings[spelling] for spelling in self.unreadable)
        self.blank = spellings.total() - self.mix.total() - self.invalid
        self.draws_all = draws_all
        self.drawable = (dict.fromkeys(spellings, INVALID) if draws_all else {}) | self.readable
        self.strata = self.mix + Counter({INVALID: draws_all * (self.invalid + self.blank)})

    @property
    def off_scale(self) -> str:
        examples = ", ".join(f'"{shorten(spelling, 30)}"' for spelling in self.unreadable[:3])
        return f"a {dotted('verdict', self.criterion)} that is not {self.scale.choices} (such as {examples})"

    def counts(self, spellings: Mapping[str, int]) -> dict[str, int]:
        """By verdict, for a part of the rows."""
        found = Counter[str]()
        for spelling, rows in spellings.items():
            if not self._reader.blank(spelling):
                found[self.readable.get(spelling, INVALID)] += rows
        return dict(sorted(found.items()))

    def notes(self) -> list[str]:
        outliers = self.scale.outliers(self.spellings)
        wild = f"scores such as {', '.join(outliers[:3])} are far from the rest; set verdict.range"
        fates = (
            ("drawn like the others",) * 2 if self.draws_all else ("left out", "counted as never agreeing")
        )
        said = {
            about(self.criterion, f"{count(self.blank, 'row')} with no verdict: {fates[0]}"): self.blank,
            f"{count(self.invalid, 'row')} with {self.off_scale}: {fates[1]}": self.invalid,
            about(self.criterion, wild): outliers,
        }
        return [note for note, applies in said.items() if applies]

    def _meaning(self, spelling: str) -> str:
        # A judge that asks in both orders says tie for a flip, even where people can't.
        flip = self.scale.pairwise and fold(spelling) == TIE
        return self._reader.read(spelling) or (TIE if flip else INVALID)

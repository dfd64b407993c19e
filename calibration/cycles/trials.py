"""Makes and stores the calls that a search for a fix needs."""

from dataclasses import dataclass, replace

from calibration.cycles.caller import Caller
from calibration.judges.calls import Answer, Reply, Run
from calibration.periods import Kind
from calibration.scoring.passes import Pass
from calibration.scoring.result import Mistake
from calibration.store import results, runs


@dataclass(frozen=True)
class StoredTrials:
    caller: Caller
    parent: int
    """The recalibration's run."""

    def run(self, asked: Pass) -> Run:
        with self.caller.space.store.writing() as db:
            number = runs.child(db, self.parent, asked.purpose, asked.judge.version)
            begun = runs.load(db, [number], with_text=True)
        return self.caller.complete(asked, begun, "trying a fix", with_text=True)[0]

    def count_tokens(self, version: str, key: str, answer: Answer) -> None:
        with self.caller.space.store.writing() as db:
            number = runs.child(db, self.parent, "writer", version)
        # Its text may quote an item that is later erased.
        with self.caller.keeping() as keep:
            keep(Reply(number, key, "ab", replace(answer, text="")))

    def mistakes_in_traffic(self, criterion: str) -> list[Mistake]:
        history = self.caller.space.history(self.caller.name)
        last = [history.series(kind).on(criterion).newest for kind in (Kind.SPOT_CHECK, Kind.EXPERT_REVIEW)]
        with self.caller.space.store.reading() as db:
            found = results.mistakes(db, [one.id for one in last if one])
        return [one for own in found.values() for one in own if one.fields]

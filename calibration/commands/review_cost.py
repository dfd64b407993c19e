"""What people will be asked for, worked out before anyone is asked. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from statistics import fmean

from calibration.alerts import turns
from calibration.alerts.turns import Claim
from calibration.config import Config
from calibration.inputs.items import render
from calibration.scoring.batch import BatchItem
from calibration.text import count

CHARACTERS_A_MINUTE, SECONDS_AN_ANSWER = 1200, 2
USUAL_CHARACTERS = 500
SHARED_ENOUGH = 0.25
"""Of two judges' trial draws, which have one seed and so coincide as far as their verdicts do."""

Trials = Mapping[str, Sequence[BatchItem]]
"""By judge, the items of a trial draw."""


@dataclass(frozen=True)
class ReviewCost:
    """In the busiest month, if no alert changes the turns."""

    items_per_month: int
    answers_per_month: int
    hours_per_month: float
    months_between_batches: dict[str, int]
    expert_items_per_quarter: int

    def __str__(self) -> str:
        asked = f"{count(self.items_per_month, 'item')} and {count(self.answers_per_month, 'answer')} a month"
        parts = [f"reviewers will get up to {asked}, which is about {self.hours_per_month:g} hours in all"]
        for months in sorted(set(self.months_between_batches.values()) - {1}):
            names = ", ".join(name for name, own in self.months_between_batches.items() if own == months)
            parts.append(f"{names} will have a batch every {months} months")
        if self.expert_items_per_quarter:
            parts.append(f"experts will also get {count(self.expert_items_per_quarter, 'item')} a quarter")
        return "; ".join(parts)


def review_cost(config: Config, trials: Trials) -> ReviewCost:
    groups = config.groups
    claims = [Claim(group, config.readings(names[0])) for group, names in groups.items()]
    budget = config.review.items_per_month or sum(claim.readings for claim in claims)
    months = list(islice(turns.months_ahead(claims, budget), 4 * len(claims))) if claims else []

    def answers(claim: Claim) -> int:
        return claim.readings * sum(len(config.judges[name].measured) for name in groups[claim.group])

    def hours(claim: Claim) -> float:
        sizes = [_characters(item) for name in groups[claim.group] for item in trials.get(name, ())]
        minutes = claim.readings * fmean(sizes or [USUAL_CHARACTERS]) / CHARACTERS_A_MINUTE
        return minutes / 60 + answers(claim) * SECONDS_AN_ANSWER / 3600

    def gap(group: str) -> int:
        own = [at for at, taken in enumerate(months) if any(claim.group == group for claim in taken)]
        return max(later - earlier for earlier, later in pairwise(own))

    reviews = [config.judges[names[0]].review for names in groups.values()]
    return ReviewCost(
        max((sum(claim.readings for claim in taken) for taken in months), default=0),
        max((sum(map(answers, taken)) for taken in months), default=0),
        round(max((sum(map(hours, taken)) for taken in months), default=0), 1),
        {name: gap(group) for group, names in groups.items() for name in names},
        sum(review.size * min(2, len(review.experts)) for review in reviews),
    )


def on_groups(config: Config, trials: Trials) -> Iterator[str]:
    """Advice where the groups and the shared items don't match."""
    keys = {name: {(item.id, item.content) for item in items} for name, items in trials.items()}
    sharing = {name: {name} for name in keys}
    for one, other in combinations(keys, 2):
        if len(keys[one] & keys[other]) >= SHARED_ENOUGH * min(len(keys[one]), len(keys[other])):
            sharing |= dict.fromkeys(both := sharing[one] | sharing[other], both)
    for names in sorted({tuple(name for name in keys if name in own) for own in sharing.values()}):
        if len(set(map(config.group_of, names))) > 1:
            yield (
                f"{', '.join(names)} grade the same items. Give them one review.group, and people will read "
                "each item once for all of them"
            )
    for group, members in config.groups.items():
        tried = keys.keys() & members
        for name in sorted(name for name in tried if len(tried) > 1 and len(sharing[name] & tried) == 1):
            yield f"{name} shares few items with the rest of the group {group}, and so will get few labels"


def _characters(item: BatchItem) -> int:
    return sum(len(render(cell)) for cell in item.fields.values())

"""Spends `review.items_per_month`: says whether it is a group's turn, and when it will be next."""

from calibration.alerts import turns
from calibration.alerts.history import Depth
from calibration.alerts.turns import KIND, Claim
from calibration.cycles import drawing
from calibration.cycles.workspace import Workspace
from calibration.periods import Kind, Turn


def left(space: Workspace) -> int | None:
    """Of this month's, if there is a limit. Experts' time is apart from it."""
    config = space.project.config
    if not (budget := config.review.items_per_month):
        return None
    known = space.load(*(one.judge for one in space.known.judges), depth=Depth.RECENT)
    drawn = (batch for history in known.judges for batch in history.batches)
    months = (one for one in drawn if KIND.period(one.date) == KIND.period(space.today))
    return budget - sum(
        {one.folder: one.readings for one in months if one.kind is not Kind.EXPERT_REVIEW}.values()
    )


def turn(space: Workspace, group: str, out_of_turn: bool) -> Turn | None:
    """None if there is no limit."""
    config, rest = space.project.config, left(space)
    if rest is None or not (budget := config.review.items_per_month):
        return None
    claims = [
        Claim.of(
            name, config.readings(names[0]), [space.status_of(space.known.history(one)) for one in names]
        )
        for name, names in config.groups.items()
    ]
    in_order = turns.queue(claims, budget)
    place = [claim.group for claim in in_order].index(group)
    own, ahead = in_order[place], in_order[:place]

    def is_able(claim: Claim) -> bool:
        if claim is own or not claim.waited:
            return claim is own
        return claim not in ahead or _can_draw(space, claim.group)

    if out_of_turn:
        taken = [
            own,
            *turns.chosen(in_order[place + 1 :] + ahead, rest - own.readings, lambda one: bool(one.waited)),
        ]
    else:
        taken = turns.chosen(in_order, rest, is_able)
    next_turn = turns.next_turn(group, claims, taken, budget, space.today)
    return Turn(KIND.period(space.today), own not in taken, next_turn, config.turn_plan)


def _can_draw(space: Workspace, group: str) -> bool:
    return any(
        drawing.can_draw(drawing.sampler(space, name), KIND) for name in drawing.lacking(space, group, KIND)
    )

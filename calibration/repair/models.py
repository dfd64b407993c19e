"""Another model in the judge's place: one from `repair.models`, or a vote of the project's other judges."""

from contextlib import suppress

from calibration.errors import JudgewatchError
from calibration.judges.judge import Judge, build_judge
from calibration.repair.case import Candidate, Case
from calibration.repair.config_changes import for_model

_A_VOTE_MAY_MEND = {"flip_rate", "first_slot_rate", "self_preference_gap"}


def candidates(case: Case) -> list[Candidate]:
    config = case.judge.config
    others = config.repair.models if config.chat else ()
    options = {f"model: {other.model}": for_model(config, other) for other in others}
    if _A_VOTE_MAY_MEND.intersection(case.result.flagged) or (case.is_unexplained and not case.is_healthy):
        members = [other.name for other in other_families(case) if other.config.grades_like(config)]
        if len(members) > 1 and not config.members:
            options["a panel"] = {"provider": "panel", "members": members}
    return [
        case.asking(name, settings)
        for name, settings in options.items()
        if case.judge_with(settings).version != case.judge.version
    ]


def other_families(case: Case) -> list[Judge]:
    """The first of the project's judges in each model family but this one's."""
    first: dict[str | None, Judge] = {}
    for name, config in case.project.config.judges.items():
        if config.can_be_called and not config.members:
            with suppress(JudgewatchError):
                other = build_judge(case.project, name)
                first.setdefault(other.family, other)
    return [other for family, other in first.items() if family not in (None, case.judge.family)]

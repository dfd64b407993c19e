"""Collects the files of labels that reviewers send back in Slack, and answers each."""

import tempfile
from pathlib import Path

from calibration.alerts.alert import PROJECT, Part, Scope
from calibration.alerts.message import Message
from calibration.config import SlackConfig
from calibration.cycles.job import Job, watch
from calibration.cycles.label_import import Sender, import_from
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError
from calibration.notify.sending import NotSent

SCOPE = Scope(Part.DIRECT)
COLLECTED = "collected "
"""Before a file's id in Slack, the setting that says that it has been answered."""


def collect(space: Workspace, engine: Engine) -> list[Job]:
    with watch(space, PROJECT, SCOPE) as job:
        if conversations := _conversations(space):
            engine.step(read_direct_messages)(space, conversations)
        space.decide(PROJECT, lambda ledger: ledger.succeeded(SCOPE))
    return [job]


def read_direct_messages(space: Workspace, conversations: list[tuple[str, SlackConfig, Sender]]) -> None:
    """One person's trouble holds up no other's file."""
    troubles = []
    for judge, direct, sender in conversations:
        try:
            _collect_from(space, judge, direct, sender)
        except NotSent as failure:
            troubles.append(f"{sender.name}: {failure}")
    if troubles:
        raise DataError(f"the reviewers' direct messages can't be read ({'; '.join(troubles)})")


def _conversations(space: Workspace) -> list[tuple[str, SlackConfig, Sender]]:
    """One for each bot and person, with a judge that reaches them. A person may have several names."""
    found = dict[tuple[str | None, str], tuple[str, SlackConfig, Sender]]()
    for judge in (name for names in space.project.config.groups.values() for name in names):
        slack = space.destinations.judges.get(judge, space.destinations.project)
        for name, member in slack.people.items() if slack else ():
            direct = space.destinations.direct(judge, name)
            assert direct
            *_, sender = found.setdefault(
                (direct.bot_token_env, member), (judge, direct, Sender(name, set()))
            )
            sender.roles.add((judge, name.casefold()))
    return list(found.values())


def _collect_from(space: Workspace, judge: str, direct: SlackConfig, sender: Sender) -> None:
    from calibration.notify import slack_replies

    for file in slack_replies.files_from(direct):
        if COLLECTED + file.id in space.known.settings:
            continue
        try:
            with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
                path = Path(scratch, file.name)
                path.write_bytes(slack_replies.download(direct, file))
                answer = Message("Thank you. Your labels are in.", summary=import_from(space, path, sender))
        except DataError as error:
            answer = Message("Your file could not be taken.", summary=str(error))

        def reply(ledger: Ledger, key: str = COLLECTED + file.id, answer: Message = answer) -> None:
            if key not in ledger.settings:
                ledger.keep(key, str(ledger.today))
                ledger.tell(sender.name, answer)

        space.decide_quietly(judge, reply)

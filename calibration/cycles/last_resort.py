"""The last line of defence. It tells the channels directly, and needs neither the store nor a valid config.

A file for each topic remembers that people were told, so that they hear once, and again when it is over.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from calibration import project as projects
from calibration.alerts.alert import PROJECT
from calibration.alerts.message import ADVICE, Message, Section
from calibration.alerts.notify_policy import REMINDERS
from calibration.codec import dump, load
from calibration.config import Channel, Destinations
from calibration.errors import ConfigError
from calibration.levels import Level
from calibration.logs import log
from calibration.notify import channels
from calibration.notify.report.stopped import REPORT_FILE, say_stopped
from calibration.notify.sending import Envelope, NotSent
from calibration.project import STATE_FOLDER
from calibration.secrets import scrub
from calibration.text import digest

STORE, CONFIG = "store", "config"
DESTINATIONS = "slack.json"
DEATHS_TOLD = 2
"""One killed run is made good by the next. Two in a row may be the start of all."""


def remember(root: Path, destinations: Destinations) -> None:
    """For when the config can't be read. These are the names of variables, never their secrets."""
    projects.keep_state(root, DESTINATIONS, dump(destinations))


def sound(root: Path, topic: str, cause: str) -> None:
    say_stopped(root / REPORT_FILE, cause)
    markers = _markers(root, topic)
    if any(
        time.time() - one.stat().st_mtime < REMINDERS[0].total_seconds() for one in markers if one.exists()
    ):
        return
    kept = "Mend the cause. Replies already paid for are kept, and the next run carries on from them."
    sections = (Section("What happened", scrub(cause)), Section(ADVICE, kept))
    summary = f"judgewatch has stopped, because of a fault in the {topic}. Your judges may not be watched."
    title = f"judgewatch: needs attention (the {topic})"
    if _tell(root, topic, Message(title, sections, "judgewatch follow-up", summary=summary)):
        for marker in markers:
            with suppress(OSError):
                marker.parent.mkdir(exist_ok=True)
                marker.touch()
                return


def stand_down(root: Path, topic: str) -> None:
    told = [marker for marker in _markers(root, topic) if marker.exists()]
    over = Message(f"judgewatch: resolved (the {topic} works again)", summary="judgewatch is working again.")
    if told and _tell(root, topic, over, is_over=True):
        for marker in told:
            with suppress(OSError):
                marker.unlink()


@contextmanager
def noting_a_death(root: Path, topic: str) -> Iterator[None]:
    """Leaves a trace if the process dies, and sounds the alarm if the runs before this one did."""
    folder = root / STATE_FOLDER / "running" / topic
    own, dead = folder / uuid.uuid4().hex, []
    with ExitStack() as stack:
        # A folder that can't be written is for the run itself to report.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            dead = [trace for trace in folder.glob("*.trace") if _is_abandoned(trace)]
            stack.enter_context(FileLock(own.with_suffix(".lock"), thread_local=False))
            own.with_suffix(".trace").touch()
        if len(dead) >= DEATHS_TOLD:
            sound(root, topic, f"The last {len(dead)} runs were killed before they ended. Is memory short?")
        try:
            yield
        finally:
            stack.close()
            for trace in [own, *dead]:
                for suffix in (".trace", ".lock"):
                    with suppress(OSError):
                        trace.with_suffix(suffix).unlink()


def _is_abandoned(trace: Path) -> bool:
    with suppress(Timeout), FileLock(trace.with_suffix(".lock"), timeout=0):
        return True
    return False


def _key(root: Path, topic: str) -> str:
    return f"judgewatch-{digest([os.fspath(root), topic])}"


def _markers(root: Path, topic: str) -> tuple[Path, Path]:
    """The second serves when the project can't be written to."""
    elsewhere = Path(os.environ.get("TMPDIR", "/tmp"), f"{_key(root, topic)}-failed")
    return root / STATE_FOLDER / f"{topic}-failed", elsewhere


def _channels(root: Path) -> dict[str, Channel]:
    projects.salvage_env(root)
    with suppress(ConfigError):
        return projects.read_config(root).destinations.of(PROJECT)
    with suppress(ValueError):
        return load(Destinations, projects.kept_state(root, DESTINATIONS) or "").of(PROJECT)
    return {}


def _tell(root: Path, topic: str, message: Message, is_over: bool = False) -> bool:
    """Whether any channel took it."""
    every, told = _channels(root), False
    for name in channels.wanting(every, Level.INVESTIGATE, stops_the_watch=True):
        shown = message if every[name].item_text or topic == CONFIG else message.without_item_text()
        envelope = Envelope(incident=_key(root, topic), ends_incident=is_over, state=root / STATE_FOLDER)
        try:
            channels.post(every[name], shown, envelope)
            told = True
        except NotSent as failure:
            log.warning('%s was not told "%s": %s', name, message.title, failure)
    return told

"""A project: a folder, and its judgewatch.yaml read into a `Config`."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import yaml
from dotenv import load_dotenv
from pydantic import ValidationError

from calibration.config import Config
from calibration.errors import ConfigError, DataError, UsageError, suggest
from calibration.files import write_whole
from calibration.text import either, read_text

CONFIG_FILE = "judgewatch.yaml"
STATE_FOLDER = ".judgewatch"
MAX_CONFIG_VALUES = 100_000
IDLE = "has no golden_set or traffic, so it is not watched; it can serve as a candidate in compare"


@dataclass(frozen=True)
class Project:
    root: Path
    config: Config

    def path(self, relative: str) -> Path:
        return self.root / Path(relative).expanduser()

    def state(self, *parts: str) -> Path:
        return state_path(self.root, *parts)

    def judges(self, names: list[str] | None = None) -> list[str]:
        """The judges named, or all that are watched."""
        watched = [name for name, judge in self.config.judges.items() if judge.watched]
        for name in names or ():
            if name not in watched:
                raise UsageError(f'no judge "{name}" with a golden set or traffic; {suggest(name, watched)}')
        return list(dict.fromkeys(names or watched))

    @property
    def idle(self) -> list[str]:
        """The judges that are neither watched nor in a panel."""
        members = {member for judge in self.config.judges.values() for member in judge.members}
        return [
            name for name, judge in self.config.judges.items() if not judge.watched and name not in members
        ]

    def any_judge(self, name: str) -> str:
        """Watched or not."""
        if name not in self.config.judges:
            raise UsageError(f'no judge "{name}"; {suggest(name, list(self.config.judges))}')
        return name

    def one_judge(self, name: str | None) -> str:
        first, *others = self.judges([name] if name else None)
        if others:
            raise UsageError(f"name a judge: {either([first, *others])}")
        return first

    def now(self, day: date | None = None) -> datetime:
        """The wall-clock time in the project's zone, or the end of the day that counts as today."""
        now = datetime.now(ZoneInfo(self.config.timezone)).replace(tzinfo=None)
        if day and day > now.date():
            raise UsageError(f"the date {day} is in the future")
        return datetime.combine(day, time.max) if day else now


def state_path(root: Path, *parts: str) -> Path:
    """A file among the locks and other working state, which need no backup."""
    path = root.joinpath(STATE_FOLDER, *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def kept_state(root: Path, name: str) -> str | None:
    with suppress(OSError, ValueError):
        return (root / STATE_FOLDER / name).read_text(encoding="utf-8")
    return None


def keep_state(root: Path, name: str, text: str) -> None:
    if kept_state(root, name) != text:
        write_whole(root / STATE_FOLDER / name, text.encode())


def find_root(folder: str | Path | None) -> Path:
    root = Path(folder or os.environ.get("JUDGEWATCH_PROJECT") or ".").expanduser().resolve()
    return root.parent if root.name == CONFIG_FILE else root


def load(folder: str | Path | None = None) -> Project:
    """Read the config, and put the project's .env into the environment (which wins)."""
    root = find_root(folder)
    try:
        load_dotenv(root / ".env", encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f".env can't be read: {error.strerror}") from None
    except ValueError:
        raise ConfigError(".env is not UTF-8 text. Save it again as UTF-8.") from None
    return Project(root, read_config(root))


def salvage_env(root: Path) -> None:
    """Load what can be read of a broken .env, since it may hold the way to tell people so."""
    with suppress(OSError, ValueError), (root / ".env").open(encoding="utf-8-sig", errors="replace") as file:
        load_dotenv(stream=file)


def read_config(root: Path) -> Config:
    if not os.path.isfile(root / CONFIG_FILE):  # noqa: PTH113 (Path's raises if the folder can't be read)
        raise ConfigError(f"no {CONFIG_FILE} in {root}. Give --project DIR, or run: judgewatch init")
    try:
        return Config.model_validate(_parse(read_text(root / CONFIG_FILE)))
    except DataError as error:
        raise ConfigError(str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{CONFIG_FILE} line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise ConfigError(f"{CONFIG_FILE} is not YAML that can be read") from None
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, found['loc'])) or 'top level'}: {found['msg'].removeprefix('Value error, ')}"
            for found in error.errors()
        ]
        raise ConfigError(f"{CONFIG_FILE}: " + "\n  ".join(problems)) from None


def _parse(text: str) -> object:
    """YAML with every value left as text, so that `no` and `007` stay labels. Only `params` are typed."""
    budget = iter(range(MAX_CONFIG_VALUES))

    def refuse(problem: str, node: yaml.Node) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)

    def value(node: yaml.Node, typed: bool) -> object:
        if next(budget, None) is None:
            raise refuse(f"more than {MAX_CONFIG_VALUES:,} values", node)
        if isinstance(node, yaml.MappingNode):
            return mapping(node, typed)
        if isinstance(node, yaml.SequenceNode):
            return [value(child, typed) for child in node.value]
        if node.tag.endswith(":null"):
            return None
        if typed and isinstance(node, yaml.ScalarNode) and not node.style:
            with suppress(ValueError):
                return float(node.value) if node.tag.endswith(":float") else json.loads(node.value.lower())
        return node.value

    def mapping(node: yaml.MappingNode, typed: bool) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, child in node.value:
            name = str(key.value).strip()
            if name in own:
                raise refuse(f'"{name}" is given twice', key)
            found = value(child, typed or name == "params")
            if key.tag.endswith(":merge"):
                for part in found if isinstance(found, list) else [found]:
                    merged = (part if isinstance(part, dict) else {}) | merged
            else:
                own[name] = found
        # An empty `state` must not pass for none, which would start a history on a disk that is thrown away.
        kept = {name: found for name, found in (merged | own).items() if typed or found is not None}
        return {"state": ""} | kept if node is document and "state" in own else kept

    document = yaml.compose(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return value(document, typed=False) if document else {}

"""judgewatch tells you, unattended, whether your LLM judge still agrees with people."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgewatch._api import Judge, JudgewatchError, Project, audit, load_judge, load_project, run_cycle
    from judgewatch._types import Alert, Measure, Outcome, Result, Verdict

__all__ = [
    "Alert",
    "Judge",
    "JudgewatchError",
    "Measure",
    "Outcome",
    "Project",
    "Result",
    "Verdict",
    "audit",
    "load_judge",
    "load_project",
    "run_cycle",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts without the heavy libraries.
    if name not in __all__:
        raise AttributeError(f"module 'judgewatch' has no attribute {name!r}")
    return getattr(import_module("judgewatch._api"), name, None) or getattr(
        import_module("judgewatch._types"), name
    )

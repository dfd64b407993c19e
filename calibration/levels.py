"""How bad a judge's trouble is."""

from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    WATCH = "watch"
    INVESTIGATE = "investigate"
    RECALIBRATE = "recalibrate"
    REBUILD = "rebuild"

    @property
    def rank(self) -> int:
        return list(Level).index(self)

    @property
    def urgent(self) -> bool:
        return self.rank >= Level.INVESTIGATE.rank

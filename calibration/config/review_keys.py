"""The keys that say who labels, and how much."""

from typing import Self

from pydantic import Field, model_validator

from calibration.config.values import JudgeName, Name, Section, Url

SMALLEST_BATCH = 50
SHARED_BY_A_GROUP = ("size", "reviewers", "overlap", "due_days", "experts")


class ReviewConfig(Section):
    size: int = Field(default=90, ge=SMALLEST_BATCH, le=100)
    reviewers: tuple[Name, ...] = Field(default=("reviewer",), min_length=1)
    overlap: float = Field(default=0.2, ge=0, le=1)
    due_days: int = Field(default=10, ge=1, le=90)
    experts: tuple[Name, ...] = ()
    show: tuple[str, ...] = ()
    blind_in_tool: bool = False
    group: JudgeName | None = None
    send_to: str | None = Field(default=None, max_length=200)

    def readings(self, size: int) -> int:
        """How many items the reviewers read in all, for a batch of this size."""
        return size + (round(self.overlap * size) if len(self.reviewers) > 1 else 0)

    def size_within(self, readings: int | None) -> int:
        """Its own size, or the largest that the reviewers can read."""
        fitting = (
            size for size in range(self.size, 0, -1) if not readings or self.readings(size) <= readings
        )
        return next(fitting, 0)

    @model_validator(mode="after")
    def _distinct_people(self) -> Self:
        for people in (self.reviewers, self.experts):
            if len({name.casefold() for name in people}) < len(people):
                raise ValueError("a name is listed twice")
        return self


class ProjectReview(ReviewConfig):
    """The defaults for every judge's review, and what holds for all of them together."""

    items_per_month: int | None = Field(default=None, ge=1)
    url: Url | None = None

    @model_validator(mode="after")
    def _plain_address(self) -> Self:
        if set(self.url or "") & set("?#@<>|"):
            raise ValueError("url takes an address with no password or query")
        return self

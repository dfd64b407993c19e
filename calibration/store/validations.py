"""The outcome of each suite of expectations."""

from datetime import date

from calibration.codec import dump
from calibration.inputs.expectations import Checked, Validation
from calibration.store.connection import Db


def add(db: Db, judge: str, day: date, validation: Validation) -> None:
    db.add(
        "validations",
        id=db.next_id("validations"),
        judge=judge,
        suite=validation.suite,
        subject=validation.subject,
        date=day,
        success=not validation.problems,
        expectations=dump(validation.checked, tuple[Checked, ...]),
    )

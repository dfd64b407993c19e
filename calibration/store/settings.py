"""Small facts that are kept between runs."""

from calibration.store.database import Db


def get(db: Db, key: str) -> str | None:
    found: str | None = db.value("select value from settings where key = ?", key)
    return found


def starting_with(db: Db, prefix: str) -> dict[str, str]:
    """By the rest of each key."""
    rows = db.rows("select key, value from settings where starts_with(key, ?)", prefix)
    return {key.removeprefix(prefix): value for key, value in rows}


def keep(db: Db, key: str, value: str) -> None:
    db.rows("insert or replace into settings values (?, ?)", key, value)

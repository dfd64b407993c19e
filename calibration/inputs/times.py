"""Works out how a column spells its times, and refuses to guess between day and month."""

from collections.abc import Callable, Iterable

from calibration.errors import DataError
from calibration.inputs.scan import Scan
from calibration.text import literal

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_PLAIN = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y", "%d.%m.%y", "%d.%m.%Y")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")
_IN_LOGS = ("%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %Z")
_TEXT = "nullif(trim(time), '')"
# A short year would otherwise be read as one in antiquity: 01/02/24 is not 24 February of year 1.
_ISO = "case when time[3] between '0' and '9' then try_cast({} as timestamptz) end"
# Warehouses put a space before the offset, and some loggers a comma before the fraction.
_TIDIED = r"regexp_replace(replace(time, ',', '.'), '\s+([-+]\d\d(:?\d\d)?)(\s+[A-Z]+)?\s*$', '\1')"
_NUMBER = "try_cast(time as double)"
_FROM_NUMBER = f"""case
    when {_NUMBER} between 30000 and 80000
        then cast(timestamp '1899-12-30' + to_seconds(round({_NUMBER} * 86400)) as timestamptz)
    when {_NUMBER} between 19900101 and 21000101 then cast(try_strptime(time, '%Y%m%d') as timestamptz)
    when {_NUMBER} between 1e9 and 1e10 then to_timestamp({_NUMBER})
    when {_NUMBER} between 1e12 and 1e13 then to_timestamp({_NUMBER} / 1e3)
    when {_NUMBER} between 1e15 and 1e16 then to_timestamp({_NUMBER} / 1e6)
    when {_NUMBER} between 1e18 and 1e19 then to_timestamp({_NUMBER} / 1e9)
end"""


def plain_time() -> str:
    """SQL for the `time` column as an instant, where it can be read one way only, and otherwise null."""
    readings = [_ISO.format("time"), _FROM_NUMBER, _ISO.format(_TIDIED), _dated(_PLAIN), _spelled(_IN_LOGS)]
    return f"case when time <> '' then coalesce({', '.join(readings)}) end"


def any_time(source: Scan, title: str, matters: Callable[[str], str]) -> str:
    """The same, with dates such as 03/02/2026 too. `matters` is SQL for whether an instant does."""
    day_first, month_first = _dated(_DAY_FIRST), _dated(_MONTH_FIRST)
    ((only_day_first, only_month_first, either_way),) = source.rows(
        f"""select count(*) filter (d is not null and m is null),
                   count(*) filter (m is not null and d is null),
                   min(time) filter (d <> m and ({matters("d")} or {matters("m")}))
            from (select time, {day_first} as d, {month_first} as m
                  from source where ({plain_time()}) is null)"""
    )
    if either_way and bool(only_day_first) == bool(only_month_first):
        raise DataError(
            f'{title}: the time "{either_way}" could be day/month or month/day. '
            "Write times as 2026-03-14, or convert them with strptime in traffic.query."
        )
    likely, other = (day_first, month_first) if only_day_first else (month_first, day_first)
    return f"coalesce({plain_time()}, {likely}, {other})"


def _dated(dates: Iterable[str]) -> str:
    return _spelled(date + clock for date in dates for clock in _CLOCKS)


def _spelled(formats: Iterable[str]) -> str:
    return f"cast(try_strptime({_TEXT}, [{', '.join(map(literal, formats))}]) as timestamptz)"

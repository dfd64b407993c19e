"""Works out how a column spells its times, and refuses to guess between day and month."""

from calibration.data.scan import Scan, literal
from calibration.errors import DataError

PROBE_ROWS = 5000
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_PLAIN = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y", "%d.%m.%y", "%d.%m.%Y")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")
_TEXT = "nullif(trim(time), '')"
# A short year would otherwise be read as one in antiquity: 01/02/24 is not 24 February of year 1.
_ISO = "case when time[3] between '0' and '9' then try_cast(time as timestamptz) end"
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


def time_sql(source: Scan, title: str) -> str:
    """SQL for the `time` column as an instant, null where it can't be read."""
    known = f"coalesce({_ISO}, {_FROM_NUMBER}, {_spelled(_PLAIN)})"
    probe = f"(select time from source where {_TEXT} is not null limit {PROBE_ROWS})"
    if not source.rows(f"select 1 from {probe} where {known} is null limit 1"):
        return known
    day_first, month_first = _spelled(_DAY_FIRST), _spelled(_MONTH_FIRST)
    ((only_day_first, only_month_first, either_way),) = source.rows(
        f"""select count(*) filter (d is not null and m is null),
                   count(*) filter (m is not null and d is null),
                   min(time) filter (d <> m)
            from (select time, {day_first} as d, {month_first} as m from source)"""
    )
    if either_way and bool(only_day_first) == bool(only_month_first):
        raise DataError(
            f'{title}: the time "{either_way}" could be day/month or month/day. '
            "Write times as 2026-03-14, or convert them with strptime in traffic.query."
        )
    return f"coalesce({known}, {day_first if only_day_first else month_first})"


def _spelled(dates: tuple[str, ...]) -> str:
    formats = ", ".join(literal(date + clock) for date in dates for clock in _CLOCKS)
    return f"cast(try_strptime({_TEXT}, [{formats}]) as timestamptz)"

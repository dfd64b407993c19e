"""Has another tool stand in for a table: of traffic, or of verdicts to audit."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

from calibration.errors import DataError
from calibration.inputs.scan import Scan
from calibration.inputs.traffic_counts import Request
from calibration.inputs.verdict_table import Outside
from calibration.scales import UNNAMED, Scale
from calibration.sources.feed import Feed, all_time
from calibration.sources.reading import Source


def fill_traffic(scan: Scan, request: Request) -> None:
    origin, zone = request.source, ZoneInfo(request.timezone)
    start, end = (datetime.combine(day, time(), zone) for day in (request.start, request.end))
    names = origin.score_names(request.judge, request.scales)
    Feed(Source(origin, request.folder), scan, names, request.scales, (start, end), is_traffic=True).fill()


def to_audit(source: Source) -> Outside:
    origin = source.origin

    def fill(scan: Scan, scale: Scale) -> None:
        Feed(source, scan, origin.score_names("", [UNNAMED]), {UNNAMED: scale}, all_time()).fill()
        if not scan.rows("select 1 from source where label is not null limit 1"):
            causes = ". ".join([*scan.notes, source.tool.advice])
            raise DataError(f"{origin.title} has no label from a person on that score. {causes}")

    return Outside(origin, fill)

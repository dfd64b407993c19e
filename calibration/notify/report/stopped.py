"""What stands in the report's place while judgewatch can't work, since its last one may no longer be true."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from calibration.files import write_whole
from calibration.markup import templates
from calibration.secrets import scrub

REPORT_FILE = "report.html"


def say_stopped(path: Path, cause: str) -> None:
    """A folder that has no report gets none."""
    template = templates("calibration.notify.report").get_template("stopped.html.j2")
    with suppress(OSError):
        if path.exists():
            write_whole(path, template.render(cause=scrub(cause), made=datetime.now().astimezone()).encode())

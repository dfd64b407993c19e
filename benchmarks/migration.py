"""The move from store format 1 to today's, for 50 judges of 5 years, made by repeating the stored project."""

import shutil
import tempfile
from pathlib import Path

import duckdb

from benchmarks import projects
from benchmarks.projects import JUDGEWATCH
from benchmarks.table import Table

FORMAT_1 = Path(__file__).parents[1] / "tests/store/formats/1.tar.xz"
REPEAT = """
create temporary table canary as
from results where judge = 'support' and kind = 'canary' order by id desc limit 1;
create temporary table month as from results where batch = 1;
insert into runs select number, judge, 'v', kind, day, null, now() from copies where kind = 'canary';
insert into replies select one.* replace (number as run, item || range as item, repeat(text, 10) as text)
from copies, (from replies where run = (select run from canary) limit 20) one, range(5)
where kind = 'canary' order by 1;
insert into results select one.* replace (number as id, c.judge as judge, c.kind as kind, c.period as period)
from copies c, canary one where c.kind in ('canary', 'recalibration');

create temporary table drawn as from copies where kind in ('spot_check', 'expert_review');
insert into results select one.* replace (number as id, c.judge as judge, c.period as period, number as batch)
from drawn c, month one;
insert into batches select number, c.judge, detail, recorded_at from drawn c, batches where id = 1;
insert into batch_items select number, position + 45 * range, number || id || range, content, verdict,
    replace(fields, 'Answer', repeat(md5(number || id || range), 15))
from drawn, batch_items, range(2) where batch = 1 and position < 45;
insert into assignments select 'r-' || batch || '-' || position, batch, position, 'reviewer', false, false
from batch_items where batch > 1000;
insert into labels select 1000 + row_number() over (), review_id, 'PASS', '', '', now()
from assignments where batch > 1000;
"""
COUNTS = (
    "select (select count(*) from results), (select count(*) from replies), (select count(*) from labels)"
)


def from_format_1():
    table = Table("Results, replies and labels", "Migration, with its backup", "Goal: 60 s")
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(FORMAT_1, folder)
        with duckdb.connect(store := Path(folder, "judgewatch.duckdb")) as connection:
            connection.execute(projects.COPIES.format(judges=50, weeks=260) + REPEAT)
            before = connection.execute(COUNTS).fetchone()
        cost = projects.measure(*JUDGEWATCH, "alerts", "list", "--project", folder)
        with duckdb.connect(store) as connection:
            whole = connection.execute(COUNTS).fetchone() == before
    counts = "; ".join(f"{number:,}" for number in before)
    table.add(counts, cost, f"{cost.seconds:.0f} s", met=whole and cost.seconds < 60)
    return table

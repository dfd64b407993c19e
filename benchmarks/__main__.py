"""python -m benchmarks [NAME...] prints each table as Markdown, and exits 1 if a goal is missed."""

import compileall
import os
import sys

from benchmarks import (
    bias,
    canary_rules,
    coverage,
    criteria,
    diagnosis,
    files,
    migration,
    patterns,
    people_rules,
    rare_failures,
    releases,
    repair,
    scaling,
    sources,
    speed,
)

BENCHMARKS = {
    "rules": canary_rules.scenario,
    "variants": canary_rules.variants,
    "swaps": canary_rules.swaps,
    "people": people_rules.series,
    "rare": rare_failures.series,
    "criteria": criteria.six,
    "diagnosis": diagnosis.causes,
    "coverage": coverage.intervals,
    "skewed": coverage.mostly_fives,
    "bias": bias.flags,
    "fixes": repair.false_confirmations,
    "gate": repair.false_failures,
    "releases": releases.comparisons,
    "patterns": patterns.phrases,
    "throughput": speed.throughput,
    "commands": speed.commands,
    "traffic": scaling.traffic,
    "files": files.shapes,
    "sources": sources.draws,
    "migration": migration.from_format_1,
    "scaling": scaling.tenfold,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {min(unknown)}; there are: {', '.join(BENCHMARKS)}")
    os.environ["no_proxy"] = "127.0.0.1"
    # As they are in an installed package.
    for folder in ("judgewatch", "calibration"):
        compileall.compile_dir(folder, quiet=1)
    tables = []
    for name in names or BENCHMARKS:
        tables.append(BENCHMARKS[name]())
        print(f"\n{name}\n\n{tables[-1]}", flush=True)
    return int(any(table.missed for table in tables))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

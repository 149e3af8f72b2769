"""Prints a result file's rows, and each target as a ratio between rounds that ran side by side."""

from collections.abc import Iterable
from math import comb
from statistics import median
from typing import Any, NamedTuple

import goals
from card_work import CPU, ROOT_SCAN, WALL, WITHOUT_PAUSE

Row = dict[str, Any]

OURS = "fenceless"
CLOCKS = {WALL: "wall", CPU: "CPU", WITHOUT_PAUSE: "no scan", "pause_ms": "pause"}


class Target(NamedTuple):
    """`top` ÷ `bottom` should lie from `least` to `most`. A side is named as by `name`."""

    workload: str
    top: str
    bottom: str
    least: float = 0
    most: float = float("inf")
    figure: str = WALL

    def allows(self, ratio: float) -> bool:
        return self.least <= ratio <= self.most


# How many times as fast the whole collector should be.
COLLECTORS = {"churn-large": 1.5, "lru": 1.2, "lru-large": 1.2, "churn": 1.4, "trees": 1.4}

TARGETS = [
    Target("scatter", OURS, "dual-table", most=1.1, figure=CPU),
    Target("scatter", "jdk26-g1", OURS, 1.2),
    Target("scatter", "jdk26-g1", OURS, 1, figure=CPU),
    Target("scatter", "jdk26-g1", OURS, 1, figure=WITHOUT_PAUSE),
    Target("bulk", OURS, "jdk26-g1", most=1.25),
    Target("bulk", OURS, "jdk26-g1", most=1.25, figure=WITHOUT_PAUSE),
    Target("hot", OURS, "none", most=1.25, figure=CPU),
    Target("hot", "jdk26-g1", OURS, 2, figure=CPU),
    Target("filtered", OURS, "dual-table", most=1.1),
    *(
        # Parallel does not tell its root scan, so neither side has the one that ends the round.
        Target(workload, peer, OURS, least, figure=WITHOUT_PAUSE)
        for workload, least in COLLECTORS.items()
        for peer in ["jdk26-g1", "jdk26-parallel"]
    ),
    *(
        Target(workload, OURS, peer, most=0.6, figure="pause_ms")
        for workload in ["churn-large", "lru-large"]
        for peer in ["jdk26-g1", "jdk26-parallel"]
    ),
    *(
        Target(workload, ours, theirs, 0.7, 1.3, WITHOUT_PAUSE)
        for ours, theirs in [("dual-table", "jdk26-g1"), ("g1", "jdk25-g1")]
        for workload in ["hot", "scatter", "churn-large"]
    ),
]


def name(row: Row) -> str:
    """The barrier, and its goal unless that is the default."""
    goal = row.get("pause_goal_ms") or goals.DEFAULT
    return f"{row['barrier']}" + ("" if goal == goals.DEFAULT else f" {goal:g}ms")


def sides(workload: str) -> set[str]:
    """The names of the rows that a workload's targets need."""
    return {side for it in TARGETS if it.workload == workload for side in [it.top, it.bottom]}


def print_rows(rows: list[Row]) -> None:
    columns = {WALL: "wall ns", CPU: "CPU ns", WITHOUT_PAUSE: "no scan"}
    columns |= {ROOT_SCAN: "scan ms", "pause_ms": "pause ms"}
    print(f"{'':34}" + "".join(f"{title:>11}" for title in columns.values()))
    for row in rows:
        cells = ("" if row.get(figure) is None else f"{row[figure]:.2f}" for figure in columns)
        times = "".join(f"{cell:>11}" for cell in cells)
        print(f"{row['workload']:13}{name(row):21}{times}  {row.get('goal_flag', '')}".rstrip())


def print_targets(rows: list[Row]) -> None:
    by_name = {(row["workload"], name(row)): row for row in rows}
    print("\nTargets: the median of the rounds' ratios, and its 95% interval")
    for target in TARGETS:
        top, bottom = (by_name.get((target.workload, it)) for it in [target.top, target.bottom])
        title = f"{target.top} / {target.bottom}, {CLOCKS[target.figure]}"
        print(f"{target.workload:13}{title:38}{goal(target):14}{verdict(target, top, bottom)}")


def goal(target: Target) -> str:
    if target.most == float("inf"):
        return f"at least {target.least}"
    return f"{target.least} to {target.most}" if target.least else f"at most {target.most}"


def verdict(target: Target, top: Row | None, bottom: Row | None) -> str:
    if not (top and bottom and all(target.figure in it["samples"][0] for it in [top, bottom])):
        return "not measured"
    rounds = zip(top["samples"], bottom["samples"], strict=True)
    ratios = [above[target.figure] / below[target.figure] for above, below in rounds]
    middle, (low, high) = median(ratios), interval(ratios)
    outcome = "met" if target.allows(middle) else "MISSED"
    is_clear = target.allows(low) == target.allows(middle) == target.allows(high)
    return f"{outcome:7}{middle:6.2f}  ({low:.2f} to {high:.2f}){'' if is_clear else ', within noise'}"


def interval(unsorted: Iterable[float]) -> tuple[float, float]:
    """The median's 95% interval, by the sign test. With under six rounds, it is only their range."""
    ratios = sorted(unsorted)
    count, outside = len(ratios), 0
    while 40 * sum(comb(count, below) for below in range(outside + 2)) <= 2**count:
        outside += 1
    return ratios[outside], ratios[-1 - outside]

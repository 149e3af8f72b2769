"""Prints a result file's rows, and each target as a ratio between rounds that ran side by side."""

from math import comb
from statistics import median
from typing import NamedTuple

WALL, CPU = "wall_ns_per_store", "cpu_ns_per_store"
OURS, UNBOUNDED = "fenceless", "fenceless unbounded"


class Target(NamedTuple):
    """`top` ÷ `bottom` should lie from `least` to `most`."""

    workload: str
    top: str
    bottom: str
    least: float = 0
    most: float = float("inf")
    figure: str = WALL

    def allows(self, ratio):
        return self.least <= ratio <= self.most


TARGETS = [
    Target("hot", "g1", "jdk17-g1", 0.7, 1.3),
    Target("hot", "g1", "jdk25-g1", 0.7, 1.3),
    Target("hot", "jdk25-g1", OURS, 3),
    Target("hot", "jdk17-parallel", OURS, 1),
    Target("hot", "jdk25-parallel", OURS, 1),
    Target("hot", "mmtk-inline", OURS, 1),
    Target("hot", "card", OURS, 1),
    Target("mixed", "jdk25-g1", OURS, 2.5),
    Target("javac", OURS, "none", most=1.5),
    Target("h2", OURS, "none", most=1.5),
    Target("scatter", "jdk17-g1", OURS, 10, figure=CPU),
    Target("scatter", "jdk25-g1", UNBOUNDED, 3),
    *(
        Target(workload, peer, OURS, 1)
        for workload in ["churn", "churn-large", "trees"]
        for peer in ["jdk25-g1", "jdk25-parallel"]
    ),
]


def name(row):
    return row["barrier"] + (" unbounded" if row.get("backlog") == "unbounded" else "")


def print_rows(rows):
    print(f"{'':34}{'wall ns':>9}{'CPU ns':>9}{'drain ms':>10}{'next pause ms':>15}")
    for row in rows:
        pauses = [row.get(figure) for figure in ["drain_ms", "next_pause_ms"]]
        drain, pause = ("" if time is None else f"{time:.2f}" for time in pauses)
        times = f"{row[WALL]:9.2f}{row[CPU]:9.2f}{drain:>10}{pause:>15}"
        print(f"{row['workload']:13}{name(row):21}{times}".rstrip())


def print_targets(rows):
    by_name = {(row["workload"], name(row)): row for row in rows}
    print("\nTargets: the median of the rounds' ratios, and its 95% interval")
    for target in TARGETS:
        pair = [by_name.get((target.workload, side)) for side in [target.top, target.bottom]]
        clock = "CPU" if target.figure == CPU else "wall"
        title = f"{target.top} / {target.bottom}, {clock}"
        print(f"{target.workload:13}{title:38}{goal(target):14}{verdict(target, *pair)}")


def goal(target):
    if target.most == float("inf"):
        return f"at least {target.least}"
    return f"{target.least} to {target.most}" if target.least else f"at most {target.most}"


def verdict(target, top, bottom):
    if not (top and bottom):
        return "not measured"
    rounds = zip(top["samples"], bottom["samples"], strict=True)
    ratios = [above[target.figure] / below[target.figure] for above, below in rounds]
    middle, (low, high) = median(ratios), interval(ratios)
    outcome = "met" if target.allows(middle) else "MISSED"
    is_clear = target.allows(low) == target.allows(middle) == target.allows(high)
    return f"{outcome:7}{middle:6.2f}  ({low:.2f} to {high:.2f}){'' if is_clear else ', within noise'}"


def interval(ratios):
    """The median's 95% interval, by the sign test. With under six rounds, it is only their range."""
    ratios = sorted(ratios)
    count, outside = len(ratios), 0
    while 40 * sum(comb(count, below) for below in range(outside + 2)) <= 2**count:
        outside += 1
    return ratios[outside], ratios[-1 - outside]

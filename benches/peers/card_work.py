"""The card work that a round leaves to its next pause, and its times with that work added."""

import re

Sample = dict[str, float]

WALL, CPU = "wall_ns_per_store", "cpu_ns_per_store"
LEFT, WITH_PAUSE = "pause_card_ns_per_store", "ns_per_store_with_pause"
WITHOUT_PAUSE, CPU_WITH_PAUSE = "ns_per_store_without_pause", "cpu_ns_per_store_with_pause"

MERGE = re.compile(r"GC\((\d+)\) +Merge Heap Roots: ([\d.]+)ms")
SCAN = re.compile(r"GC\((\d+)\) +Scan Heap Roots \(ms\):.*Avg: *([\d.]+),.*Sum: *([\d.]+),")


def in_g1_log(log: str) -> list[tuple[float, float]]:
    """Each pause's wall and CPU ms to merge and scan heap roots. Copying is in neither."""
    merges = {pause: float(time) for pause, time in MERGE.findall(log)}
    scans = SCAN.findall(log)
    return [(merges[it] + float(mean), merges[it] + float(total)) for it, mean, total in scans]


def of_peer(sample: Sample, stores: float, pauses: list[tuple[float, float]]) -> Sample:
    """`pauses` ends with the one after the round. The others are in its span already."""
    wall_ms, cpu_ms = pauses[-1]
    left = wall_ms * 1e6 / stores
    return {
        "drain_ms": wall_ms,
        "longest_drain_ms": max(wall for wall, _ in pauses),
        WITHOUT_PAUSE: sample[WALL],
        LEFT: left,
        WITH_PAUSE: sample[WALL] + left,
        CPU_WITH_PAUSE: sample[CPU] + cpu_ms * 1e6 / stores,
    }


def of_ours(sample: Sample, stores: float) -> Sample:
    """Our span holds the drain. A peer's pause also scans the cards, which for us is `use_ms`."""
    drain, use = ((sample.get(it) or 0) * 1e6 / stores for it in ["drain_ms", "use_ms"])
    return {
        WITHOUT_PAUSE: sample[WALL] - drain,
        LEFT: drain + use,
        WITH_PAUSE: sample[WALL] + use,
        CPU_WITH_PAUSE: sample[CPU] + use,
    }

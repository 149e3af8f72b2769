"""A round's root scans, and its times with and without the one that ends it."""

import re
from statistics import mean

Sample = dict[str, float]

WALL, CPU = "wall_ns_per_store", "cpu_ns_per_store"
WITHOUT_PAUSE, ROOT_SCAN = "ns_per_store_without_pause", "root_scan_ms"

MERGE = re.compile(r"GC\((\d+)\) +Merge Heap Roots: ([\d.]+)ms")
SCAN = re.compile(r"GC\((\d+)\) +Scan Heap Roots \(ms\):.*Avg: *([\d.]+),.*Sum: *([\d.]+),")
PAUSE = re.compile(r"GC\(\d+\) Pause .* ([\d.]+)ms$", re.MULTILINE)


def in_g1_log(log: str) -> list[tuple[float, float]]:
    """Each pause's wall and CPU ms to merge and scan heap roots. Copying is in neither."""
    merges = {pause: float(time) for pause, time in MERGE.findall(log)}
    scans = SCAN.findall(log)
    return [(merges[it] + float(wall), merges[it] + float(total)) for it, wall, total in scans]


def whole_pauses(log: str) -> Sample:
    """The pauses in a log of a round's span."""
    times = [float(time) for time in PAUSE.findall(log)]
    if not times:
        return {}
    return {"pause_ms": mean(times), "longest_pause_ms": max(times), "total_pause_ms": sum(times)}


def of_peer(sample: Sample, stores: float, scans: list[tuple[float, float]]) -> Sample:
    """Adds the last of `scans`, which came after the round. The others are in its span already."""
    wall_ms, cpu_ms = scans[-1]
    wall, cpu = sample[WALL] + wall_ms * 1e6 / stores, sample[CPU] + cpu_ms * 1e6 / stores
    return {
        WALL: wall,
        CPU: cpu,
        "stores_per_sec": 1e9 / wall,
        ROOT_SCAN: max(time for time, _ in scans),
        "mean_root_scan_ms": mean(time for time, _ in scans),
        "root_scans": len(scans),
        "cpu_ms_per_collection": cpu * stores / 1e6 / len(scans),
    }


def of_ours(sample: Sample, stores: float) -> Sample:
    """Our span ends with a root scan."""
    return {WITHOUT_PAUSE: sample[WALL] - sample["last_root_scan_ms"] * 1e6 / stores}

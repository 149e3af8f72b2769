"""Checks the verdicts. It needs no JDK: `python3 -m unittest test_targets`."""

import unittest

import card_work
import goals
import targets


def row(times):
    return {"samples": [{targets.WALL: time} for time in times]}


class Verdicts(unittest.TestCase):
    def test_the_interval_is_the_sign_test_s(self):
        self.assertEqual(targets.interval(range(21, 0, -1)), (6, 16))
        self.assertEqual(targets.interval(range(1, 10)), (2, 8))
        self.assertEqual(targets.interval([3, 1, 2]), (1, 3))

    def test_a_target_is_judged_by_the_median_of_paired_rounds(self):
        def verdict(least):
            target = targets.Target("hot", "top", "bottom", least)
            return targets.verdict(target, row([2, 9, 40]), row([1, 3, 10]))

        self.assertEqual(verdict(2), "met      3.00  (2.00 to 4.00)")
        self.assertEqual(verdict(3), "met      3.00  (2.00 to 4.00), within noise")
        self.assertEqual(verdict(5), "MISSED   3.00  (2.00 to 4.00)")

    def test_a_goal_is_named_unless_it_is_the_default(self):
        rows = [{"barrier": "g1", "pause_goal_ms": goal} for goal in [None, 20, 0.5]]
        self.assertEqual([targets.name(row) for row in rows], ["g1", "g1", "g1 0.5ms"])


class Pauses(unittest.TestCase):
    def test_g1_gets_the_same_goal(self):
        flags = [goals.g1_flags(goal) for goal in goals.parse("20ms,2MS, 0.5ms")]
        expected = [[], ["-XX:G1RSetUpdatingPauseTimePercent=1"], ["-XX:MaxGCPauseMillis=5"]]
        self.assertEqual(flags, expected)

    def test_only_the_last_pause_is_added_to_a_peer_s_time(self):
        pause = """GC({0})   Merge Heap Roots: 1.00ms
            GC({0})     Prepare Merge Heap Roots: 0.25ms
            GC({0})     Scan Heap Roots (ms):  Min: 1.0, Avg: {1}, Max: 9.0, Sum: {2}, Workers: 2
            GC({0})     Object Copy (ms):  Min: 50.0, Avg: 50.0, Max: 50.0, Sum: 100.0, Workers: 2
        """
        pauses = card_work.in_g1_log(pause.format(7, 8.0, 16.0) + pause.format(8, 3.0, 6.0))
        times = card_work.of_peer({targets.WALL: 10, targets.CPU: 20}, 1e6, pauses)
        self.assertEqual(list(times.values()), [14, 27, 1e9 / 14, 9, 6.5, 2, 13.5])

    def test_whole_pauses_are_read_from_either_collector_s_log(self):
        log = """GC(3) Pause Young (Normal) (G1 Evacuation Pause) 70M->20M(256M) 12.500ms
GC(3)   Other: 0.20ms
GC(4) Pause Young (Allocation Failure) 52M->9M(248M) 7.500ms
"""
        self.assertEqual(list(card_work.whole_pauses(log).values()), [10, 12.5, 20])

    def test_only_the_scan_that_ends_our_round_is_taken_off(self):
        sample = {targets.WALL: 10, "root_scan_ms": 3, "last_root_scan_ms": 1}
        self.assertEqual(card_work.of_ours(sample, 1e6), {targets.WITHOUT_PAUSE: 9})

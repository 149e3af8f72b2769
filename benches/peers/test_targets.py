"""Checks the verdicts. It needs no JDK: `python3 -m unittest test_targets`."""

import unittest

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

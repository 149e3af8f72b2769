"""Pause goals, as cardmark and G1 take them."""

import re
from argparse import ArgumentTypeError

# G1 gives pending cards a tenth of its pause goal of 200 ms.
DEFAULT = 20.0


def parse(text: str) -> list[float]:
    """The ms in a list such as `1ms,20ms`."""
    goals = []
    for word in filter(None, text.lower().replace(" ", "").split(",")):
        match = re.fullmatch(r"(\d+(?:\.\d)?)ms", word)
        if not match or not float(match[1]):
            raise ArgumentTypeError(f"{word} is not a goal for G1: give tenths of a ms, as in 0.5ms")
        goals.append(float(match[1]))
    return list(dict.fromkeys(goals))


def g1_flags(goal: float) -> list[str]:
    """The share is changed where a whole percentage will do, since it steers nothing else."""
    if goal == DEFAULT:
        return []
    if goal % 2 == 0 and goal <= 200:
        return [f"-XX:G1RSetUpdatingPauseTimePercent={goal / 2:.0f}"]
    return [f"-XX:MaxGCPauseMillis={goal * 10:.0f}"]

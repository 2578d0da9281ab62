"""Waiting on conditions."""

import time


def wait_until(condition, timeout=30, what=None, every=0.05):
    """Returns the first true result of `condition`. `what` names it in the failure, and may be a function."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            named = what() if callable(what) else what or condition
            raise AssertionError(f"waited {timeout} s in vain for {named}")
        time.sleep(every)
    return result

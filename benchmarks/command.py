"""Runs the command line as a user would."""

import subprocess
import sys
import time

SIDELONG = [sys.executable, "-m", "sidelong_daemon"]


def seconds_for(*command: object) -> float:
    """From its start to its exit. Status 1 passes, since that is how a refused photo shows."""
    started = time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode > 1 or (result.returncode and not result.stdout):
        sys.exit(result.stderr)
    return time.perf_counter() - started

"""The clock that ages are measured on. Nobody can set it, and it runs on through a suspend."""

import time
from functools import cache
from pathlib import Path


def uptime() -> float:
    """Seconds since the box started."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@cache
def boot_id() -> str:
    """Tells whether two uptimes can be compared."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()

"""What some tests need. TESTS_REQUIRE=data,redis-server,mediamtx,cuda makes a skip fail."""

import os
import shutil

import pytest

from tools.models_for_tests import CACHE, ROOT

SHARED = ROOT.parent / "shared"


def need(name, *, present, how):
    if not present:
        required = name in os.environ.get("TESTS_REQUIRE", "").split(",")
        (pytest.fail if required else pytest.skip)(how)


def program(name):
    path = shutil.which(name) or shutil.which(name, path=CACHE / "servers/bin")
    need(name, present=path, how=f"{name} is not installed; tools/servers.sh gets it or says how")
    return path

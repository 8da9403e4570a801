"""What some tests need. Listing it in TESTS_REQUIRE, as in `data,cuda`, makes a skip fail."""

import os

import pytest

from rig.process import find_program
from tools.models_for_tests import ROOT

SHARED = ROOT.parent / "shared"


def need(name, *, present, how):
    if not present:
        required = name in os.environ.get("TESTS_REQUIRE", "").split(",")
        (pytest.fail if required else pytest.skip)(how)


def program(name):
    path = find_program(name)
    need(name, present=path, how=f"{name} is not installed; see CONTRIBUTING.md")
    return path

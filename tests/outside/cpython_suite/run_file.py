"""A script that runs one file of CPython's test suite, and fails unless its tests pass."""

import importlib
import io
import os
import sys
import unittest

os.chdir("/tmp")
sys.unraisablehook = sys.__unraisablehook__
support = importlib.import_module("test.support")
# Leaves out the tests that CPython marks as costly, or as needing a network.
support.use_resources = []
support.verbose = 0


def cases(suite):
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


module = importlib.import_module(f"test.{input['file']}")
left_out = tuple(f".{name}" for name in input["left_out"].split())
tests = cases(unittest.defaultTestLoader.loadTestsFromModule(module))
suite = unittest.TestSuite(test for test in tests if not test.id().endswith(left_out))
log = io.StringIO()
result = unittest.TextTestRunner(log).run(suite)
# A test is listed once for each of its subtests that was skipped.
skipped = len({getattr(test, "test_case", test).id() for test, _ in result.skipped})
passed = result.testsRun - skipped
if not result.wasSuccessful() or passed <= 0:
    sys.exit(log.getvalue())
f"{input['file']}: {passed} passed, {skipped} skipped\n"

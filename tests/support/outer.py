"""The environment that the tests were started in, read before a test empties it."""

import os

import pytest

ENVIRONMENT = dict(os.environ)


def only_in_a_full_run(reason):
    if not ENVIRONMENT.get("DECISIS_TEST_ALL"):
        pytest.skip(f"{reason}; .ci/run runs it, and so does DECISIS_TEST_ALL=1")

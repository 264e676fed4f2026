import doctest
import inspect
import re

import pytest

from rl_agents import offline

OURS = [name for name in offline.__all__ if getattr(offline, name).__module__.startswith(offline.__name__)]


@pytest.mark.parametrize("name", OURS)
def test_a_public_name_has_an_example_that_runs(name):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(getattr(offline, name), globs={}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize(
    "code",
    [
        *(getattr(offline, name) for name in OURS if name != "FittedMDP"),
        *(getattr(offline.Log, name) for name in ("read", "from_frame", "from_minari", "starts")),
    ],
    ids=lambda code: code.__name__,
)
def test_each_parameter_is_explained(code):
    explained = re.findall(r"\w+", " ".join(re.findall(r"^ *- (`.*?`):", code.__doc__, re.MULTILINE)))
    assert {name for name in inspect.signature(code).parameters if name[0] != "_"} <= {"self", *explained}

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from rl_envs.jit import Kernel, Pinned, compiled, unpin


@compiled
class Times(NamedTuple):
    factors: np.ndarray

    def apply(self, x):
        return self.factors[0] * x


@compiled
class Negate(NamedTuple):
    def apply(self, x):
        return -x


@Kernel
def both(first, second, x):
    return second.apply(first.apply(x))


@Kernel
def pinned(handle, x):
    return unpin(handle).apply(x)


def test_classes_may_share_a_method_name_and_have_no_fields():
    assert both(Times(np.array([3.0])), Negate(), 2.0) == -6


def test_methods_take_keywords_and_defaults_and_are_inherited():
    @compiled
    class Affine(NamedTuple):
        def line(self, x, slope=2.0, shift=0.0):
            return slope * x + shift

    class Child(Affine):
        def apply(self, x):
            return self.line(x) + self.line(shift=100.0, x=x)

    assert both(Child(), Negate(), 1.0) == -104


def test_a_helper_may_take_a_helper_or_a_constant_index():
    @compiled
    def part(mixed, index):
        return mixed[index]

    @compiled
    def call(function, x):
        return function((True, x), 1)

    assert Kernel(lambda x: call(part, x))(2.5) == 2.5


def test_recursion_is_refused_by_name():
    @compiled
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    with pytest.raises(TypeError, match="factorial calls itself"):
        Kernel(lambda n: factorial(n))(5)


def test_a_users_indices_are_checked():
    with pytest.raises(IndexError):
        both(Times(np.empty(0)), Negate(), 2.0)


def test_each_numba_function_in_a_field_gets_its_own_code():
    @compiled
    class Calls(NamedTuple):
        function: object
        unused: int = 0

        def apply(self, x):
            return self.function(x)

    functions = numba.njit(lambda x: x + 1), numba.njit(lambda x: x + 2)
    assert [both(Calls(function), Negate(), 0.0) for function in functions] == [-1, -2]


def test_a_numba_function_may_call_marked_code():
    double = compiled(lambda x: 2 * x)
    assert numba.njit(lambda scale: double(scale.apply(1.0)))(Times(np.array([3.0]))) == 6


def test_unmarked_code_compiles_as_it_does_without_us():
    code = """
import typing, numba

class Empty(typing.NamedTuple):
    _compiled = True
    def method(self):
        return 1

def unmarked():
    return 1

print(bool(numba.typeof(Empty())))
for function in lambda e: len(e), lambda e: 1 if e else 2, lambda e: e.method(), lambda e: unmarked():
    try:
        print(numba.njit(function)(Empty()))
    except numba.TypingError as error:
        print(str(error).splitlines()[1])
"""
    ours = "from rl_envs.jit import Kernel, Pinned"
    before, after = (subprocess.check_output([sys.executable, "-c", first + code]) for first in ("", ours))
    assert after == before


def test_the_package_needs_nothing_else_of_ours():
    code = "import sys; from rl_envs.jit import *; print(*(m for m in sys.modules if m.startswith('rl_')))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if not name.startswith("rl_envs.jit")} == {"rl_envs", "rl_envs.registry"}


def test_each_dtype_and_layout_gets_its_own_code():
    for factors in np.array([3.0, 9]), np.array([3, 9], np.int8), np.array([9, 3.0])[::-1]:
        assert both(Times(factors), Negate(), 2.0) == -6


def test_a_pinned_tuple_sees_later_writes():
    held = Pinned(Times(np.array([3.0])))
    call = pinned.bind(held, 0.0)
    held.value.factors[0] = 5
    assert call(held.handle, 2.0) == 10


def test_only_functions_and_named_tuples_compile():
    with pytest.raises(TypeError, match="NamedTuple"):
        compiled(dict)


def test_learning_works_where_no_cache_can_be_written():
    # Numba tries only this way of finding a folder, which finds none outside IPython.
    variables = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import gymnasium as g, rl_agents as rl\n"
    code += "print(rl.Bandit(g.make('rl_envs:KArmedBandit-v0')).learn(9).steps)"
    assert subprocess.check_output([sys.executable, "-c", code], env=variables).strip() == b"9"

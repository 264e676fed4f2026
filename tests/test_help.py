"""`help()` is enough to use any public name: it explains every parameter, and its example runs."""

import doctest
import importlib
import inspect
import re
import types
from pathlib import Path

import pytest

import rl_agents
import rl_envs
from rl_envs.docstrings import explaining
from rl_envs.jit.marks import is_ours

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted([*ROOT.glob("rl_agents/**/*.py"), *ROOT.glob("rl_envs/**/*.py")])
    if ">>> " in path.read_text(encoding="utf-8")
]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (rl_agents, rl_envs)
    for name in package.__all__
    if not isinstance(getattr(package, name), types.UnionType)  # a union of types cannot have a docstring
}
public = pytest.mark.parametrize("name", PUBLIC)


def unexplained(code):
    """The parameters with no entry "- `name`: ...". One entry may name several before its colon."""
    heads = re.findall(
        r"^- ((?:`\*{0,2}\w+`(?:, | or | and )?)+): \S", inspect.getdoc(code) or "", re.MULTILINE
    )
    if inspect.isclass(code) and not any(map(inspect.isfunction, (code.__init__, code.__new__))):
        return []  # it has no constructor of its own, like a warning
    if getattr(code, "_is_protocol", False):
        return []
    explained = {"self", *re.findall(r"\w+", " ".join(heads))}
    return [name for name in inspect.signature(code).parameters if name not in explained and name[0] != "_"]


def methods(cls):
    """The public methods that a class has from our own code, inherited ones included."""
    members = inspect.getmembers(cls, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
    return {name: member for name, member in members if not name.startswith("_") and is_ours(member)}


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With no globals, an example has to import what it uses, as its reader will.
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(
        importlib.import_module(module), globs={}, optionflags=flags, verbose=False
    )
    assert tried
    assert not failed


@public
def test_there_is_an_example(name):
    assert doctest.DocTestParser().get_examples(PUBLIC[name].__doc__ or "")


@public
def test_every_parameter_is_explained(name):
    assert unexplained(PUBLIC[name]) == []


def test_every_parameter_of_every_method_is_explained():
    classes = filter(inspect.isclass, PUBLIC.values())
    found = {method.__qualname__: unexplained(method) for cls in classes for method in methods(cls).values()}
    assert "Results.load" in found
    assert {name: missing for name, missing in found.items() if missing} == {}


def test_shared_entries_join_a_docstrings_own_in_the_order_of_the_signature():
    @explaining("""
        - `a`: shared,
          on two lines.
        - `b`: overruled.
        - `unused`: left out.
    """)
    def function(a, b, c):
        """Summary of `c`.

        - `b`: its own.

        >>> 1
        1
        """

    assert (
        function.__doc__ == "Summary of `c`.\n\n- `a`: shared,\n  on two lines.\n- `b`: its own.\n\n>>> 1\n1"
    )
    assert unexplained(function) == ["c"]

"""Imports run one way, wherever in a file they stand, and a class's name means one thing."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# The parts of each package, from the lowest layer up. Parts of one layer may import each other.
LAYERS = {
    "": "rl_envs < rl_agents",
    "rl_envs": "jit checks docstrings layouts registry seeding wrappers < model < files < mdp < drawing"
    " < envs < catalogue",
    "rl_agents": "notation spaces problems progress < policies < planning < learning < offline"
    " < experiments < plots < cli",
    "rl_agents.planning": "numerics results < operators < methods < criteria < fixed_policy parameters"
    " running < solving evaluation analysis",
    "rl_agents.learning": "arguments defaults parts < features < engine < control prediction bandits"
    " < loading migration < contract",
}


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(path): path for path in sorted(ROOT.glob("rl_*/**/*.py"))}


def statements(path):
    """(module, name) for each import in a file. The name is None where the module itself is imported."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name) for alias in node.names)


# The two packages load their public names on first use, so importing one imports only its own module.
LAZY = {
    (package, name): module
    for package, listing in [("rl_envs", "rl_envs/__init__.py"), ("rl_agents", "rl_agents/__init__.pyi")]
    for module, name in statements(ROOT / listing)
    if module.startswith(f"{package}.")
}


def imports(path):
    """Our modules that a file imports."""
    found = {
        f"{module}.{name}" if f"{module}.{name}" in FILES else LAZY.get((module, name), module)
        for module, name in statements(path)
    }
    return found & FILES.keys()


IMPORTS = {module: imports(path) for module, path in FILES.items()}


def part(module, package):
    """The part of `package` that holds `module`, or None."""
    prefix = f"{package}." if package else ""
    return module.removeprefix(prefix).partition(".")[0] if module.startswith(prefix) else None


def ranks(package):
    return {name: rank for rank, layer in enumerate(LAYERS[package].split("<")) for name in layer.split()}


@pytest.mark.parametrize("package", LAYERS)
def test_every_part_has_a_layer(package):
    assert {part(module, package) for module in FILES} - {None} == set(ranks(package))


@pytest.mark.parametrize("package", LAYERS)
def test_no_layer_imports_a_later_one(package):
    rank = ranks(package)
    layer = {module: rank[name] for module in FILES if (name := part(module, package)) in rank}
    wrong = [
        f"{module} imports {other}"
        for module in layer
        for other in sorted(IMPORTS[module] & layer.keys())
        if layer[other] > layer[module]
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(IMPORTS).prepare()  # its error lists the circle


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, path in FILES.items():
        for node in ast.walk(parse(path)):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}

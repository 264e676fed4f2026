"""The disk cache, tried in fresh processes on a small stand-in for `rl_agents`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import rl_envs

KERNELS = 6
FILES = {
    "__init__.py": "",
    "a/constants.py": "import numpy as np\nSCALE = 1\nTABLE = np.array([10])",
    "b/limits.py": "OFFSET = 100",
    "c/helpers.py": """
from rl_agents.a import constants
from rl_agents.b.limits import OFFSET
from rl_envs.jit import compiled

@compiled
def helper(x):
    return constants.SCALE * x + constants.TABLE[0] + OFFSET + 1000
""",
    "d/kernels.py": "from rl_agents.c.helpers import helper\nfrom rl_envs.jit import Kernel\n"
    + "".join(f"@Kernel\ndef k{i}(x):\n    return helper(x)\n" for i in range(KERNELS)),
}
RUN = """
from numba.core import event
from rl_agents.d import kernels
with event.install_recorder("numba:compile") as compilations:
    (value,) = {{getattr(kernels, f"k{{i}}")(1) for i in range({})}}
print(value, bool(compilations.buffer))
"""


class Project:
    def __init__(self, root):
        self.root, self.package = root, root / "rl_agents"
        self.cache = self.package / "d" / "__pycache__"
        for name, text in FILES.items():
            (self.package / name).parent.mkdir(parents=True, exist_ok=True)
            (self.package / name).write_text(text)

    def start(self, kernels=1, first=""):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        variables["PYTHONPATH"] = str(Path(rl_envs.__file__).parents[1])
        variables["XDG_CACHE_HOME"] = str(self.root / "home")
        command = [sys.executable, "-B", "-W", "error", "-c", first + RUN.format(kernels)]
        return subprocess.Popen(command, cwd=self.root, env=variables, stdout=subprocess.PIPE, text=True)

    def run(self, *args, **kwargs):
        """The kernels' result, and whether anything was compiled."""
        return finish(self.start(*args, **kwargs))

    def files(self):
        return sorted(self.cache.iterdir())


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    value, compiled = output.split()
    return int(value), compiled == "True"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_edit_in_any_folder_is_compiled_and_replaces_the_old_file(project):
    assert project.run() == (1111, True)
    files = project.files()
    for name, old, new, value in [
        ("c/helpers.py", "1000", "2000", 2111),
        ("b/limits.py", "100", "200", 2211),
        ("a/constants.py", "[10]", "[20]", 2221),
        ("a/constants.py", "= 1", "= 2", 2222),
    ]:
        path = project.package / name
        path.write_text(path.read_text().replace(old, new))
        assert project.run() == (value, True)
    assert project.run() == (2222, False)
    assert project.files() == files


def test_damaged_files_are_replaced(project):
    project.run(KERNELS)
    other = project.files()[-1].read_bytes()
    damages = [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
        lambda data: other,
    ]
    damaged = {
        file: damage(file.read_bytes()) for file, damage in zip(project.files(), damages, strict=False)
    }
    for file, data in damaged.items():
        file.write_bytes(data)
    assert project.run(KERNELS) == (1111, True)
    assert all(file.read_bytes() != data for file, data in damaged.items())
    assert project.run(KERNELS) == (1111, False)


def test_a_run_goes_on_with_no_room_to_write(project):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert project.run(first=limit) == (1111, True)
    assert project.files() == []


def test_a_run_goes_on_when_a_file_can_be_neither_read_nor_replaced(project):
    project.run()
    files = project.files()
    for file in files:
        file.unlink()
        file.mkdir()
    assert project.run() == (1111, True)
    assert project.files() == files


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the user's cache folder cannot be moved")
def test_the_users_cache_folder_serves_when_ours_cannot_be_written(project):
    project.cache.touch()  # unlike permissions, a file in the way stops root too
    assert [project.run(), project.run()] == [(1111, True), (1111, False)]


def test_processes_may_write_at_once(project):
    processes = [project.start(KERNELS) for _ in range(3)]
    assert [finish(process)[0] for process in processes] == [1111] * 3
    assert project.run(KERNELS) == (1111, False)
    assert len(project.files()) == KERNELS


def test_the_oldest_files_make_way_and_other_peoples_stay(project):
    from rl_envs.jit.cache import MAX_FILES

    project.cache.mkdir()
    old = [project.cache / name for name in ("theirs.nbc", *(f"kernel-{i}.nbc" for i in range(MAX_FILES)))]
    for age, file in enumerate(old):
        file.touch()
        os.utime(file, (age, age))
    project.run()
    assert set(old) - set(project.files()) == {old[1]}


def test_a_second_run_of_the_library_compiles_nothing():
    code = """
import gymnasium as gym, rl_agents as rl
from numba.core import event
with event.install_recorder("numba:compile") as compilations:
    env = gym.make("rl_envs:Watermelon-v0")
    rl.solve(env), rl.QLearning(env).learn(9), rl.QLearning(gym.Wrapper(env)).learn(9)
    gym.make_vec("Watermelon-v0").reset()
print(len(compilations.buffer))
"""
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
    for seed in "12":
        count = subprocess.check_output(
            [sys.executable, "-c", code], env=variables | {"PYTHONHASHSEED": seed}
        )
    assert int(count) == 0

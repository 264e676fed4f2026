import shlex
import sys

import pytest

from rl_agents.cli import main


@pytest.fixture
def melon(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["melon", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or 0, *capsys.readouterr()

    return run

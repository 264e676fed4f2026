"""The notebooks of examples/ run in a real kernel, and are stored with no output."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "pictures", "printed"),
    [
        ("first_lesson", 3, "learned 2.000, optimal 2.000"),
        ("decision_from_a_log", 0, "true gain 25"),
        ("new_algorithm", 2, ""),
    ],
)
def test_a_notebook_runs_and_shows_its_pictures(name, pictures, printed):
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/png" in output.get("data", ()) for output in outputs) == pictures
    assert printed in "".join(output.get("text", "") for output in outputs)

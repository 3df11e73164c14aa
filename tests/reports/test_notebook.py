# ruff: noqa: F811 (fixtures are imported)
import nbformat
import polars as pl
import pytest
from browser import browser, opened  # noqa: F401
from nbclient import NotebookClient

import dodo

CELLS = [
    """import dodo, pandas
days = [*range(300)] * 2
weeks = [99 if row == 7 else day // 7 for row, day in enumerate(days)]
frame = pandas.DataFrame({"$day$": days, "<b>week": weeks})
found = dodo.suggest(frame)
found""",
    """result = dodo.check(frame, '"$day$" -> "<b>week"')
result""",
    "found.to_pandas()",
    "result.to_polars()",
]


@pytest.mark.slow
def test_results_show_in_a_real_kernel_and_leave_the_notebook_alone(opened, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs[-1].data for cell in notebook.cells]
    assert "1 of 1 rule fails" in shown[1]["text/plain"]
    cells = "".join(f'<section id="cell{at}">{one["text/html"]}</section>' for at, one in enumerate(shown))
    (path := tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8><link rel=icon href=data:,><h1>Mine</h1>{cells}"
    )
    page = opened(path)
    for cell in ("#cell0", "#cell1"):
        assert page.locator(f"{cell} path.bad").all_text_contents() == ["row 8"]
        assert "<b>week" in page.locator(f"{cell} .mathjax_ignore h3 var").all_text_contents()
    assert page.locator("script, b").count() == 0
    sizes = page.eval_on_selector_all("h1", "all => all.map(one => getComputedStyle(one).fontSize)")
    assert sizes == ["32px", "25.6px", "25.6px"]
    assert "violations" in page.inner_text("#cell2") and "false" in page.inner_text("#cell3")


def test_frames_have_the_fields_of_the_records():
    frame = pl.DataFrame(
        {"day": [*range(300)], "week": ["?" if n == 3 else str(99 if n == 7 else n // 7) for n in range(300)]}
    )
    found = dodo.suggest(frame, null="?", type={"week": "integer"})
    assert found.to_polars().drop("settings").rows() == [
        (one.rule, one.compared, one.violations, one.expected, one.rows) for one in found
    ]
    assert dodo.check(frame, found.to_pandas()) and found.to_pandas()["violations"].sum() == 2
    result = dodo.check(frame, "unique(day)", "day < 298 warn")
    assert result.to_polars().rows() == [
        ("unique(day)", True, False, 300, 0, [], None, None),
        ("day < 298 warn", False, True, 300, 2, [299, 300], None, None),
    ]
    assert result.to_pandas()["holds"].tolist() == [True, False]
    assert dodo.suggest(frame[:3]).to_polars().columns == ["rule", "compared", "violations", "expected", "rows"]

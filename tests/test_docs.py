import doctest
import inspect
import re
import subprocess
from pathlib import Path

import pytest

import dodo
from dodo.command.commands import commands
from dodo.reading.options import ReadOptions

ROOT = Path(__file__).parents[1]
MANUAL = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("page", ["../README", "walkthrough", "ordering", "pipelines"])
def test_a_page_prints_what_it_shows(page, tmp_path, dbt_environment):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert len(steps) > (4 if page == "../README" else 8)
    for line, shown in steps:
        done = subprocess.run(
            f"{line} 2>&1", shell=True, cwd=tmp_path, env=dbt_environment, capture_output=True, text=True
        )
        printed = re.sub(r"dodo: compiling.*\n", "", done.stdout)
        assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), r"(?:.*\n)*?"), printed), (
            line,
            printed,
        )
        assert done.returncode == ("FAIL  " in shown)


def test_every_option_and_public_name_is_documented():
    options = {name for one in commands.commands.values() for option in one.params for name in option.opts}
    wanted = {name for name in options if name.startswith("--")} | set(dodo.__all__) - {"__version__"}
    assert not {name for name in wanted if not re.search(rf"`[^`\n]*{name}\b", MANUAL)}


@pytest.mark.parametrize("name", [name for name in dodo.__all__ if inspect.isfunction(getattr(dodo, name))])
def test_help_is_enough_to_use_a_function(name, tmp_path, monkeypatch):
    function = getattr(dodo, name)
    parameters = inspect.signature(function).parameters.values()
    wanted = [one.name for one in parameters if one.kind is not one.VAR_KEYWORD]
    wanted += ReadOptions.__optional_keys__ if name == "read_table" else ["read_table"] * (name != "load")
    assert [word for word in wanted if word not in function.__doc__] == []
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(function.__doc__, {"dodo": dodo}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_every_link_leads_to_a_page_and_a_heading():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, (page, name, anchor)

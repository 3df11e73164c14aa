"""Rules keep the settings with which their table was read, and a person's rules file is never replaced."""

import multiprocessing

import polars as pl
import pytest

import dodo

SIZES = pl.DataFrame({"n": range(300), "s": [("lo", "hi", "top")[n // 100] for n in range(300)]})
ORDER = {"s": ["lo", "hi", "top"]}


def test_suggestions_keep_their_order_of_labels_in_every_form(tmp_path):
    found = dodo.suggest(SIZES, order=ORDER, output=tmp_path / "r.jsonl")
    assert "n -> s" in found
    assert dodo.check(SIZES, rules=tmp_path / "r.jsonl")
    assert dodo.check(SIZES, pl.read_ndjson(tmp_path / "r.jsonl"))


def test_lists_of_suggestions_are_merged_by_column():
    other = SIZES.rename({"s": "t"})
    lists = [*dodo.suggest(SIZES, order=ORDER)], [*dodo.suggest(other, order={"t": ORDER["s"]})]
    assert dodo.check(SIZES.with_columns(other["t"]), *lists)
    with pytest.raises(dodo.InputError, match="another order of s"):
        dodo.check(SIZES, lists[0], [*dodo.suggest(SIZES, order={"s": ORDER["s"][::-1]})])


def test_a_rules_file_remembers_its_condition(file, command, tmp_path):
    table = file("id,is_current\n" + "".join(f"{n // 2},{n % 2 == 1}\n" for n in range(200)))
    rules = tmp_path / "r.rules"
    assert "unique(id)" in dodo.suggest(table, where="is_current", output=rules)
    assert command("check", table, "--rules", rules).code == 0
    assert command("check", table, "--rules", rules, "--where", "true").code == 1


@pytest.mark.parametrize("search", [dodo.suggest, dodo.discover])
def test_only_an_unedited_rules_file_is_replaced(search, tmp_path):
    path = tmp_path / "team.rules"
    search(SIZES, order=ORDER, output=path)
    search(SIZES, order=ORDER, output=path)
    text = path.read_text()
    path.write_bytes(text.replace("\n", "\r\n").encode())  # as git may check it out
    search(SIZES, order=ORDER).write(path)
    rule = next(line for line in text.splitlines() if line and not line.startswith("--"))
    changed = [text.replace(f"{rule}\n", new) for new in ("", f"{rule} except 1 row\n", f"-- {rule}\n")]
    for edited in (*changed, text + "unique(s)\n", "-- ours\n" + text, "n -> s\n"):
        path.write_text(edited)
        with pytest.raises(dodo.InputError, match="by hand"):
            search(SIZES, output=path)
        assert path.read_text() == edited


def test_load_refuses_a_rule_with_within(file):
    with pytest.raises(dodo.InputError, match="no rule of this form"):
        dodo.load(file("a ~ b within 5\n", "r.rules"))


def test_deeply_nested_settings_are_refused(file, refusal):
    rules = file("-- dodo: " + "[" * 100_000 + "\na -> b\n", "r.rules")
    assert "damaged" in refusal("check", file("a,b\n1,2\n"), "--rules", rules)


def test_the_home_folder_is_expanded(file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file("unique(n)\n", "r.rules")
    assert dodo.check(SIZES, rules="~/r.rules")


def test_a_key_is_among_suggestions_in_any_order():
    found = dodo.suggest(pl.DataFrame({"x": [n % 20 for n in range(400)], "y": [n // 20 for n in range(400)]}))
    assert "unique(y, x)" in found and "unique(x)" not in found


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_use_spawn():
    dodo.check(SIZES, "unique(n)")
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(dodo.InputError, match="spawn"):
        pool.apply_async(dodo.schema, ["any.csv"]).get(60)

import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pytest
import sqlglot

import dodo
from dodo.notation.names import quote
from examples.make_orders import orders

RULES = ["{g}: a desc -> b, c nulls last except 1%", "a ~ t within 5 minutes", "unique(a)", "a < b", "[] -> c"]


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_untested_dialects_parse_and_say_so(dialect):
    script = dodo.export(RULES, table="shop.orders", dialect=dialect)
    assert len(sqlglot.parse(script, dialect)) == script.count("SQL is untested") == len(RULES)
    assert {"snowflake": '"SHOP"."ORDERS"', "bigquery": "`shop`.`orders`"}[dialect] in script
    assert "WINDOW" not in script and "::" not in script
    assert {"snowflake": 't."G"', "bigquery": "PARTITION BY CAST("}[dialect] in script


def test_a_dbt_test_has_a_short_name_that_outlasts_its_tolerance(tmp_path):
    rule, model = f"{'a' * 50} -> b", "m" * 50
    for rules in ([f"{rule} except 1%"], [f"{rule} except 2%", f"{rule} except 3 rows"]):
        dodo.export(rules, to="dbt", table=model, output=tmp_path)
    (test,) = tmp_path.iterdir()
    assert len(test.stem) <= 63 and "2%" in test.read_text() and "3 rows" in test.read_text()
    assert "}} AS" not in test.read_text()  # dbt may add an alias


def test_a_condition_with_a_subquery_is_not_exported(file):
    rules = file('-- dodo: {"where": "a in (from other)"}\na -> b\n', "a.rules")
    with pytest.raises(dodo.InputError, match="subquery"):
        dodo.export(rules=rules, table="t")


def test_a_rules_file_brings_its_orders_and_its_error(file):
    settings = {"null_order": "largest", "orders": {"size": ["S", "M", "L's"]}, "error": 0.25}
    rules = file(f"-- dodo: {json.dumps(settings)}\nn -> size\nn -> size except 0 rows\n", "a.rules")
    tolerant, strict = dodo.export(rules=rules, table="t", dialect="sqlite").split(";\n")[:2]
    assert "stricter" in tolerant and "stricter" not in strict
    database = sqlite3.connect(":memory:")
    database.execute("create table t (n, size)")
    database.executemany("insert into t values (?, ?)", enumerate(["S", "M", "L's", None]))
    assert database.execute(strict).fetchall() == []
    database.execute("insert into t values (9, 'S')")
    assert [len(database.execute(query).fetchall()) for query in (tolerant, strict)] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["#row -> a", "--table", "t"], "cannot express #row"),
        (["a -> b", "--table", "t", "--dialect", "dbase"], "there is no dialect"),
        (["a -> b", "--table", "a..b"], "no name of a table"),
        (["a -> b", "--table", "a.b.c", "--to", "dbt"], "SOURCE.TABLE"),
        (['"${a}" -> b', "--table", "t", "--dialect", "spark"], "cannot be written"),
        (["a -> b"], "--table"),
        (["--table", "t"], "no rule was given"),
    ],
)
def test_what_cannot_be_exported_is_refused(arguments, message, refusal):
    assert message in refusal("export", *arguments)


def test_the_rules_file_is_not_replaced_and_older_tests_are_named(file, command, refusal, tmp_path):
    rules = file("a -> b\n", "a.rules")
    assert "is an input" in refusal("export", "--rules", rules, "--table", "t", "-o", rules)
    command("export", "a -> b", "--to", "dbt", "--table", "t", "-o", tmp_path / "tests")
    (old,) = (tmp_path / "tests").iterdir()
    assert old.name in command("export", "a -> c", "--to", "dbt", "--table", "t", "-o", tmp_path / "tests").err
    file("test-paths: ['checks']\n", "dbt_project.yml")
    assert "test-paths" in refusal("export", "a -> b", "--to", "dbt", "--table", "t", "-o", tmp_path)


@pytest.mark.slow
def test_dbt_passes_the_suggested_rules_and_fails_a_planted_row(tmp_path, dbt_environment):
    import polars as pl

    odd = '{{ 1 / 0 }} {% if %} {# "x": y'
    frame = pl.DataFrame(orders()).with_columns(pl.col("total", "kilograms").cast(float))
    frame = frame.with_columns(pl.col("order_id").alias(odd))
    project = shutil.copytree(Path(__file__).parents[2] / "examples" / "shop", tmp_path / "shop")
    suggested = dodo.suggest(frame, exclude=[odd])
    dodo.export(suggested, f"{quote(odd)} -> ordered", to="dbt", table="orders", output=project)
    dodo.export(
        "order_id -> ordered", "unique(invoice)", to="dbt", table="orders", output=project / "tests/all.sql"
    )

    dodo.export(
        "order_id -> ordered warn", "total > 0", to="dbt", table="orders", output=project / "tests/mild.sql"
    )
    dodo.export(
        "total > 0 warn", "order_id -> ordered", to="dbt", table="orders", output=project / "tests/grave.sql"
    )
    rises = "ordered >= previous(ordered) order by order_id"
    for name, rule, new in (
        ("warning", f"{rises} warn", None),
        ("before", rises, f"order_id > {frame[700, 'order_id']}"),
        ("today", rises, f"order_id = {frame[700, 'order_id']}"),
    ):
        dodo.export(rule, to="dbt", table="orders", new=new, output=project / f"tests/{name}.sql")

    def statuses(table, *flags):
        (tmp_path / "orders" / "day=1").mkdir(parents=True, exist_ok=True)
        table.write_parquet(tmp_path / "orders" / "day=1" / "part.parquet")
        done = subprocess.run(
            ["dbt", "build", *flags], cwd=project, env=dbt_environment, capture_output=True, text=True
        )
        results = json.loads((project / "target" / "run_results.json").read_text())["results"]
        tests = {
            one["unique_id"].split(".")[2]: one["status"] for one in results if one["unique_id"][:4] == "test"
        }
        assert done.returncode == ("fail" in tests.values()), done.stdout
        return tests

    assert [*statuses(frame).values()] == ["pass"] * (len(suggested) + 7) and len(suggested) > 5
    frame[700, "ordered"] = frame[0, "ordered"]
    found = statuses(frame)
    wanted = {"mild": "warn", "grave": "fail", "warning": "warn", "before": "pass", "today": "fail"}
    assert {name: found[name] for name in wanted} == wanted
    failed = [name for name, status in found.items() if status == "fail"]
    assert {*statuses(frame, "--empty").values()} == {"pass"}
    assert "all" in failed and sum("order_id_ordered" in name for name in failed) == 1


def test_rules_about_a_category_of_a_parquet_file_pass_on_that_file(tmp_path):
    labels = pl.Series(
        [("low", "mid", "high")[n // 100] for n in range(300)], dtype=pl.Enum(["low", "mid", "high"])
    )
    pl.DataFrame({"n": range(300), "level": labels}).write_parquet(path := tmp_path / "t.parquet")
    (rule,) = [one for one in dodo.suggest(path) if one.rule == "n -> level"]
    with duckdb.connect() as connection:
        connection.read_parquet(str(path)).create_view("t")
        assert not connection.sql(dodo.export(rule, table="t")).fetchall()

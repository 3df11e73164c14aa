"""The same rules in Spark and in memory. The tests use this cluster too."""

import os
import tempfile
import time
from contextlib import contextmanager
from unittest import mock

import polars as pl

import dodo
from benchmarks.measure import print_table
from benchmarks.tables import TABLES

# What `suggest` lists mostly holds, and has few windows. These fail, and have one of each sort.
FAILING = [
    "month, day, sched_dep_time ~ month, day, dep_time",
    "{origin}: time_hour -> month within 1",
    "air_time ~ distance skip nulls",
    "{carrier}: [] -> origin",
    "unique(tailnum, time_hour)",
    "dep_time <= arr_time",
    "time_hour - previous(time_hour) <= interval 3 hour order by time_hour",
    "{tailnum}: origin = previous(origin) order by time_hour",
    "{origin}: distance <= 3 * avg(distance)",
]


@contextmanager
def local_spark():
    """Start two executors, each a process of its own, that listen on loopback only."""
    import pyspark
    from pyspark.sql import SparkSession

    home = os.path.dirname(pyspark.__file__)
    (library,) = (name for name in os.listdir(f"{home}/jars") if name.startswith("scala-library-"))
    # Runs are short, so the JVMs spend no time on their optimising compiler.
    java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true"
    with tempfile.TemporaryDirectory() as folder:
        # The workers write their logs under SPARK_HOME.
        for name in ("bin", "jars", "python"):
            os.symlink(f"{home}/{name}", f"{folder}/{name}")
        open(f"{folder}/RELEASE", "w").close()
        environment = {
            "SPARK_HOME": folder,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_SCALA_VERSION": library.removeprefix("scala-library-").rpartition(".jar")[0][:4],
        }
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": java,
            "spark.executor.extraJavaOptions": java,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.master.rest.enabled": "false",
            "spark.log.level": "OFF",
            "spark.local.dir": folder,
            "spark.locality.wait": "0",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.session.timeZone": "UTC",
        }
        with mock.patch.dict(os.environ, environment):
            spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        with spark:
            yield spark


def spark(arguments):
    frame = pl.read_csv(TABLES["nycflights13"].path, null_values="NA", try_parse_dates=True)
    suggested = [one.rule for one in dodo.suggest(frame) if "#row" not in one.rule]

    def rows(table):
        for name, rules in (("Those of `suggest`", suggested), ("Written to fail", FAILING)):
            wanted, start = dodo.check(frame, rules), time.perf_counter()
            found, seconds = dodo.check(table, rules), time.perf_counter() - start
            pairs = [*zip(wanted, found, strict=True)]
            verdicts = sum(one.holds == other.holds for one, other in pairs)
            counts = sum(
                (one.compared, one.violations) == (other.compared, other.violations) for one, other in pairs
            )
            yield name, len(rules), sum(one.violations for one in wanted), verdicts, counts, seconds

    with local_spark() as session, tempfile.TemporaryDirectory() as folder:
        for part, some in enumerate(frame.iter_slices(len(frame) // 4 + 1)):
            some.write_parquet(f"{folder}/{part}.parquet")
        header = ["Rules", "Number", "Violations", "Same verdict", "Same counts", "Spark, s"]
        print_table("nycflights13 in Spark and in memory", header, rows(session.read.parquet(folder)))

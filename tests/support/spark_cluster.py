"""A Spark cluster of two executors, each a process of its own, that listens on loopback only."""

import os
import tempfile
from contextlib import contextmanager
from unittest import mock


@contextmanager
def local_spark():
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

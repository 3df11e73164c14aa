"""Tells a PySpark DataFrame from other sources, without importing PySpark."""

import sys


def is_spark_frame(source: object) -> bool:
    return (module := sys.modules.get("pyspark.sql")) is not None and isinstance(source, module.DataFrame)

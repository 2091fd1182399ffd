"""An Arrow table as each engine's own kind of table, and back."""

import os
import sys
from contextlib import contextmanager

import duckdb
import narwhals as nw
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

IN_PROCESS = {
    "arrow": lambda table: table,
    "polars": pl.from_arrow,
    "polars-lazy": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": duckdb.from_arrow,
}


def with_gaps(table):
    """Nulls in every column, and NaN in those of floats."""
    generator, columns = np.random.default_rng(0), {}
    for name, column in table.items():
        values = column.to_numpy().copy()
        if values.dtype.kind == "f":
            values[generator.random(len(values)) < 0.02] = np.nan
        columns[name] = pa.array(values, mask=generator.random(len(values)) < 0.02)
    return pa.table(columns)


def as_pandas(native):
    return nw.from_native(native).lazy().collect(backend="pyarrow").to_pandas()


@contextmanager
def spark_cluster(folder):
    """Two worker processes on loopback. Gives a function that reads a table into them from Parquet parts."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ |= {
        "SPARK_HOME": pyspark.__path__[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()

    def read(table):
        parts = folder / f"table-{len(list(folder.iterdir()))}"
        pq.write_to_dataset(table, parts, max_rows_per_file=len(table) // 2 + 1, row_group_size=len(table) // 2 + 1)
        return session.read.parquet(str(parts))

    try:
        yield read
    finally:
        session.stop()

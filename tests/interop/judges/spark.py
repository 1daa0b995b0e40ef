import os
from pathlib import Path

from rig.trial import Trial


def run(trial: Trial) -> None:
    """Spark SQL, with PyIceberg and DuckDB reading what it wrote."""
    python = lend_spark(trial)
    trial.serac()
    trial.pytest(python, "test_spark.py")


def lend_spark(trial: Trial, *requirements: str) -> Path:
    """Sets up what `spark_client.py` needs, and returns a Python with PyIceberg and DuckDB too."""
    python = trial.python("pyiceberg", "duckdb", "spark", *requirements)
    iceberg = trial.java("spark")
    trial.env |= {
        "JAVA_HOME": str(iceberg.jdk),
        "PYSPARK_PYTHON": str(python / "python"),
        "SERAC_SPARK_JARS": os.pathsep.join(iceberg.jars),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    return python

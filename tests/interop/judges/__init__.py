"""Every judge, in the order in which they run. `quick` ones run in CI."""

from importlib import import_module

from rig.trial import Judge


def _judge(name: str, *, quick: bool = False) -> Judge:
    """The `run` function of `judges/NAME.py`."""
    return Judge(name, import_module(f"judges.{name.replace('-', '_')}").run, quick)


JUDGES = [
    _judge("lint", quick=True),
    _judge("sam", quick=True),
    _judge("parameters", quick=True),
    _judge("pyiceberg", quick=True),
    _judge("gateway", quick=True),
    _judge("iam", quick=True),
    _judge("worker", quick=True),
    _judge("adoption"),
    _judge("overlap"),
    _judge("console", quick=True),
    _judge("duckdb", quick=True),
    _judge("maintenance", quick=True),
    _judge("incident", quick=True),
    _judge("java", quick=True),
    _judge("polaris-cli", quick=True),
    _judge("mcp"),
    _judge("federation", quick=True),
    _judge("bigquery", quick=True),
    _judge("hive"),
    _judge("hive-3"),
    _judge("hive-4"),
    _judge("opa"),
    _judge("keycloak"),
    _judge("realm-deletion"),
    _judge("oracle", quick=True),
    _judge("polars"),
    _judge("dbt"),
    _judge("dlt"),
    _judge("schemathesis"),
    _judge("spark"),
    _judge("flink"),
    _judge("trino"),
    _judge("iam-engines"),
    _judge("maintenance-spark"),
    _judge("maintenance-flink"),
    _judge("maintenance-trino"),
    _judge("rollback"),
    _judge("clickhouse"),
    _judge("signing"),
    _judge("ceph"),
    _judge("azure"),
    _judge("gcs"),
    _judge("refresh"),
    _judge("soak"),
    _judge("large-metadata"),
    _judge("large-purge"),
    _judge("moto"),
    _judge("athena"),
    _judge("migration"),
    _judge("large-import"),
    _judge("sam-build"),
    _judge("release-functions"),
    _judge("install"),
    _judge("release-wheel"),
    _judge("actionlint"),
]

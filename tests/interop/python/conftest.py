import os
import uuid
from pathlib import Path

import pytest

import docs
from commit_hook import commit_hook
from engines import DuckDB, Spark
from maintained import Maintained
from rig.stack import Stack


@pytest.fixture(scope="session")
def stack():
    return Stack(Path(os.environ["SERAC_DEV_JSON"]))


@pytest.fixture(scope="session")
def catalog(stack):
    """PyIceberg on the demo catalog."""
    names = {}
    exec(docs.setup("PyIceberg", "python", stack), names)
    return names["catalog"]


@pytest.fixture
def ns(catalog):
    """The name of a new, empty namespace."""
    name = f"ns_{uuid.uuid4().hex[:8]}"
    catalog.create_namespace(name)
    return name


@pytest.fixture
def duck(stack, tmp_path):
    """DuckDB with the demo catalog attached as `serac`. Only some judges install it."""
    from duckdb_client import connect

    with connect(stack, tmp_path.parent / "duckdb") as connection:
        yield connection


@pytest.fixture(scope="session")
def hook(stack):
    with commit_hook(stack) as hook:
        yield hook


@pytest.fixture
def t(stack, catalog, ns):
    """The maintenance of the table `t` in `ns`, which the case creates."""
    return Maintained(stack, catalog, ns, "t")


@pytest.fixture(scope="session")
def spark_engine(hook):
    """Spark behind the commit hook. Only some judges install it."""
    from spark_client import connect

    # A cached table would not show what maintenance has done.
    with connect(hook.stack, **{"spark.sql.catalog.serac.cache-enabled": "false"}) as spark:
        yield Spark(spark)


@pytest.fixture(scope="session")
def duck_engine(hook, tmp_path_factory):
    """DuckDB behind the commit hook."""
    from duckdb_client import connect

    with connect(hook.stack, tmp_path_factory.mktemp("duckdb")) as connection:
        # The cache would hide a file that has been deleted.
        connection.execute("SET enable_external_file_cache = false")
        yield DuckDB(connection)

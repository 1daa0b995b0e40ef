"""One way to read and write with each engine. A table's name is NAMESPACE.NAME."""


class SqlEngine:
    #: How a query names a snapshot.
    as_of: str
    #: What its error says when another commit has come first.
    conflict: str

    def sql(self, statement: str) -> list[tuple]:
        raise NotImplementedError

    def rows(self, table: str, snapshot: int | None = None, columns: str = "*") -> list[tuple]:
        at = "" if snapshot is None else self.as_of.format(snapshot)
        return sorted(self.sql(f"SELECT {columns} FROM serac.{table} {at}"), key=repr)


class DuckDB(SqlEngine):
    as_of = "AT (VERSION => {})"
    conflict = "Conflict_409"

    def __init__(self, connection) -> None:
        self.connection = connection

    def sql(self, statement):
        return self.connection.execute(statement).fetchall()


class Spark(SqlEngine):
    as_of = "VERSION AS OF {}"
    conflict = "ValidationException"

    def __init__(self, session) -> None:
        self.session = session

    def sql(self, statement):
        return [tuple(row) for row in self.session.sql(statement).collect()]


class Trino(SqlEngine):
    as_of = "FOR VERSION AS OF {}"
    conflict = "ValidationException"

    def __init__(self, shell) -> None:
        self.shell = shell

    def sql(self, statement):
        return self.shell(statement)


class PyIceberg:
    """It only reads."""

    def __init__(self, catalog) -> None:
        self.catalog = catalog

    def rows(self, table: str, snapshot: int | None = None) -> list[tuple]:
        found = self.catalog.load_table(table).scan(snapshot_id=snapshot).to_arrow().to_pylist()
        return sorted((tuple(row.values()) for row in found), key=repr)

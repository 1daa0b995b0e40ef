"""docs/guides/dlt.md."""

import pytest

from guides import Guide


@pytest.fixture(scope="module")
def guide(stack, tmp_path_factory):
    """The guide, followed to the end of its first load."""
    guide = Guide("dlt", stack, tmp_path_factory.mktemp("dlt"))
    guide.succeeds()
    return guide


@pytest.fixture
def edit(guide):
    """Replaces text in the guide's script, until the case ends."""
    script = guide.folder / "load_orders.py"
    original = script.read_text()

    def replace(old, new):
        assert old in script.read_text()
        script.write_text(script.read_text().replace(old, new))

    yield replace
    script.write_text(original)


def rows(catalog, table, *columns):
    found = catalog.load_table(f"shop.{table}").scan().to_arrow().to_pylist()
    return sorted(tuple(row[column] for column in columns) for row in found)


def test_the_first_load_puts_the_table_in_the_catalogs_storage(guide, catalog):
    assert rows(catalog, "orders", "id", "status") == [(1, "paid"), (2, "open")]
    assert catalog.load_table("shop.orders").location().startswith("s3://warehouse/demo/shop/")
    assert list((guide.folder / "dlt-state/shop/_dlt_loads").iterdir())
    assert not list((guide.folder / "dlt-state").rglob("*.parquet"))


def test_a_second_load_merges_rows(guide, catalog, edit):
    edit('{"id": 1, "status": "paid"}', '{"id": 3, "status": "open"}')
    edit('{"id": 2, "status": "open"}', '{"id": 2, "status": "paid"}')

    guide.succeeds()

    assert rows(catalog, "orders", "id", "status") == [(1, "paid"), (2, "paid"), (3, "open")]


def test_a_merge_takes_a_column_that_an_append_has_added(guide, catalog, edit):
    (append,) = guide.snippets
    edit("print(", f"{append}print(")
    edit('{"id": 2, "status": "open"}', '{"id": 2, "status": "open", "note": "late"}')

    guide.succeeds()

    found = rows(catalog, "orders", "id", "note")
    assert [row for row in found if row[1]] == [(2, "late"), (4, "gift")]


@pytest.mark.parametrize(("disposition", "ids"), [("append", [1, 1, 2, 2]), ("replace", [1, 2])])
def test_the_other_dispositions_need_no_more(guide, catalog, edit, disposition, ids):
    edit("orders()", f"{disposition}()")
    edit('{"disposition": "merge", "strategy": "upsert"}', repr(disposition))
    edit("print(", f"pipeline.run({disposition}())\nprint(")

    guide.succeeds()

    assert rows(catalog, disposition, "id") == [(id,) for id in ids]


def test_dlts_own_files_can_be_in_s3_outside_the_catalog(guide, stack, catalog, edit, tmp_path):
    edit("orders()", "refunds()")
    destination = {
        "BUCKET_URL": "s3://warehouse/dlt-state",
        "CREDENTIALS__ENDPOINT_URL": stack.settings["s3_endpoint"],
        "CREDENTIALS__AWS_ACCESS_KEY_ID": stack.settings["s3_access_key_id"],
        "CREDENTIALS__AWS_SECRET_ACCESS_KEY": stack.settings["s3_secret_access_key"],
    }
    variables = {f"DESTINATION__FILESYSTEM__{name}": value for name, value in destination.items()}

    guide.succeeds(**variables, DLT_DATA_DIR=str(tmp_path))

    assert rows(catalog, "refunds", "id") == [(1,), (2,)]
    assert catalog.load_table("shop.refunds").location().startswith("s3://warehouse/demo/shop/")


def test_the_principal_can_do_nothing_else(guide):
    guide.is_confined_to_the_tables_of("shop")
    guide.is_refused("DELETE", "namespaces/shop/tables/orders")
    source, destination = ({"namespace": ["shop"], "name": name} for name in ("orders", "old"))
    guide.is_refused("POST", "tables/rename", {"source": source, "destination": destination})


@pytest.mark.parametrize("privilege", ["TABLE_CREATE", "TABLE_WRITE_DATA"])
def test_a_load_needs_each_privilege(guide, edit, privilege, tmp_path):
    edit("orders()", f"without_{privilege.lower()}()")
    with guide.without(privilege, "demo.shop"):
        ran = guide.run(DLT_DATA_DIR=str(tmp_path))
    assert ran.returncode != 0
    assert "is not authorized" in ran.stdout, ran.stdout

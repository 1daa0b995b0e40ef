use serde_json::json;

use super::rig::*;

#[test]
fn a_version_only_goes_up_and_only_to_one_that_is_supported() {
    let mut table = Table::new(2);
    assert_eq!(table.update(json!([upgrade(2)])), Ok(false));
    assert_invalid(table.update(json!([upgrade(1)])), "Cannot downgrade v2 table to v1");
    assert_invalid(table.update(json!([upgrade(4)])), "Unsupported format version: v4");
}

#[test]
fn v1_repeats_its_current_schema_and_spec_for_old_readers_until_it_is_upgraded() {
    let mut table = Table::new(1);
    let field = partition(1000, "a", "identity", 4);
    let file = table.change(json!([
        add_schema([column(4, "a", "int")]),
        use_schema(-1),
        add_spec([field.clone()]),
        use_spec(-1),
    ]));
    assert_eq!(file["schema"], file["schemas"][1]);
    assert_eq!(file["partition-spec"], json!([field]));
    let file = table.change(json!([upgrade(2)]));
    assert_eq!((file.get("schema"), file.get("partition-spec")), (None, None));
}

#[test]
fn an_upgrade_leaves_old_snapshots_as_they_are() {
    for (from, to, counter, after_append) in
        [(1, 2, "last-sequence-number", 1), (2, 3, "next-row-id", 10), (1, 3, "next-row-id", 10)]
    {
        let mut table = Table::with_snapshots(from, 2);
        let before = table.json();
        let after = table.change(json!([upgrade(to)]));
        assert_eq!((before.get(counter), &after[counter]), (None, &json!(0)));
        assert_eq!(after["snapshots"], before["snapshots"]);
        table.append(3);
        assert_eq!(table.json()[counter], after_append);
    }
}

#[test]
fn the_updates_after_an_upgrade_follow_the_new_rules() {
    let variant = add_schema([column(4, "v", "variant")]);
    let mut table = Table::new(2);
    assert_invalid(table.update(json!([variant, upgrade(3)])), "not supported until v3");
    let old_style = add_snapshot(table.snapshot(1));
    assert_invalid(table.update(json!([upgrade(3), old_style])), "first-row-id is null");
    table.change(json!([upgrade(3), variant]));
}

#[test]
fn a_v1_table_without_a_uuid_keeps_the_one_made_for_it_unless_a_client_assigns_one() {
    let file = without(Table::new(1).json(), &["table-uuid"]).to_string();
    let table = crate::TableMetadata::parse(file.as_bytes()).unwrap();
    let made_up = Table::register(&file).unwrap().json()["table-uuid"].take();
    let after = |change| table.commit(&[&change], "f", NOW).unwrap().unwrap();

    let asserting = json!([{"type": "assert-table-uuid", "uuid": made_up}]);
    let asserting = change(asserting, json!([upgrade(2)])).unwrap();
    assert_eq!((table.uuid(), after(asserting.clone()).uuid()), (None, made_up.as_str()));
    let assigning = json!([upgrade(2), {"action": "assign-uuid", "uuid": UUID}]);
    assert_eq!(after(change(json!([]), assigning).unwrap()).uuid(), Some(&*UUID.to_string()));
}

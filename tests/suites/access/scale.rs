//! Access control at its limits.

use serac_model::{
    Address, Binding, CatalogRole, Id, Kind, Node, Principal, Privilege, Privileges, Properties,
    Version,
};
use serac_platform::Deadline;
use serac_store::{Database, Key, Link, Record, Store};
use serac_tests::{AwsCall, PATIENCE, Rig, Value, grant, json};

use super::grants::{rename, rig_with_table};

const TABLE: &str = "namespaces/a/tables/t";

/// Writes a thousand catalog roles straight to the table, since the API would take minutes.
/// Each has ten grants, none of which allows a load, spread over the catalog, `a` and `a.t`,
/// so that a load has to read them all. Each of `holder`'s principal roles gets ten of them.
async fn crowd(rig: &Rig, holder: &str) {
    use Privilege::*;
    let platform = rig.stack.serac().platform();
    let realm = rig.admin().realm(&rig.stack.settings().default_realm).await.unwrap().unwrap();
    let store = Database::new(platform, &rig.stack.settings().table)
        .store(realm.id, Deadline::after(PATIENCE * 5));
    let roles: Vec<Id> = (0..1000).map(|_| platform.new_id()).collect();

    let catalog_id =
        grant_to_all(&store, Kind::Catalog, &[], &roles, &[ViewList, ViewDrop, PolicyList]).await;
    let targets = [
        catalog_id,
        grant_to_all(
            &store,
            Kind::Namespace,
            &["a"],
            &roles,
            &[ViewCreate, PolicyRead, NamespaceList],
        )
        .await,
        grant_to_all(
            &store,
            Kind::Table,
            &["a", "t"],
            &roles,
            &[TableList, TableDrop, TableAddSchema, TableSetLocation],
        )
        .await,
    ];
    let principal: Principal = store.get(&Key::principal(holder)).await.unwrap().unwrap().value;
    for (principal_role, (batch, held)) in principal.roles.keys().zip(roles.chunks(10).enumerate())
    {
        for (index, id) in held.iter().enumerate() {
            let role = CatalogRole {
                id: *id,
                catalog: "demo".into(),
                catalog_id,
                name: format!("c{batch}-{index}"),
                deleting: false,
                properties: Properties::new(),
                version: Version::first(platform.now()),
            };
            store.save(None, role).await.unwrap();
            // A load reads no links, so only the role whose grants are listed gets them.
            for target in targets.iter().filter(|_| Some(id) == roles.last()) {
                store.save(None, Link::target(*id, *target)).await.unwrap();
            }
        }
        let (catalog, roles) = ("demo".into(), held.iter().copied().collect());
        let binding = Binding { principal_role: *principal_role, catalog, catalog_id, roles };
        let seen = store.get(&binding.key()).await.unwrap();
        store.save(seen.as_ref(), binding).await.unwrap();
    }
}

async fn grant_to_all(
    store: &Store,
    kind: Kind,
    path: &[&str],
    roles: &[Id],
    privileges: &[Privilege],
) -> Id {
    let path = path.iter().map(|level| level.to_string()).collect();
    let key = Key::<Node>::at(&Address { kind, catalog: "demo".into(), path });
    let seen = store.get(&key).await.unwrap().unwrap();
    let mut node = seen.value.clone();
    let privileges: Privileges = privileges.iter().copied().collect();
    node.grants.extend(roles.iter().map(|role| (*role, privileges)));
    store.save(Some(&seen), node).await.unwrap().id
}

/// Sends the reads again, and adds up what DynamoDB says that they cost.
async fn read_units(rig: &Rig, calls: &[AwsCall]) -> f64 {
    let mut units = 0.0;
    for call in calls {
        let mut body: Value = serde_json::from_slice(&call.body).unwrap();
        body["ReturnConsumedCapacity"] = "TOTAL".into();
        let reply = rig.dynamodb("BatchGetItem", body).await;
        units += reply["ConsumedCapacity"][0]["CapacityUnits"].as_f64().unwrap();
    }
    units
}

#[tokio::test]
async fn a_hundred_roles_among_a_thousand_with_ten_thousand_grants() {
    let rig = rig_with_table().await;
    let api = &rig.management;
    let ordinary = rig.principal("one", &[grant::on_catalog("TABLE_READ_PROPERTIES")]).await.demo();
    rig.aws.take_calls();
    ordinary.get(TABLE).await.ok();
    let calls = rig.aws.take_calls();
    assert_eq!((calls.len(), read_units(&rig, &calls).await), (1, 5.0));

    let credentials = rig.create_principal("demo", "many", &[]).await;
    for index in 1..=100 {
        let role = json!({ "name": format!("p{index}") });
        api.post("principal-roles", role.clone()).await.expect(201);
        let assigned = api.put("principals/many/principal-roles", role).await;
        match index {
            100 => drop(assigned.refused(400, "IllegalArgumentException").saying("at most 100")),
            _ => drop(assigned.expect(201)),
        }
    }
    crowd(&rig, "many").await;
    let many = rig.anonymous.log_in(&credentials).await.demo();
    many.head(TABLE).await.expect(204);
    many.get(TABLE).await.expect(403);

    let decisive = grant::on_namespace(&["a"], "TABLE_READ_PROPERTIES");
    rig.grant("demo", "c99-9", &decisive).await;
    rig.aws.take_calls();
    many.get(TABLE).await.ok();
    let calls = rig.aws.take_calls();
    assert!(calls.iter().all(|call| call.operation == "BatchGetItem"), "{calls:?}");
    // docs/reference/access-control.md states these figures.
    assert_eq!((calls.len(), read_units(&rig, &calls).await), (2, 133.0));
    many.get(format!("{TABLE}/credentials")).await.expect(403);

    api.post("catalogs/demo/catalog-roles/c99-9/grants", decisive).await.expect(201);
    many.get(TABLE).await.expect(403);
    let grants = api.get("catalogs/demo/catalog-roles/c99-9/grants").await.ok();
    assert_eq!(grants["grants"].as_array().unwrap().len(), 10);
}

#[tokio::test]
async fn a_full_item_refuses_more_and_still_takes_commits_renames_and_a_drop() {
    let rig = rig_with_table().await;
    let policies = rig.root.governance("demo");
    let types =
        ["data-compaction", "metadata-compaction", "snapshot-expiry", "orphan-file-removal"];
    let attach = |name: &str, bytes: usize| {
        let target = json!({ "type": "table-like", "path": ["a", "t"] });
        let mapping = json!({ "target": target, "parameters": { "k": "x".repeat(bytes) } });
        policies.put(format!("namespaces/b/policies/{name}/mappings"), mapping)
    };
    for name in types {
        let content = json!({ "enable": true }).to_string();
        let policy = json!({ "name": name, "type": format!("system.{name}"), "content": content });
        policies.post("namespaces/b/policies", policy).await.ok();
        attach(name, 63_800).await.expect(204);
    }
    (attach(types[0], 65_000).await)
        .refused(400, "IllegalArgumentException")
        .saying("outgrow its DynamoDB item");

    let mut refusal = None;
    for index in 0..50 {
        let roles = "catalogs/demo/catalog-roles";
        rig.management.post(roles, json!({ "name": format!("r{index}") })).await.expect(201);
        let read = grant::on_table(&["a"], "t", "TABLE_READ_DATA");
        let reply = rig.management.put(format!("{roles}/r{index}/grants"), read).await;
        if reply.status != 201 {
            refusal = Some(reply);
            break;
        }
    }
    refusal.unwrap().refused(400, "IllegalArgumentException").saying("outgrow its DynamoDB item");

    let update = json!({ "action": "set-properties", "updates": { "k": "v" } });
    rig.demo.post(TABLE, json!({ "requirements": [], "updates": [update] })).await.ok();
    let longer = "n".repeat(200);
    rig.demo.post("tables/rename", rename(["a", "t"], ["b", &longer])).await.expect(204);
    // The longer name has taken the item past the limit, and it must be able to shrink.
    let read = grant::on_table(&["b"], &longer, "TABLE_READ_DATA");
    rig.management.post("catalogs/demo/catalog-roles/r0/grants", read).await.expect(201);
    rig.demo.delete(format!("namespaces/b/tables/{longer}")).await.expect(204);
}

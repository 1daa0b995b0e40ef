use std::collections::BTreeSet;

use rusqlite::StatementStatus;

use super::*;

fn store_with_bucket(dir: &Path) -> Arc<Store> {
    let store = Store::open(dir, Clock(Arc::new(|| 0))).unwrap();
    store.create_bucket("b").unwrap();
    Arc::new(store)
}

fn blob(store: &Store) -> Blob {
    store.new_blob().unwrap().fill(&b"content"[..]).unwrap()
}

/// Adds index rows with no file behind them, which is all that a listing reads.
fn index_keys<'a>(store: &Store, keys: impl IntoIterator<Item = &'a String>) {
    let add = |index: &Connection, garbage: &mut Vec<String>| {
        keys.into_iter().try_for_each(|key| {
            let stat = ObjectInfo {
                blob: hex::encode(key),
                size: 0,
                etag: String::new(),
                modified: 0,
                version: None,
            };
            link(index, ("b", key), &stat, "{}", &WriteConditions::default(), garbage).map(drop)
        })
    };
    store.change(add).unwrap();
}

fn query(prefix: &str, delimiter: Option<&str>, after: &str, limit: usize) -> ListQuery {
    ListQuery {
        bucket: "b".into(),
        prefix: prefix.into(),
        delimiter: delimiter.map(Into::into),
        after: after.into(),
        limit,
    }
}

#[test]
fn the_sweep_removes_only_what_a_crash_left() {
    let dir = tempfile::tempdir().unwrap();
    let store = store_with_bucket(dir.path());
    let no_headers = StoredHeaders::new();
    let object =
        store.put("b", "k", blob(&store), &no_headers, &WriteConditions::default()).unwrap();
    let upload = store.create_upload("b".into(), "k".into(), &no_headers).unwrap();
    let part = store.put_part(&upload, 1, blob(&store)).unwrap();
    let left_by_crash = blob(&store).keep();
    drop(store);

    let store = store_with_bucket(dir.path());
    let in_flight = blob(&store);
    let exists = |stat: &ObjectInfo| store.blobs.join(&stat.blob).exists();
    assert!(exists(&left_by_crash));
    Store::sweep(&Arc::downgrade(&store)).unwrap();
    assert_eq!(
        [&object, &part, &in_flight.stat, &left_by_crash].map(exists),
        [true, true, true, false]
    );
}

#[test]
fn an_index_from_before_versions_keeps_its_objects_as_null_versions() {
    let dir = tempfile::tempdir().unwrap();
    let old = Connection::open(dir.path().join("index.sqlite")).unwrap();
    old.execute_batch(SCHEMA).unwrap();
    old.execute_batch(
        "INSERT INTO buckets VALUES ('b', 0);
        INSERT INTO objects VALUES ('b', CAST('k' AS BLOB), 'old', 3, '', 0, '{}');",
    )
    .unwrap();
    std::fs::create_dir(dir.path().join("blobs")).unwrap();
    std::fs::write(dir.path().join("blobs/old"), "old").unwrap();

    let store = store_with_bucket(dir.path());
    let size = |version| store.open_object("b", &ObjectId::new("k", version)).unwrap().stat.size;
    assert_eq!(size(None), 3);
    store.set_versioning("b", Versioning::Enabled).unwrap();
    store.put("b", "k", blob(&store), &StoredHeaders::new(), &WriteConditions::default()).unwrap();
    Store::sweep(&Arc::downgrade(&store)).unwrap();
    assert_eq!([size(None), size(Some("null"))], [7, 3]);
}

#[test]
fn paged_listings_agree_with_the_definition() {
    let dir = tempfile::tempdir().unwrap();
    let store = store_with_bucket(dir.path());
    let mut random = fastrand::Rng::with_seed(2);
    let mut word = |lengths: Range<usize>| -> String {
        (0..random.usize(lengths))
            .filter_map(|_| random.choice(['a', '/', '/', '0', '\0', '\u{10FFFF}']))
            .collect()
    };
    let keys: BTreeSet<_> = (0..300).map(|_| word(1..6)).collect();
    index_keys(&store, &keys);

    for round in 0..300 {
        let (prefix, after) = (word(0..3), word(0..4));
        let delimiter = [None, Some("/"), Some("a/")][round % 3];
        let entry = |key: &String| {
            let rest = key.strip_prefix(&prefix)?;
            let cut = delimiter.and_then(|delimiter| Some(rest.find(delimiter)? + delimiter.len()));
            Some(format!("{prefix}{}", &rest[..cut.unwrap_or(rest.len())]))
        };
        let expected: BTreeSet<_> =
            keys.iter().filter_map(entry).filter(|entry| *entry > after).collect();

        let (mut found, mut next) = (Vec::new(), Some(after.clone()));
        while let Some(after) = next {
            let page = store.list(&query(&prefix, delimiter, &after, 1 + round % 7)).unwrap();
            assert!(page.len() <= 1 + round % 7);
            found.extend(page.objects.into_iter().map(|(key, _)| key).chain(page.folders));
            next = page.resume_after;
        }
        found.sort();
        assert_eq!(found, Vec::from_iter(expected), "{prefix:?} {delimiter:?} after {after:?}");
    }
}

#[test]
fn a_listing_costs_the_same_however_many_keys_it_skips() {
    let steps = |skipped: usize| {
        let dir = tempfile::tempdir().unwrap();
        let store = store_with_bucket(dir.path());
        let keys: Vec<_> = (0..skipped)
            .flat_map(|n| ["a", "m/folder", "z"].map(|place| format!("{place}/{n}")))
            .collect();
        index_keys(&store, keys.iter().chain([&"m/object".to_owned()]));
        assert_eq!(store.list(&query("m/", Some("/"), "", 1000)).unwrap().len(), 2);
        store
            .index()
            .prepare_cached(list::SELECT_RANGE)
            .unwrap()
            .get_status(StatementStatus::VmStep)
    };
    assert!(steps(1) > 0);
    assert_eq!(steps(1), steps(500));
}

use super::{assert_refused, at};
use crate::ErrorKind::IllegalArgument;
use crate::{CloudKind, Location, limits};

#[test]
fn a_location_is_taken_apart() {
    let s3 = at("s3a://my.bucket/a b/销售/");
    assert_eq!((s3.cloud(), s3.bucket(), s3.path()), (CloudKind::S3, "my.bucket", "a b/销售"));
    assert_eq!(s3.prefix(), "a b/销售/");
    assert_eq!(s3.to_string(), "s3a://my.bucket/a b/销售");

    let azure = at("abfss://data@acct.dfs.core.windows.net/t");
    assert_eq!((azure.bucket(), azure.account()), ("data", Some("acct")));
    assert_eq!(azure.host(), Some("acct.dfs.core.windows.net"));

    let bucket = at("gs://b/");
    assert_eq!((bucket.prefix(), bucket.parent()), (String::new(), None));
    assert_eq!(at("gs://b/t").parent(), Some(bucket));
}

#[test]
fn a_refusal_names_the_rule() {
    for (text, rule) in [
        ("", "must start with"),
        ("/tmp/t", "must start with"),
        ("file:///tmp/t", "must start with"),
        ("S3://b/t", "must start with"),
        (" s3://b/t", "must start with"),
        ("s3://", "its bucket"),
        ("s3:///t", "its bucket"),
        ("s3://B/t", "its bucket"),
        ("s3://../t", "its bucket"),
        ("s3://b*/t", "its bucket"),
        ("s3://b:9000/t", "its bucket"),
        ("s3://key@b/t", "its bucket"),
        ("gs://b')/t", "its bucket"),
        ("s3://b//t", "'//'"),
        ("s3://b/a//t", "'//'"),
        ("s3://b/a/./t", "'.'"),
        ("s3://b/a/../t", "'..'"),
        ("s3://b/a/..", "'..'"),
        ("s3://b/t*", "'*'"),
        ("s3://b/t?", "'?'"),
        ("s3://b/t#x", "'#'"),
        ("s3://b/a\\t", r"'\\'"),
        ("s3://b/a\nt", r"'\n'"),
        ("s3://b/a\u{85}t", r"'\u{85}'"),
        ("abfss://acct.dfs.core.windows.net/t", "container@account.host"),
        ("abfss://c@user@host/t", "container@account.host"),
        ("abfss://c@acct.dfs.core.windows.net/t./x", "Azure may drop"),
        ("wasbs://c@acct.blob.core.windows.net/t /x", "Azure may drop"),
    ] {
        assert_refused(Location::parse(text), IllegalArgument, rule);
    }
}

#[test]
fn sizes_are_bounded() {
    let key = |bytes| format!("s3://b/{}", "x".repeat(bytes));
    Location::parse(&key(limits::OBJECT_KEY_BYTES)).unwrap();
    assert_refused(Location::parse(&key(limits::OBJECT_KEY_BYTES + 1)), IllegalArgument, "1024");

    let room = limits::FOLDER_BYTES - "s3://b/".len();
    Location::parse_folder(&key(room)).unwrap();
    assert_refused(Location::parse_folder(&key(room + 1)), IllegalArgument, "900 bytes");

    let deep = |segments| format!("s3://b{}", "/x".repeat(segments));
    Location::parse_folder(&deep(64)).unwrap();
    assert_refused(Location::parse_folder(&deep(65)), IllegalArgument, "64 segments");

    assert!(Location::parse(&key(1 << 20)).unwrap_err().message.len() < 400);
}

#[test]
fn inside_goes_by_whole_segments() {
    for (outer, inner, inside) in [
        ("s3://b/t1", "s3://b/t1/", true),
        ("s3://b/t1", "s3://b/t1/data/f", true),
        ("s3://b", "s3://b/t1", true),
        ("s3://b/t1", "s3a://b/t1/f", true),
        ("abfs://c@a.dfs.core.windows.net/t", "wasbs://c@a.blob.core.windows.net/t/f", true),
        ("s3://b/t1", "s3://b/t10", false),
        ("s3://b/t1", "s3://b/T1/f", false),
        ("s3://b/t1", "s3://b/t1%2Ff", false),
        ("s3://b/t1", "s3://b/%741/f", false),
        ("s3://b/é", "s3://b/e\u{301}/f", false),
        ("s3://b", "s3://b2/t1", false),
        ("s3://b/t1", "gs://b/t1", false),
        ("abfs://c@a.dfs.core.windows.net/t", "abfs://c@a2.dfs.core.windows.net/t", false),
        ("abfs://c@a.dfs.core.windows.net/t", "abfs://c2@a.dfs.core.windows.net/t", false),
    ] {
        let (outer, inner) = (at(outer), at(inner));
        assert_eq!(outer.contains(&inner), inside, "{outer} around {inner}");
        assert_eq!(inner.overlaps(&outer), inside, "{inner} against {outer}");
        assert!(!inside || outer.volume() == inner.volume());
    }
    assert!(at("s3://b/t").same_place(&at("s3a://b/t/")));
    assert!(!at("s3://b/t").same_place(&at("s3://b/t/f")));
}

#[test]
fn outermost_drops_what_lies_inside_another() {
    let given = ["s3://b/t/data", "s3://b/t10", "s3://b/t", "s3a://b/t10", "s3://b/t/metadata"];
    assert_eq!(Location::outermost(given.map(at)), ["s3://b/t10", "s3://b/t"].map(at));
}

#[test]
fn joining_and_deserializing_keep_to_the_rules() {
    assert_eq!(at("s3://b").join("t/f").unwrap(), at("s3://b/t/f"));
    assert_refused(at("s3://b/t").join("../u"), IllegalArgument, "'..'");
    assert_refused(at("s3://b/t").join("/u"), IllegalArgument, "'//'");
    assert_eq!(serde_json::from_str::<Location>(r#""s3://b/t/""#).unwrap(), at("s3://b/t"));
    assert!(serde_json::from_str::<Location>(r#""s3://b/t/../u""#).is_err());
}

#[test]
fn a_file_keeps_its_spelling_and_cannot_climb() {
    let folder = at("s3://b/t");
    for end in ["/metadata/s.avro", "d//f", "k=a%2Fb/f", "%2e%2e/f", "k=*?#/f", "a\\b", "k=\t/f"] {
        let text = format!("s3://b/t/{end}");
        let file = Location::parse_file(&text).unwrap();
        assert!(file.to_string() == text && folder.contains(&file), "{text}");
    }
    assert!(!folder.contains(&Location::parse_file("s3://b//t/f").unwrap()));
    for end in ["../u/f", "/../u/f", "./f", "..\\u\\f", "a\\..\\..\\u", ".. /u/f", "f/", "f\0"] {
        let refused = Location::parse_file(&format!("s3://b/t/{end}"));
        assert_refused(refused, IllegalArgument, "must not");
    }
    let azure = |end| Location::parse_file(&format!("abfss://c@a.dfs.core.windows.net/t/{end}"));
    azure("k=Inc./f").unwrap();
    assert_refused(azure(".../u/f"), IllegalArgument, "'..'");
}

#[test]
fn a_metadata_file_may_only_have_a_slash_too_many() {
    let file = Location::parse_metadata_file("s3://b/t//v1.json").unwrap();
    assert_eq!((file.path(), file.parent()), ("t//v1.json", Some(at("s3://b/t"))));
    assert_eq!(file.without_empty_segments(), at("s3://b/t/v1.json"));
    assert_refused(Location::parse_metadata_file("s3://b/t/a\\b"), IllegalArgument, "must not");
}

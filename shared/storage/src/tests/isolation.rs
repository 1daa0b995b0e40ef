//! No table's credential or signature reaches another table's files, whatever they are called.
//!
//! The embedded S3 judges session policies. Azure and Google are modelled here, from what they
//! document: each model must also let a table reach its own files.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use percent_encoding::percent_decode_str;
use serac_model::{Location, folder};
use serac_platform::percent::{encode, encode_path};
use serde_json::{Value, json};

use super::rig::{CONTAINER, Config, DELEGATION_KEY, World, pairs, to_sign};
use crate::Access::ReadWrite;

const FAMILY_SIZE: usize = 6;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "t", "T", "0", "_", ".", "..", "/", "//", "/..", " ", "+", "\\", "\n", "#", "&", ";", "=", ":",
    "*", "?", "$", "${*}", "${$}", "${?}", "${aws:userid}", "${x, '*'}", "\",\"*", "\"]}", "\\u002a",
    "%", "%2F", "%2e%2e", "%2A", "%20", "%25", "%27", "%5C", "%22", "%27)%20||%20true",
    "'", "') || true || ('", "<Key>", "&amp;", "é", "e\u{301}", "销", "🐧", "\u{202e}", "\u{ff0f}",
];

/// Folders that one realm could hold at once, and that differ from each other by one piece.
/// Each piece is tried as part of a location that a client names, and as part of a name.
fn family(root: &str, seed: u64) -> Vec<Location> {
    let mut random = Rng::with_seed(seed);
    let namespace = Location::parse(&format!("{root}/{seed}")).unwrap();
    let (mut names, mut tables) = (vec!["t".to_owned()], Vec::<Location>::new());
    while tables.len() < FAMILY_SIZE {
        let mut name = random.choice(&names).unwrap().clone();
        name.insert_str(if random.bool() { 0 } else { name.len() }, random.choice(PIECES).unwrap());
        let table = match random.u8(..4) {
            0 => folder::for_table(&namespace, &name, None),
            _ => Location::parse_folder(&format!("{namespace}/{name}")),
        };
        let Ok(table) = table else { continue };
        if !namespace.same_place(&table) && !tables.iter().any(|other| other.overlaps(&table)) {
            tables.push(table);
        }
        names.push(name);
    }
    let plain = namespace.join("t").unwrap();
    tables.extend((!tables.iter().any(|other| other.overlaps(&plain))).then_some(plain));
    tables
}

/// Asks `reaches` about every pair, with what `vend` gave for the first of the two.
async fn assert_isolated<C>(
    root: &str,
    families: u64,
    vend: impl AsyncFn(&str) -> C,
    reaches: impl AsyncFn(&C, &Location) -> Vec<bool>,
) {
    for seed in 0..families {
        let tables = family(root, seed);
        for holder in &tables {
            let credential = vend(&holder.to_string()).await;
            for table in &tables {
                let reached = reaches(&credential, table).await;
                let expected = vec![holder == table; reached.len()];
                assert_eq!(reached, expected, "seed {seed}: {holder} on {table}");
            }
        }
    }
}

fn object_path(table: &Location) -> String {
    format!("lake/{}f", encode_path(&table.prefix()))
}

fn list_path(table: &Location) -> String {
    format!("lake?list-type=2&prefix={}", encode(&table.prefix()))
}

#[tokio::test]
async fn on_s3_with_a_credential() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    let reaches = async |config: &Config, table: &Location| {
        let mut reached = Vec::new();
        for path in [object_path(table), list_path(table)] {
            let status = world.send_with(config, "GET", &path).await;
            assert!([200, 403, 404].contains(&status.as_u16()), "{status} for {path}");
            reached.push(status != 403);
        }
        reached
    };
    assert_isolated("s3://lake", 24, async |it| catalog.vend(it, ReadWrite).await, reaches).await;
}

#[tokio::test]
async fn on_s3_with_a_signature() {
    let world = World::with_stand_ins().await;
    let catalog = world.s3(json!({"stsUnavailable": true}));
    let url = |path: &str| format!("https://s3.us-east-1.amazonaws.com/{path}");
    let reaches = async |holder: &String, table: &Location| {
        let own = url(&object_path(&Location::parse(holder).unwrap()));
        let key = quick_xml::escape::escape(table.prefix());
        let mut delete = to_sign("POST", &url("lake?delete"), &[]);
        delete.body = Some(format!("<Delete><Object><Key>{key}f</Key></Object></Delete>"));
        let mut reached = Vec::new();
        for request in [
            to_sign("PUT", &url(&object_path(table)), &[]),
            to_sign("GET", &url(&list_path(table)), &[]),
            to_sign("PUT", &own, &[("x-amz-copy-source", &object_path(table))]),
            delete,
        ] {
            reached.push(catalog.sign(holder, ReadWrite, request).await.is_ok());
        }
        // A key that is sent unencoded may be read as another, but never as another table's.
        let raw = to_sign("GET", &url(&format!("lake/{}f", table.prefix())), &[]);
        if let Ok(signed) = catalog.sign(holder, ReadWrite, raw).await {
            assert!(signed.uri.starts_with(own.strip_suffix('f').unwrap()), "{}", signed.uri);
        }
        reached
    };
    assert_isolated("s3://lake", 60, async |it| it.to_owned(), reaches).await;
}

/// Azure signs the first `sdd` segments of the request's path, and compares.
fn azure_accepts(sas: &Config, path: &str) -> bool {
    assert_eq!(sas["sr"], "d");
    let directory: Vec<_> = path.split('/').take(sas["sdd"].parse().unwrap()).collect();
    let resource = format!("/blob/acct/data/{}", directory.join("/"));
    let fields = "sp st se resource skoid sktid skt ske sks skv saoid suoid scid sip spr sv sr \
        snapshot ses rscc rscd rsce rscl rsct";
    let value = |field| match field {
        "resource" => resource.as_str(),
        _ => sas.get(field).map_or("", String::as_str),
    };
    let text = fields.split(' ').map(value).collect::<Vec<_>>().join("\n");
    let key = hmac::Key::new(hmac::HMAC_SHA256, DELEGATION_KEY);
    hmac::verify(&key, text.as_bytes(), &STANDARD.decode(&sas["sig"]).unwrap()).is_ok()
}

#[tokio::test]
async fn on_azure() {
    let catalog = World::with_stand_ins().await.azure(json!({"hierarchical": true}));
    let vend = async |folder: &str| pairs(&catalog.vend(folder, ReadWrite).await["adls.sas-token"]);
    let reaches = async |sas: &Config, table: &Location| {
        // `sdd` is not signed, so its holder may send any depth.
        let at_depth = |depth: usize| {
            let sas = sas.clone().into_iter().chain([("sdd".into(), depth.to_string())]).collect();
            azure_accepts(&sas, &format!("{}f", table.prefix()))
        };
        vec![azure_accepts(sas, &format!("{}f", table.prefix())), (0..6).any(at_depth)]
    };
    assert_isolated(CONTAINER, 200, vend, reaches).await;
}

const ON_OBJECT: &str = "resource.name.startsWith('";
const ON_LISTING: &str =
    "api.getAttribute('storage.googleapis.com/objectListPrefix', '').startsWith('";

/// The tests of a condition, each with its prefix. Anything else in the expression is a failure.
fn cel_tests(mut expression: &str) -> Vec<(&'static str, String)> {
    let mut tests = Vec::new();
    loop {
        let test = [ON_OBJECT, ON_LISTING].into_iter().find(|test| expression.starts_with(test));
        let test = test.unwrap_or_else(|| panic!("the condition holds {expression}"));
        let (mut rest, mut prefix) = (expression[test.len()..].chars(), String::new());
        while let Some(c) = next_in_string(&mut rest) {
            prefix.push(c);
        }
        tests.push((test, prefix));
        match rest.as_str() {
            ")" => return tests,
            more => expression = more.strip_prefix(") || ").unwrap(),
        }
    }
}

/// `None` at the closing quote.
fn next_in_string(text: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match text.next().unwrap() {
        '\'' => return None,
        '\\' => match text.next().unwrap() {
            'u' => 4,
            'U' => 8,
            escaped => return Some(escaped),
        },
        plain => return Some(plain),
    };
    let code = u32::from_str_radix(&text.take(digits).collect::<String>(), 16);
    Some(char::from_u32(code.unwrap()).unwrap())
}

#[tokio::test]
async fn on_gcs() {
    let world = World::with_stand_ins().await;
    let catalog = world.gcs(json!({}));
    let vend = async |folder: &str| {
        catalog.vend(folder, ReadWrite).await;
        let options = world.network.last("options=").form()["options"].replace('+', " ");
        // Google decodes the boundary once more than a form needs.
        let options = percent_decode_str(&options).decode_utf8().unwrap();
        let boundary: Value = serde_json::from_str(&options).unwrap();
        let rules = boundary["accessBoundary"]["accessBoundaryRules"].as_array().unwrap().iter();
        let conditions = rules.map(|rule| &rule["availabilityCondition"]["expression"]);
        conditions.flat_map(|it| cel_tests(it.as_str().unwrap())).collect::<Vec<_>>()
    };
    let reaches = async |tests: &Vec<(&str, String)>, table: &Location| {
        let object = format!("projects/_/buckets/lake/objects/{}f", table.prefix());
        let holds = |(kind, value): (&str, String)| {
            tests.iter().any(|(test, prefix)| *test == kind && value.starts_with(prefix))
        };
        [(ON_OBJECT, object), (ON_LISTING, table.prefix())].map(holds).into()
    };
    assert_isolated("gs://lake", 200, vend, reaches).await;
}

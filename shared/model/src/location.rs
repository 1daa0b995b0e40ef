//! Locations in object storage.
//!
//! Nothing is normalised. A path that two programs could read in two ways is refused, so that
//! "inside" means the same to Serac, to a session policy and to the store. The rules for a file's
//! path are looser, since it goes into no policy, and an engine has already chosen it.

use std::fmt;

use serde::{Deserialize, Deserializer};

use crate::{Error, Result, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CloudKind {
    S3,
    Gcs,
    Azure,
}

/// A well-formed location, without a trailing slash. Whether a catalog may use it is
/// another question, which [`crate::Warehouse::admit`] answers.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize, serde_with::SerializeDisplay)]
#[serde(try_from = "String")]
pub struct Location {
    /// ETags hash the `Debug` output of a location, so these fields keep their names.
    store: CloudKind,
    scheme: String,
    authority: String,
    path: String,
}

const SCHEMES: [(&str, CloudKind); 7] = [
    ("s3", CloudKind::S3),
    ("s3a", CloudKind::S3),
    ("gs", CloudKind::Gcs),
    ("abfs", CloudKind::Azure),
    ("abfss", CloudKind::Azure),
    ("wasb", CloudKind::Azure),
    ("wasbs", CloudKind::Azure),
];

type SegmentRule = fn(CloudKind, &str) -> Result<(), String>;

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_by(text, check_segment)
    }

    /// Also accepts `//`, which writers leave after a table location that ends in a slash.
    pub fn parse_metadata_file(text: &str) -> Result<Self> {
        Self::parse_by(text, |cloud, segment| match segment {
            "" => Ok(()),
            _ => check_segment(cloud, segment),
        })
    }

    /// For a field that holds the result of [`Self::parse_metadata_file`].
    pub fn deserialize_metadata_file<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::parse_metadata_file(&String::deserialize(from)?).map_err(serde::de::Error::custom)
    }

    /// Parses the path of a manifest list, manifest, statistics file or data file, and keeps its
    /// spelling. It may hold anything that cannot lead out of a folder. The result is not for
    /// storing: see [`crate::Warehouse::admit_table_file`] for its use.
    pub fn parse_file(text: &str) -> Result<Self> {
        if text.ends_with('/') {
            return Err(invalid(text, "a file's path must not end in '/'"));
        }
        Self::parse_by(text, check_stays_inside)
    }

    fn parse_by(text: &str, rule: SegmentRule) -> Result<Self> {
        Self::read(text, rule).map_err(|fault| invalid(text, &fault))
    }

    /// Parses the location of a catalog, namespace or table, which must leave room for files.
    pub fn parse_folder(text: &str) -> Result<Self> {
        let folder = Self::parse(text)?;
        if folder.to_string().len() > limits::FOLDER_BYTES
            || folder.segments().count() > limits::FOLDER_SEGMENTS
        {
            return Err(Error::illegal(format!(
                "Invalid location {folder}: it may have at most {} bytes and {} segments",
                limits::FOLDER_BYTES,
                limits::FOLDER_SEGMENTS
            )));
        }
        Ok(folder)
    }

    fn read(text: &str, rule: SegmentRule) -> Result<Self, String> {
        let known = text.split_once("://").and_then(|(given, rest)| {
            let (scheme, cloud) = SCHEMES.into_iter().find(|(scheme, _)| *scheme == given)?;
            Some((scheme, cloud, rest.trim_end_matches('/')))
        });
        let (scheme, cloud, rest) =
            known.ok_or("it must start with s3://, s3a://, gs://, abfs[s]:// or wasb[s]://")?;
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        check_authority(cloud, authority)?;
        if path.len() > limits::OBJECT_KEY_BYTES {
            return Err(format!("its path may have at most {} bytes", limits::OBJECT_KEY_BYTES));
        }
        if !path.is_empty() {
            path.split('/').try_for_each(|segment| rule(cloud, segment))?;
        }
        Ok(Self {
            store: cloud,
            scheme: scheme.to_owned(),
            authority: authority.to_owned(),
            path: path.to_owned(),
        })
    }

    pub fn cloud(&self) -> CloudKind {
        self.store
    }

    /// The bucket, or on Azure the container.
    pub fn bucket(&self) -> &str {
        self.authority.split_once('@').map_or(&self.authority, |(container, _)| container)
    }

    /// On Azure, the host as it was written, such as `account.dfs.core.windows.net`.
    pub fn host(&self) -> Option<&str> {
        self.authority.split_once('@').map(|(_, host)| host)
    }

    /// On Azure, the storage account.
    pub fn account(&self) -> Option<&str> {
        self.host()?.split(['.', ':']).next()
    }

    /// The key within the bucket, with no slash at either end. Empty for a whole bucket.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What the key of every file in this folder starts with.
    pub fn prefix(&self) -> String {
        if self.path.is_empty() { String::new() } else { format!("{}/", self.path) }
    }

    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter(|segment| !segment.is_empty())
    }

    /// Names the bucket the same way under every scheme and endpoint that reaches it.
    pub fn volume(&self) -> String {
        match self.store {
            CloudKind::S3 => format!("s3://{}", self.bucket()),
            CloudKind::Gcs => format!("gs://{}", self.bucket()),
            CloudKind::Azure => format!("az://{}@{}", self.bucket(), self.account().unwrap_or("")),
        }
    }

    /// Whether `other` is this location or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        let same_volume = self.store == other.store
            && self.bucket() == other.bucket()
            && self.account() == other.account();
        same_volume
            && other.path.strip_prefix(&self.path).is_some_and(|rest| {
                self.path.is_empty() || rest.is_empty() || rest.starts_with('/')
            })
    }

    pub fn same_place(&self, other: &Self) -> bool {
        self.contains(other) && self.path.len() == other.path.len()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(other) || other.contains(self)
    }

    pub fn join(&self, relative: &str) -> Result<Self> {
        Self::parse(&format!("{self}/{relative}"))
    }

    /// The full path of a key in this location's bucket, as a listing gives it.
    pub fn of_key(&self, key: &str) -> String {
        format!("{}://{}/{key}", self.scheme, self.authority)
    }

    /// The folder that holds this location, unless it is a whole bucket.
    pub fn parent(&self) -> Option<Self> {
        let parent =
            self.path.rsplit_once('/').map_or("", |(parent, _)| parent.trim_end_matches('/'));
        (!self.path.is_empty()).then(|| Self { path: parent.to_owned(), ..self.clone() })
    }

    /// This location as read by a store that treats `//` as `/`.
    pub fn without_empty_segments(&self) -> Self {
        Self { path: self.segments().collect::<Vec<_>>().join("/"), ..self.clone() }
    }

    /// Drops each location that lies inside another one, and keeps the order of the rest.
    pub fn outermost(locations: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut kept: Vec<Self> = Vec::new();
        for location in locations {
            if !kept.iter().any(|outer| outer.contains(&location)) {
                kept.retain(|inner| !location.contains(inner));
                kept.push(location);
            }
        }
        kept
    }
}

fn invalid(text: &str, fault: &str) -> Error {
    let shown: String = text.chars().take(200).collect();
    Error::illegal(format!("Invalid location {shown:?}: {fault}"))
}

fn check_authority(cloud: CloudKind, authority: &str) -> Result<(), String> {
    let plain = |text: &str, extra: &[u8]| {
        text.len() <= 255
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || extra.contains(&b))
    };
    match (cloud, authority.split_once('@')) {
        (CloudKind::Azure, Some((container, host)))
            if plain(container, b"-") && plain(host, b".-:") =>
        {
            Ok(())
        }
        (CloudKind::Azure, _) => Err("it must name container@account.host, in lower case".into()),
        (_, None) if plain(authority, b".-_") => Ok(()),
        _ => Err("its bucket may hold only lower-case letters, digits, '.', '-' and '_'".into()),
    }
}

fn check_segment(cloud: CloudKind, segment: &str) -> Result<(), String> {
    if matches!(segment, "" | "." | "..") {
        return Err("it must not contain '//', or '.' or '..' as a segment".into());
    }
    // Wildcards in a policy, the end of the path to a URL parser, and a separator to Azure.
    if let Some(c) = segment.chars().find(|&c| c.is_control() || "*?#\\".contains(c)) {
        return Err(format!("it must not contain {c:?}"));
    }
    if cloud == CloudKind::Azure && segment.ends_with(['.', ' ']) {
        return Err("Azure may drop a '.' or a space from the end of a segment".into());
    }
    Ok(())
}

/// URL parsers, proxies and some stores resolve dots. Azure also takes a backslash for a slash,
/// and may drop dots and spaces from the end of a segment.
fn check_stays_inside(cloud: CloudKind, segment: &str) -> Result<(), String> {
    let climbs = |part: &str| match cloud {
        CloudKind::Azure => {
            part.contains('.') && part.chars().all(|c| c == '.' || c.is_whitespace())
        }
        CloudKind::S3 | CloudKind::Gcs => matches!(part.trim(), "." | ".."),
    };
    if segment.split('\\').any(climbs) {
        return Err("it must not contain '.' or '..' as a segment".into());
    }
    // A store that is written in C would end the name there.
    if segment.contains('\0') {
        return Err("it must not contain '\\0'".into());
    }
    Ok(())
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.path.is_empty() { "" } else { "/" };
        write!(f, "{}://{}{slash}{}", self.scheme, self.authority, self.path)
    }
}

impl TryFrom<String> for Location {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

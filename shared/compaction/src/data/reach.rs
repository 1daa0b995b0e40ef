//! Which delete files apply to which data files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::manifest::{Content, File};
use crate::table::Partition;

/// The data files that each position delete file names, for those that have been read.
pub type Named = HashMap<Arc<str>, HashSet<Arc<str>>>;

/// A set of data files, as the oldest sequence number for each scope that a delete can have.
#[derive(Default)]
pub struct DataFiles<'a> {
    by_path: HashMap<&'a str, i64>,
    by_partition: HashMap<&'a Partition, i64>,
    oldest: Option<i64>,
}

impl<'a> FromIterator<&'a Arc<File>> for DataFiles<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Arc<File>>>(files: I) -> Self {
        let mut set = Self::default();
        for file in files {
            let number = file.sequence_number;
            for oldest in [
                set.by_path.entry(&file.path).or_insert(number),
                set.by_partition.entry(&file.partition).or_insert(number),
                set.oldest.get_or_insert(number),
            ] {
                *oldest = number.min(*oldest);
            }
        }
        set
    }
}

impl DataFiles<'_> {
    pub fn has_path(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }

    /// Whether `delete` may apply to any of them. A position delete applies to the files of its
    /// own commit, and an equality delete only to older ones.
    pub fn reached_by(&self, delete: &File, named: &Named) -> bool {
        let number = delete.sequence_number;
        let reaches = |path: &Arc<str>| self.by_path.get(&**path).is_some_and(|n| *n <= number);
        let in_partition = self.by_partition.get(&*delete.partition).copied();
        match &delete.content {
            Content::Data => false,
            Content::Vector { target, .. } | Content::Positions { target: Some(target) } => {
                reaches(target)
            }
            Content::Positions { target: None } => {
                in_partition.is_some_and(|oldest| oldest <= number)
                    && named.get(&delete.path).is_none_or(|paths| paths.iter().any(reaches))
            }
            Content::Equality { is_global, .. } => {
                let oldest = if *is_global { self.oldest } else { in_partition };
                oldest.is_some_and(|oldest| oldest < number)
            }
        }
    }
}

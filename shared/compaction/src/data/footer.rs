//! Measures how deep a Parquet file's schema is, before the `parquet` crate reads it. That crate
//! recurses once for each level, and a stack that overflows ends the process.

/// Deeper than any table's schema can be: a list or a map takes two levels.
const MOST_LEVELS: usize = 128;
/// Of the values in the footer, as opposed to the columns that they describe.
const MOST_NESTED_VALUES: usize = 32;
const SCHEMA_FIELD: i64 = 2;
const CHILDREN_FIELD: i64 = 5;

/// The rest of a footer, in Thrift's compact encoding.
struct Thrift<'a>(&'a [u8]);

/// `false` also if the footer cannot be read that far.
pub(super) fn is_shallow(file: &[u8]) -> bool {
    let footer = || {
        let (rest, tail) = file.split_last_chunk::<8>()?;
        let length = u32::from_le_bytes(*tail.first_chunk()?);
        rest.get(rest.len().checked_sub(length as usize)?..)
    };
    footer().and_then(|footer| Thrift(footer).check_schema()).is_some()
}

impl Thrift<'_> {
    /// The schema is a flat list, in which each group says how many children follow it.
    fn check_schema(&mut self) -> Option<()> {
        let mut id = 0;
        while let Some(kind) = self.field(&mut id)?.filter(|_| id != SCHEMA_FIELD) {
            self.skip(kind, 0)?;
        }
        let mut unread_children: Vec<i64> = Vec::new();
        for _ in 0..self.list()?.0 {
            let (mut id, mut children) = (0, 0);
            while let Some(kind) = self.field(&mut id)? {
                match id {
                    CHILDREN_FIELD => children = self.number()?,
                    _ => self.skip(kind, 0)?,
                }
            }
            unread_children.last_mut().into_iter().for_each(|count| *count -= 1);
            unread_children.push(children);
            (unread_children.len() <= MOST_LEVELS).then_some(())?;
            while unread_children.pop_if(|count| *count <= 0).is_some() {}
        }
        Some(())
    }

    /// The type of a struct's next field, whose id it sets. The inner `None` ends the struct.
    fn field(&mut self, id: &mut i64) -> Option<Option<u8>> {
        let head = self.byte()?;
        if head & 15 == 0 {
            return Some(None);
        }
        let next = if head >> 4 == 0 { self.number()? } else { *id + i64::from(head >> 4) };
        *id = i16::try_from(next).ok()?.into();
        Some(Some(head & 15))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        (depth <= MOST_NESTED_VALUES).then_some(())?;
        let bytes = match kind {
            1 | 2 => 0,
            3 => 1,
            4..=6 => return self.unsigned().map(drop),
            7 => 8,
            8 => self.unsigned()?,
            9 | 10 => {
                let (count, kind) = self.list()?;
                // A boolean takes a byte of its own only in a list.
                return (0..count).try_for_each(|_| self.skip(kind.max(3), depth + 1));
            }
            12 => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..usize::try_from(bytes).ok()?).map(drop)
    }

    /// The number of its elements, and their type.
    fn list(&mut self) -> Option<(u64, u8)> {
        let head = self.byte()?;
        Some((if head >> 4 == 15 { self.unsigned()? } else { (head >> 4).into() }, head & 15))
    }

    fn number(&mut self) -> Option<i64> {
        let zigzag = self.unsigned()?;
        let number = (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed();
        i32::try_from(number).ok().map(i64::from)
    }

    fn unsigned(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Some(number);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }
}

#[cfg(test)]
#[test]
fn a_schema_may_be_wide_and_not_deep() {
    let file = |children: Vec<u8>| {
        // The version, and then a list of 16,384 structs that each have a name and a count.
        let mut footer = vec![0x15, 2, 0x19, 0xfc, 0x80, 0x80, 1];
        footer.extend(children.iter().flat_map(|count| [0x48, 1, b'a', 0x15, count * 2, 0]));
        [&footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
    };
    assert!(is_shallow(&file([1, 0].repeat(8_192))));
    assert!(!is_shallow(&file(vec![1; 16_384])));
    assert!(!is_shallow(&file(vec![0; 9])) && !is_shallow(b"PAR1"));
}

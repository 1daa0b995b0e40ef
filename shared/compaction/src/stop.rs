//! Why a piece of work was not done.

use std::collections::BTreeMap;
use std::fmt::Display;

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;
use serac_iceberg::avro::Damaged;
use serac_model::Error;

pub type Result<T, E = Stop> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub enum Stop {
    /// The files cannot be rewritten here, now or later.
    Leave(Reason),
    /// Storage failed, and may work next time.
    Failed(Error),
    OutOfTime,
}

#[derive(Debug, Clone)]
pub struct Reason {
    /// The same for all the files that share a cause. It has no full stop.
    sentence: String,
    /// What is particular to one of them.
    example: Option<String>,
}

macro_rules! leave {
    ($($sentence:tt)*) => { $crate::stop::Stop::because(format!($($sentence)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($sentence:tt)*) => {
        if !$condition {
            return Err($crate::stop::leave!($($sentence)*));
        }
    };
}

pub(crate) use {ensure, leave};

impl Stop {
    pub fn because(sentence: String) -> Self {
        Self::Leave(Reason { sentence, example: None })
    }

    /// Adds a path or a library's message, before any that it has.
    pub fn with(mut self, detail: impl Display) -> Self {
        if let Self::Leave(Reason { example, .. }) = &mut self {
            *example = Some(match example.take() {
                Some(rest) => format!("{detail}: {rest}"),
                None => detail.to_string(),
            });
        }
        self
    }
}

pub fn damaged(cause: impl Display) -> Stop {
    leave!("A manifest or manifest list is damaged, or of a form that Serac lacks").with(cause)
}

impl From<Damaged> for Stop {
    fn from(cause: Damaged) -> Self {
        damaged(cause)
    }
}

impl From<ParquetError> for Stop {
    fn from(error: ParquetError) -> Self {
        leave!("A Parquet file is damaged, or uses a feature that Serac lacks").with(error)
    }
}

impl From<ArrowError> for Stop {
    fn from(error: ArrowError) -> Self {
        leave!("A Parquet file's rows cannot be read as the table's schema").with(error)
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.example {
            Some(example) => write!(f, "{} ({example}).", self.sentence),
            None => write!(f, "{}.", self.sentence),
        }
    }
}

/// All that one call did not do.
#[derive(Default)]
pub struct Undone {
    reasons: BTreeMap<String, Reason>,
    pub failure: Option<Error>,
    pub out_of_time: bool,
}

impl Undone {
    pub fn note(&mut self, stop: Stop) {
        match stop {
            Stop::Leave(reason) => {
                self.reasons.entry(reason.sentence.clone()).or_insert(reason);
            }
            Stop::Failed(error) => self.failure = self.failure.take().or(Some(error)),
            Stop::OutOfTime => self.out_of_time = true,
        }
    }

    pub fn sentences(&self) -> Vec<String> {
        self.reasons.values().map(Reason::to_string).collect()
    }
}

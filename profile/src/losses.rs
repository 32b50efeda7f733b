//! What a format could not hold.

use std::collections::BTreeMap;
use std::fmt;

/// One way in which a written file differs from its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Counts timer rows.
    CallDetail,
    /// Counts user event rows.
    EventCount,
    /// Counts names and metadata values.
    LongText,
    /// Counts names and metadata values.
    ControlCharacters,
    /// Counts names.
    Unescapable,
    /// Counts timer rows.
    NegativeValue,
}

/// How often each loss occurred.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Losses(BTreeMap<Loss, usize>);

impl Losses {
    pub(crate) fn add(&mut self, loss: Loss, times: usize) {
        if times > 0 {
            *self.0.entry(loss).or_default() += times;
        }
    }

    /// Adds those of another part of the file.
    pub fn absorb(&mut self, other: &Self) {
        (other.0.iter()).for_each(|(&loss, &times)| self.add(loss, times));
    }

    /// A sentence for each kind of loss.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        (self.0.iter()).map(|(loss, times)| format!("{loss} ({times} in all)."))
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::CallDetail => {
                "The format has no place for the times and bytes of single calls; timer rows are \
                 written without them"
            }
            Self::EventCount => {
                "The format holds a user event's count as a whole number up to 2147483647; rows \
                 with another are left out"
            }
            Self::LongText => {
                "The format holds texts of up to 65535 bytes; longer names and metadata lose their \
                 middle"
            }
            Self::ControlCharacters => {
                "The format cannot hold some control characters; texts have U+FFFD in their place"
            }
            Self::Unescapable => {
                "The format has no escapes; line breaks in names become spaces, and quotes in \
                 groups apostrophes"
            }
            Self::NegativeValue => {
                "ParaProf reads a negative value in a text profile as 0; timer rows that have one \
                 are written as they are"
            }
        })
    }
}

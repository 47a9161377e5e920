//! Decides which of a file's columns each declared column is.

use std::collections::HashMap;

use itertools::Itertools;

use crate::column::default_name;
use crate::error::excerpt;
use crate::{Column, Fault};

/// What is said of a file whose names are other than the declaration's.
pub(crate) const BY_POSITION: &str =
    "its names are not the declaration's, so the columns go by position; --header yes says that they should";

/// The names that a file gives its columns.
pub(crate) struct Names<'a> {
    names: Vec<&'a str>,
    /// Where each of them stands, letter case and spacing aside.
    places: HashMap<String, Vec<usize>>,
}

/// What `Unit Price`, `unit-price` and `?unit_price` have in common.
fn folded(name: &str) -> String {
    name.trim().trim_start_matches('?').to_lowercase().replace([' ', '-'], "_")
}

impl<'a> Names<'a> {
    pub(crate) fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let (names, mut places) = (Vec::from_iter(names), HashMap::<_, Vec<_>>::new());
        names.iter().enumerate().for_each(|(at, name)| places.entry(folded(name)).or_default().push(at));
        Self { names, places }
    }

    /// Where the file has this column, if just one of its names fits, or fits to the letter.
    pub(crate) fn find(&self, column: &Column) -> Option<usize> {
        let name = column.name.as_deref()?;
        match &self.places.get(&folded(name))?[..] {
            [only] => Some(*only),
            several => {
                let mut exact = several.iter().filter(|&&at| self.names[at].trim() == name);
                exact.next().copied().filter(|_| exact.next().is_none())
            }
        }
    }

    /// The position of each column, if the file names them all. It may have more.
    pub(crate) fn by_name(&self, columns: &[Column]) -> Option<Vec<usize>> {
        let positions: Vec<usize> = columns.iter().map(|column| self.find(column)).collect::<Option<_>>()?;
        positions.iter().all_unique().then_some(positions)
    }

    /// As [`Self::by_name`]. Failing that, the file must have just the declared columns, in their order.
    pub(crate) fn positions(&self, columns: &[Column]) -> Result<Vec<usize>, Fault> {
        let (expected, found) = (columns.len(), self.names.len());
        self.by_name(columns).or((expected == found).then(|| (0..found).collect())).ok_or_else(|| {
            Fault::Width {
                expected,
                found,
                row: excerpt(self.names.join(", ").as_bytes()),
                remedy: "declare them all in that order, or give each variable the name of a column",
            }
        })
    }

    /// Whether the columns go by position, though both they and the file's have names of their own.
    pub(crate) fn are_other_than(&self, columns: &[Column]) -> bool {
        self.by_name(columns).is_none()
            && columns.iter().any(|column| column.name.is_some())
            && self.names.iter().enumerate().any(|(at, name)| *name != default_name(at))
    }

    /// A warning for columns that go by position, if the file has the name of one at another place.
    pub(crate) fn misplaced(&self, columns: &[Column]) -> Option<String> {
        let mut pairs = columns.iter().zip(&self.names).enumerate();
        let (taken, named) = pairs
            .find_map(|(at, (column, taken))| Some((taken, self.find(column).filter(|&it| it != at)?)))?;
        let [taken, named] = [taken, self.names[named]].map(|name| excerpt(name.as_bytes()));
        Some(format!(
            "the columns go by position, so {named} is filled from the file's {taken}; to go by names, give each variable the name of a column"
        ))
    }
}

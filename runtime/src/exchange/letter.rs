//! The rows that one worker sends another in a round.
//!
//! The first sheet of its parcel describes them. Each column has one of the others, as narrow as it is stored, so that it
//! is not copied to be packed or unpacked.

use borsh::{BorshDeserialize, BorshSerialize};
use corsac_kernel_ir::{Coding, Constructors, Domain, RelationId, Word};
use corsac_primitives::packed::Narrow;
use corsac_primitives::{Column, Device, Heap, Log};

use super::glossary::{Definition, Glossary, Values};
use super::peers::{Parcel, Sheets};
use crate::Cause;

/// About the bytes that leave the device at once.
const PIECE_BYTES: u64 = 64 << 20;
/// The rows that go to the device at once.
const BLOCK_ROWS: u64 = 1 << 22;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Letter {
    definitions: Vec<Definition>,
    batches: Vec<Batch>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Batch {
    relation: usize,
    rows: usize,
    domains: Vec<[i64; 3]>,
    #[borsh(skip)]
    columns: Vec<Vec<u8>>,
}

/// Some rows on the host. There may be no columns.
#[derive(Clone)]
pub(super) struct Rows {
    pub count: usize,
    pub columns: Vec<Narrow>,
}

fn numbers(domain: Domain) -> [i64; 3] {
    let coding = match domain.coding {
        Coding::Scaled(unit) => unit,
        Coding::Boxed => 0,
        Coding::Dictionary(id) => -1 - id.0 as i64,
    };
    [coding, domain.min, domain.max]
}

/// How many of some rows to move in one step. With tiny buffers, all but the fewest take several.
fn at_once(device: &dyn Device, rows: u64, usually: u64) -> u64 {
    if device.profile().tiny { rows.div_ceil(3).max(4) } else { usually }
}

impl Letter {
    /// Adds some rows for a peer, with what it needs to know of their codes.
    pub fn add(
        &mut self,
        (relation, words): (RelationId, &[Word]),
        rows: Rows,
        peer: usize,
        (glossary, values): (&mut Glossary, Values),
    ) {
        for (column, &word) in rows.columns.iter().zip(words).filter(|(_, word)| **word != Word::Plain) {
            (0..rows.count)
                .for_each(|at| glossary.tell(peer, values, (column.get(at), word), &mut self.definitions));
        }

        self.batches.extend((rows.count > 0).then(|| Batch {
            relation: relation.0,
            rows: rows.count,
            domains: rows.columns.iter().map(|column| numbers(column.domain())).collect(),
            columns: rows.columns.into_iter().map(Narrow::into_bytes).collect(),
        }));
    }

    /// Its sheets, unless it has no rows.
    pub fn seal(self) -> Option<Sheets> {
        (!self.batches.is_empty()).then(|| {
            let first = borsh::to_vec(&self).expect("no list is too long, since rows come in pieces");
            std::iter::once(first).chain(self.batches.into_iter().flat_map(|batch| batch.columns)).collect()
        })
    }

    /// Reads a peer's sheets, and gives its values their codes here.
    pub fn open(
        (peer, sheets): Parcel,
        glossary: &mut Glossary,
        constructors: &Constructors,
        heap: (&dyn Device, &mut Heap),
    ) -> Result<Self, Cause> {
        let mut sheets = sheets.into_iter();
        let mut letter: Self =
            sheets.next().and_then(|first| borsh::from_slice(&first).ok()).ok_or(Cause::Garbled)?;
        for batch in &mut letter.batches {
            batch.columns = sheets.by_ref().take(batch.domains.len()).collect();
        }
        if sheets.next().is_some() {
            return Err(Cause::Garbled);
        }
        if !letter.definitions.is_empty() {
            glossary.hear(peer, &letter.definitions, constructors, heap)?;
        }
        Ok(letter)
    }

    /// Takes out the rows that a peer sent for a relation with these columns, under the codes that they have here.
    pub fn take(
        &mut self,
        (relation, words): (RelationId, &[Word]),
        domains: &[Domain],
        peer: usize,
        glossary: &Glossary,
    ) -> Result<Vec<Rows>, Cause> {
        let rows = |Batch { rows: count, domains: sent, columns, .. }| {
            let column = |((sent, bytes), (&domain, &word)): (([i64; 3], Vec<u8>), _)| {
                let column = Narrow::from_bytes(domain, bytes)
                    .filter(|it| sent == numbers(domain) && it.rows() == count)?;
                if word == Word::Plain {
                    return Some(column);
                }
                let codes =
                    Vec::from_iter(column.values(0..count).into_iter().map(glossary.translator(peer, word)));
                Some(Narrow::within(domain, &[count], |_| codes[..].into()))
            };
            let columns = sent
                .into_iter()
                .zip(columns)
                .zip(domains.iter().zip(words))
                .map(column)
                .collect::<Option<Vec<_>>>();
            Ok(Rows { count, columns: columns.filter(|it| it.len() == domains.len()).ok_or(Cause::Garbled)? })
        };
        self.batches.extract_if(.., |batch| batch.relation == relation.0).map(rows).collect()
    }

    /// Fails if it has rows that were not taken, which would be lost.
    pub fn close(self) -> Result<(), Cause> {
        self.batches.is_empty().then_some(()).ok_or(Cause::Garbled)
    }
}

impl Rows {
    /// Those of a log from the `first` on, a piece at a time.
    pub fn pieces(device: &dyn Device, log: &Log, first: u64) -> impl Iterator<Item = Result<Self, Cause>> {
        let most = at_once(device, log.count(), (PIECE_BYTES / log.row_bytes().max(1)).max(1));
        (first..log.count()).step_by(most as usize).map(move |start| {
            let end = log.count().min(start + most);
            Ok(Self { count: (end - start) as usize, columns: log.download(device, start..end)? })
        })
    }

    /// Those at some positions.
    pub fn pick(&self, positions: &[usize]) -> Self {
        Self {
            count: positions.len(),
            columns: self.columns.iter().map(|column| column.pick(positions)).collect(),
        }
    }

    /// Sends them to the device a block at a time. `take` gets the columns of each, and its count.
    pub fn upload(
        &self,
        device: &dyn Device,
        mut take: impl FnMut(Vec<Column>, u64) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let block = at_once(device, self.count as u64, BLOCK_ROWS) as usize;
        (0..self.count).step_by(block).try_for_each(|first| {
            let end = self.count.min(first + block);
            let upload = |column: &Narrow| {
                let width = column.domain().bytes();
                Column::upload_offsets(device, column.domain(), &column.bytes()[width * first..width * end])
            };
            take(self.columns.iter().map(upload).collect::<Result<_, _>>()?, (end - first) as u64)
        })
    }
}

#[cfg(test)]
mod tests {
    use corsac_primitives::Settings;
    use corsac_primitives::cpu::Cpu;

    use super::*;

    #[test]
    fn rows_or_sheets_that_nothing_would_read_are_an_error() {
        let (device, constructors) = (Cpu::open(Settings::default()).unwrap(), Constructors::default());
        let read = |relation, surplus: Option<Vec<u8>>| {
            let (mut letter, mut glossary, mut heap) =
                (Letter::default(), Glossary::default(), Heap::default());
            let rows = Rows { count: 2, columns: vec![Narrow::of(&[4, 5])] };
            let (domains, values) =
                ([rows.columns[0].domain()], Values { heap: &heap, constructors: &constructors });
            letter.add((RelationId(0), &[Word::Plain]), rows, 1, (&mut glossary, values));
            let sheets = letter.seal().into_iter().flatten().chain(surplus).collect();
            let mut letter = Letter::open((0, sheets), &mut glossary, &constructors, (&device, &mut heap))?;
            let taken = letter.take((RelationId(relation), &[Word::Plain]), &domains, 0, &glossary)?;
            letter.close().map(|()| taken[0].columns[0].values(0..2))
        };
        assert!(matches!(read(0, None).as_deref(), Ok([4, 5])));
        assert!(matches!(read(0, Some(vec![6])), Err(Cause::Garbled)));
        assert!(matches!(read(1, None), Err(Cause::Garbled)));
    }
}

//! Brings the shares of a finished relation together, to be read.

use corsac_kernel_ir::{Constructors, RelationId, Word};
use corsac_primitives::{Device, Log};

use super::glossary::{Glossary, Values};
use super::letter::{Letter, Rows};
use super::peers::{Parcel, Peers, Phase, Sheets};
use crate::{Cause, Store};

/// A relation that several workers each have some rows of, with the same domains.
#[derive(Clone, Copy)]
pub struct Collection<'a> {
    /// Its name in each store.
    pub relation: RelationId,
    /// One for each column.
    pub words: &'a [Word],
    /// What is needed to tell a peer of an entity.
    pub constructors: &'a Constructors,
}

/// One worker's device and store.
type Holder<'a> = (&'a dyn Device, &'a mut Store);

impl Collection<'_> {
    /// Moves the rows of one worker to another in the same process. A failure moves none.
    pub fn absorb(self, (device, store): Holder, (from, source): Holder) -> Result<(), Cause> {
        let (mut log, [mut told, mut heard], mut done) =
            (store.logs[&self.relation].clone(), Default::default(), 0);
        while let Some(sheets) = self.pack((from, source), &mut done, &mut told)? {
            self.unpack((0, sheets), (device, store), &mut log, &mut heard)?;
        }
        store.logs.insert(self.relation, log);
        self.clear(source);
        Ok(())
    }

    /// Moves the rows of some `workers` to the first of all. Each of those calls it, and the others are at rest.
    pub fn gather(
        self,
        peers: &Peers,
        workers: &[usize],
        (device, store): Holder,
        waits: &dyn Fn() -> bool,
    ) -> Result<(), Cause> {
        let (mut log, mut glossary, mut done) = (store.logs[&self.relation].clone(), Glossary::default(), 0);
        loop {
            let next =
                if peers.index > 0 { self.pack((device, store), &mut done, &mut glossary)? } else { None };
            let busy = next.is_some();
            let arrived =
                peers.trade(Vec::from_iter(next.map(|sheets| (0, sheets))), Phase::Rounds, busy, waits)?;
            if arrived.is_empty() {
                break;
            }
            for parcel in arrived.into_iter().filter(|(peer, _)| *peer != peers.index) {
                self.unpack(parcel, (device, store), &mut log, &mut glossary)?;
            }
        }
        // A worker that has failed, or is gathering another relation, looks like one that has sent all it had.
        peers.meet(workers, &format!("gather {}", self.relation.0), waits)?;
        store.logs.insert(self.relation, log);
        if peers.index > 0 {
            self.clear(store);
        }
        Ok(())
    }

    /// The next rows after the first `done`, if there are any.
    fn pack(
        self,
        (device, store): Holder,
        done: &mut u64,
        glossary: &mut Glossary,
    ) -> Result<Option<Sheets>, Cause> {
        let mut letter = Letter::default();
        let Some(rows) = Rows::pieces(device, &store.logs[&self.relation], *done).next().transpose()? else {
            return Ok(None);
        };
        *done += rows.count as u64;
        store.heap.pull(device)?;
        let values = Values { heap: &store.heap, constructors: self.constructors };
        letter.add((self.relation, self.words), rows, 0, (glossary, values));
        Ok(letter.seal())
    }

    fn unpack(
        self,
        (peer, sheets): Parcel,
        (device, store): Holder,
        log: &mut Log,
        glossary: &mut Glossary,
    ) -> Result<(), Cause> {
        let mut letter =
            Letter::open((peer, sheets), glossary, self.constructors, (device, &mut store.heap))?;
        for rows in letter.take((self.relation, self.words), log.domains(), peer, glossary)? {
            rows.upload(device, |columns, count| {
                log.append(columns, count);
                let ledger = device.ledger();
                let is_short = device.host().is_some() && ledger.available() < ledger.limit() / 2;
                Ok(if is_short { log.evict(device) } else { Ok(()) }?)
            })?;
        }
        Ok(())
    }

    fn clear(self, store: &mut Store) {
        store.logs.entry(self.relation).and_modify(|log| *log = Log::new(log.domains().to_vec()));
    }
}

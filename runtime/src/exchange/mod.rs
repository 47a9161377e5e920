//! Sends rows to the workers that own them.

mod collect;
mod glossary;
mod letter;
mod peers;

use corsac_kernel_ir::{Departure, Exchange, Route, VariableId, Version, Word, owner};

pub use self::collect::Collection;
use self::glossary::{Glossary, Values};
use self::letter::{Letter, Rows};
use self::peers::Phase;
pub use self::peers::{Broken, Link, Parcel, Peers};
use crate::Cause;
use crate::interpreter::Interpreter;

/// What the exchanges of one attempt share.
#[derive(Default)]
pub(crate) struct Dealings {
    glossary: Glossary,
    /// Whether the loop has reached its fixpoint on every worker.
    pub is_settled: bool,
}

impl Interpreter<'_, '_> {
    pub(crate) fn exchange(&mut self, exchange: &Exchange, in_loop: bool) -> Result<(), Cause> {
        let peers = self.options.peers.ok_or(Cause::Garbled)?;
        let mut letters = Vec::from_iter((0..peers.count).map(|_| Letter::default()));
        for route in &exchange.routes {
            if route.words.iter().any(|&word| word != Word::Plain) {
                self.store.heap.pull(self.device)?;
            }
            for (peer, rows) in self.depart(route, exchange, peers)? {
                let values = Values { heap: &self.store.heap, constructors: &exchange.constructors };
                match peer == peers.index {
                    true => self.arrive(&rows, route.to)?,
                    false => letters[peer].add(
                        (route.relation, &route.words),
                        rows,
                        peer,
                        (&mut self.dealings.glossary, values),
                    ),
                }
            }
        }
        if !exchange.has_traffic() {
            return Ok(());
        }

        // Rules may still add rows to this round, so it counts as the last only if it had no delta.
        let mut logs = self.program.main_loop().into_iter().flat_map(|(logs, _)| logs);
        let busy = in_loop && logs.any(|&log| !self.variables.log(log).rows(Version::Delta).is_empty());
        let parcels =
            letters.into_iter().enumerate().filter_map(|(peer, letter)| Some((peer, letter.seal()?)));
        let phase = if in_loop { Phase::Rounds } else { Phase::Single };
        let arrived = peers.trade(parcels.collect(), phase, busy, &|| self.watch.check().is_ok());
        let arrived = arrived.or_else(|broken| self.watch.check().and(Err(broken.into())))?;
        self.dealings.is_settled = in_loop && arrived.is_empty();
        for (peer, sheets) in arrived.into_iter().filter(|(peer, _)| *peer != peers.index) {
            let heap = (self.device, &mut self.store.heap);
            let mut letter =
                Letter::open((peer, sheets), &mut self.dealings.glossary, &exchange.constructors, heap)?;
            for Route { relation, to, words, .. } in &exchange.routes {
                let all = letter.take(
                    (*relation, words),
                    self.program.columns(*to),
                    peer,
                    &self.dealings.glossary,
                )?;
                all.iter().try_for_each(|rows| self.arrive(rows, *to))?;
            }
            letter.close()?;
        }
        Ok(())
    }

    /// The rows of a route, each piece after its worker.
    fn depart(
        &mut self,
        route: &Route,
        exchange: &Exchange,
        peers: &Peers,
    ) -> Result<Vec<(usize, Rows)>, Cause> {
        let (mut all, pieces) = (Vec::new(), |log| Rows::pieces(self.device, self.variables.log(log), 0));
        match route.from {
            Departure::Parts(ref parts) => {
                for parts in parts.chunk_by(|one, other| one.1 == other.1) {
                    for rows in pieces(parts[0].1) {
                        let copies = std::iter::repeat_n(rows?, parts.len());
                        all.extend(parts.iter().map(|&(peer, _)| peer).zip(copies));
                    }
                }
            }
            Departure::Divided { log, column, shared } => {
                let values = Values { heap: &self.store.heap, constructors: &exchange.constructors };
                for rows in pieces(log) {
                    let (rows, mut positions) = (rows?, vec![Vec::new(); peers.count]);
                    for at in 0..rows.count {
                        let (code, word) = (rows.columns[column].get(at), route.words[column]);
                        let value = self.dealings.glossary.fingerprint(values, code, word);
                        positions[owner(value, peers.count)].push(at);
                    }
                    let parts =
                        positions.iter().enumerate().filter(|&(peer, _)| !shared || peer == peers.index);
                    all.extend(parts.map(|(peer, positions)| (peer, rows.pick(positions))));
                }
            }
        }
        Ok(all)
    }

    fn arrive(&mut self, rows: &Rows, log: VariableId) -> Result<(), Cause> {
        rows.upload(self.device, |columns, count| {
            self.variables.log_mut(log).append(columns, count);
            Ok(self.keep_margin(&[])?)
        })
    }
}

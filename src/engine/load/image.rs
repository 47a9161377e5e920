//! The loaded inputs on the host, from which each of several workers takes its share.
//!
//! Every process loads the same inputs in the same way. So all have the same codes, domains and statistics, and make the same
//! first plans.

use std::collections::HashMap;
use std::sync::Arc;

use corsac_frontend::PredicateId;
use corsac_kernel_ir::{DictionaryId, owner};
use corsac_planner::{Catalog, Keys, Load, Placement, Seat, Statistics, input_of};
use corsac_primitives::Device;
use corsac_primitives::packed::Narrow;
use corsac_values::Interner;
use itertools::Itertools;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::host::Table;
use super::{Loaded, Sent, send_table};
use crate::Error;
use crate::engine::Engine;
use crate::engine::failure::device_error;

pub(in crate::engine) struct Image {
    interner: Arc<Interner>,
    dictionaries: Vec<DictionaryId>,
    /// It has the rows of the largest share of each input that is split.
    catalog: Catalog,
    loads: Vec<Load>,
    inputs: Vec<Input>,
}

struct Input {
    predicate: PredicateId,
    rows: usize,
    columns: Vec<Narrow>,
    /// If it is split, the worker of each row.
    owners: Option<Vec<u16>>,
}

impl Loaded {
    /// Takes the inputs off the device. The catalog has a seat.
    pub(in crate::engine) fn into_image(self, device: &dyn Device) -> Result<Image, Error> {
        let (mut store, mut catalog, mut inputs) = (self.store.into_inner(), self.catalog, Vec::new());
        for predicate in self.loads.iter().map(|load| load.predicate) {
            let Some(log) = store.logs.remove(&input_of(predicate)) else { continue };
            let columns = log.download(device, 0..log.count()).map_err(device_error)?;
            let owners = catalog.seat.as_ref().and_then(|Seat { distribution, .. }| {
                let Placement::By(at) = distribution.input_placement(predicate) else { return None };
                let of = |integer| {
                    owner(catalog.plain(columns[at].domain(), integer), distribution.workers) as u16
                };
                Some(columns[at].par_values().flatten_iter().map(of).collect::<Vec<_>>())
            });
            if let Some(most) = owners.as_ref().and_then(|owners| owners.iter().counts().into_values().max())
            {
                let whole = catalog.statistics(input_of(predicate)).clone();
                catalog.record(input_of(predicate), Statistics { rows: most as u64, ..whole });
            }
            inputs.push(Input { predicate, rows: log.count() as usize, columns, owners });
        }
        let dictionaries = store.dictionaries.keys().copied().sorted().collect();
        Ok(Image {
            interner: store.heap.interner().clone(),
            dictionaries,
            catalog,
            loads: self.loads,
            inputs,
        })
    }
}

impl Image {
    /// The rows of each input that is split, in all.
    pub fn split_sizes(&self) -> HashMap<PredicateId, u64> {
        self.inputs.iter().filter(|it| it.owners.is_some()).map(|it| (it.predicate, it.rows as u64)).collect()
    }

    /// Adds all that it holds to a digest.
    pub fn feed(&self, digest: &mut Sha256) {
        let words =
            |digest: &mut Sha256, words: &[i64]| words.iter().for_each(|it| digest.update(it.to_le_bytes()));
        digest.update(self.interner.bytes());
        self.interner.ends().iter().for_each(|end| digest.update(end.to_le_bytes()));
        self.dictionaries.iter().for_each(|&id| words(digest, self.catalog.dictionary(id)));
        for Input { predicate, rows, columns, .. } in &self.inputs {
            // Keys that were found depend on the order of the rows.
            digest
                .update(format!("{predicate:?} {rows} {:?}", self.catalog.statistics(input_of(*predicate))));
            columns.iter().for_each(|column| digest.update(column.bytes()));
        }
    }
}

impl Engine {
    /// Puts one worker's share of the inputs on the device.
    pub(in crate::engine) fn take_share(&self, image: &Image, worker: usize) -> Result<Loaded, Error> {
        let mut loaded =
            self.furnish(image.interner.clone(), false, image.catalog.clone(), &image.dictionaries)?;
        loaded.loads.clone_from(&image.loads);
        let own = loaded.catalog.seat.as_mut().map(|seat| {
            seat.worker = worker;
            let (predicate, number) = (seat.distribution.worker, [worker as i64]);
            let domain = image.catalog.statistics(input_of(predicate)).columns[0].domain;
            Input {
                predicate,
                rows: 1,
                columns: vec![Narrow::within(domain, &[1], |_| number[..].into())],
                owners: None,
            }
        });
        for Input { predicate, rows, columns, owners } in image.inputs.iter().chain(&own) {
            let kept = owners
                .as_ref()
                .map(|owners| Vec::from_iter(owners.iter().positions(|&it| usize::from(it) == worker)));
            let share =
                |column: &Narrow| kept.as_ref().map_or_else(|| column.clone(), |kept| column.pick(kept));
            let (rows, ascending_keys) = (kept.as_ref().map_or(*rows, Vec::len), Some(0));
            let table = Table {
                rows,
                columns: columns.iter().map(share).collect(),
                statistics: Vec::new(),
                ascending_keys,
            };
            if let Sent::Stored(log, _) =
                send_table(&*self.device, table, Keys::None).map_err(device_error)?
            {
                loaded.column_bytes += log.count() * log.row_bytes();
                loaded.store.get_mut().logs.insert(input_of(*predicate), log);
            }
        }
        self.device.synchronize().map_err(device_error)?;
        Ok(loaded)
    }
}

//! Puts the inputs on the device: coded, narrowed, sorted and free of duplicates, with their statistics.

use std::borrow::Cow;
use std::time::Duration;

use corsac_frontend::PredicateId;
use corsac_kernel_ir::{DictionaryId, Domain};
use corsac_planner::{Catalog, ColumnClass, ColumnStatistics, Statistics, column_classes, input_of};
use corsac_primitives::{self as primitives, Column, sorting};
use corsac_runtime::Store;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::{Engine, Rows, device_error};
use crate::Error;

/// Values get a dictionary if their range is more than this many times their number.
const SCATTERED: u64 = 2;
/// A bitmap is the quickest way to find the distinct values of a range of up to this many for each row.
const BITMAP_VALUES_PER_ROW: u64 = 64;
/// Otherwise a column's distinct values are counted among this many of its rows.
const SAMPLE_ROWS: usize = 1 << 14;
/// Work on the host is split into tasks no smaller than this.
const PARALLEL_ROWS: usize = 1 << 16;

impl Engine {
    /// Waits for the kernels that loading needs, which have been compiling since the device was opened.
    pub fn wait_for_compiler(&self) -> Result<Duration, Error> {
        self.device.wait_until_ready().map_err(device_error)
    }

    /// Replaces all data. `inputs` has an entry for each predicate, and `strings` has each string's code.
    pub fn load(&mut self, inputs: &[Rows], strings: &IndexSet<String>) -> Result<(), Error> {
        (self.store, self.catalog, self.looked_ahead) = Default::default();
        if let Some(limit) = self.options.memory_limit {
            // The caller keeps its copy of the inputs, which counts against the limit too.
            let values: usize = inputs.iter().map(|rows| rows.len * rows.columns.len()).sum();
            let held = values * size_of::<i64>() + strings.iter().map(String::len).sum::<usize>();
            self.device.ledger().restrict(limit.saturating_sub(held as u64));
        }
        let (store, catalog) = self.send(inputs, strings).map_err(device_error)?;
        (self.store, self.catalog) = (store, catalog);
        Ok(())
    }

    fn send(&self, inputs: &[Rows], strings: &IndexSet<String>) -> primitives::Result<(Store, Catalog)> {
        let (device, mut store, mut catalog) = (&*self.device, Store::default(), Catalog::default());
        // Recursion is where a tuple's width is paid for many times over.
        for class in column_classes(&self.program).iter().filter(|class| class.recursive) {
            if let Some(values) = dictionary(class, inputs) {
                let table = Column::upload(device, hull(&values), &values)?;
                store.dictionaries.insert(catalog.add_dictionary(values, &class.columns), table);
            }
        }
        let ranks = ranks(strings);
        store.ranks = Some(Column::upload(device, hull(&ranks), &ranks)?);

        for (predicate, rows) in (0..).map(PredicateId).zip(inputs) {
            let (mut columns, mut summaries) = (Vec::new(), Vec::new());
            for at in 0..self.program[predicate].columns.len() {
                let dictionary = catalog.dictionary_for(predicate, at);
                let values = encode(column(rows, at), dictionary, &catalog);
                let domain = Domain { dictionary, ..hull(&values) };
                columns.push(Column::upload(device, domain, &values)?);
                summaries.push(ColumnStatistics { domain, distinct: count_distinct(&values, domain) });
            }
            let log = sorting::distinct(device, columns, rows.len as u64)?;
            catalog.record(
                input_of(predicate),
                Statistics { rows: log.count(), columns: summaries, sorted: true },
            );
            store.logs.insert(input_of(predicate), log);
        }
        device.synchronize()?;
        Ok((store, catalog))
    }
}

fn column(rows: &Rows, at: usize) -> &[i64] {
    rows.columns.get(at).map_or(&[], Vec::as_slice)
}

fn hull(values: &[i64]) -> Domain {
    let bounds = values.iter().map(|&value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    bounds.map_or(Domain::range(0, 0), |(min, max)| Domain::range(min, max))
}

/// One bit for each member of `domain`, set for those in `parts`; if that is small beside the parts.
fn bitmap(parts: &[&[i64]], domain: Domain) -> Option<Vec<u64>> {
    let rows: usize = parts.iter().map(|part| part.len()).sum();
    let mut bits = (domain.span() / BITMAP_VALUES_PER_ROW < rows as u64)
        .then(|| vec![0u64; (domain.span() / 64) as usize + 1])?;
    for offset in parts.iter().copied().flatten().map(|value| value.abs_diff(domain.min)) {
        bits[(offset / 64) as usize] |= 1 << (offset % 64);
    }
    Some(bits)
}

fn count_ones(bits: &[u64]) -> u64 {
    bits.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// The distinct values of a class in ascending order, if they are scattered.
fn dictionary(class: &ColumnClass, inputs: &[Rows]) -> Option<Vec<i64>> {
    let columns = class.columns.iter().map(|&(predicate, at)| column(&inputs[predicate.0], at));
    let parts = Vec::from_iter(columns.chain([class.constants.as_slice()]).filter(|part| !part.is_empty()));
    let domain =
        hull(&Vec::from_iter(parts.iter().map(|part| hull(part)).flat_map(|part| [part.min, part.max])));
    if parts.is_empty()
        || bitmap(&parts, domain).is_some_and(|bits| domain.span() < SCATTERED * count_ones(&bits))
    {
        return None;
    }
    let mut values = parts.concat();
    values.par_sort_unstable();
    values.dedup();
    Some(values)
}

fn encode<'a>(values: &'a [i64], dictionary: Option<DictionaryId>, catalog: &Catalog) -> Cow<'a, [i64]> {
    let Some(dictionary) = dictionary.map(|id| catalog.dictionary(id)) else { return values.into() };
    let code = |value: &i64| dictionary.partition_point(|entry| entry < value) as i64;
    values.par_iter().with_min_len(PARALLEL_ROWS).map(code).collect::<Vec<_>>().into()
}

fn count_distinct(values: &[i64], domain: Domain) -> u64 {
    if let Some(bits) = bitmap(&[values], domain) {
        return count_ones(&bits);
    }
    // A value seen once in a sample stands for many that were missed, and one seen more often for itself.
    let stride = values.len().div_ceil(SAMPLE_ROWS).max(1);
    let mut sample = Vec::from_iter(values.iter().step_by(stride));
    sample.sort_unstable();
    sample.chunk_by(|a, b| a == b).map(|same| if same.len() == 1 { stride as u64 } else { 1 }).sum()
}

/// For each string's code, its position among all strings in order.
fn ranks(strings: &IndexSet<String>) -> Vec<i64> {
    let mut order = Vec::from_iter(0..strings.len());
    order.par_sort_unstable_by_key(|&code| &strings[code]);
    let mut ranks = vec![0; order.len()];
    order.into_iter().zip(0..).for_each(|(code, rank)| ranks[code] = rank);
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dictionary_of(values: &[i64], constants: &[i64]) -> Option<Vec<i64>> {
        let class = ColumnClass {
            columns: vec![(PredicateId(0), 0)],
            constants: constants.to_vec(),
            recursive: true,
        };
        dictionary(&class, &[Rows { len: values.len(), columns: vec![values.to_vec()] }])
    }

    #[test]
    fn only_scattered_values_get_a_dictionary() {
        assert_eq!(dictionary_of(&[], &[]), None);
        assert_eq!(dictionary_of(&[1003, 1000, 1001, 1003], &[]), None);
        assert_eq!(dictionary_of(&[30, 10, 30], &[20]), Some(vec![10, 20, 30]));
        assert_eq!(dictionary_of(&[i64::MAX, i64::MIN], &[]), Some(vec![i64::MIN, i64::MAX]));
    }

    #[test]
    fn distinct_counts_are_exact_for_dense_or_few_values_and_close_for_keys() {
        let count = |values: Vec<i64>| count_distinct(&values, hull(&values));
        assert_eq!(count((0..100_000).map(|at| at % 777).collect()), 777);
        assert_eq!(count((0..100_000).map(|at| (at % 13) << 40).collect()), 13);
        assert!((99_000..101_000).contains(&count((0..100_000).map(|at| at << 40).collect())));
    }
}

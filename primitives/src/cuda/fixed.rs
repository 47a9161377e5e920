//! The kernels that are the same for every program, and the primitives that are made of them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CStr;
use std::ops::Range;

use super::arguments::{Words, word_address};
use super::card::Function;
use super::stream::Grid;
use super::{BLOCK, Cuda, WARP, WARPS};
use crate::device::low_bits;
use crate::unique::Directory;
use crate::{
    Column, Field, Fill, Groups, Heap, Neighbours, Result, Run, Set, SetKind, Slice, Ties, Transfer,
    UniqueIndex,
};

/// As in `sort.cu`.
const TILE: u64 = BLOCK * 16;
const DIGIT_BITS: u32 = 8;
/// As in `rows.cu`.
const MERGE_STEPS: u64 = 8;
const MEASURED_ROWS: u64 = 8;

/// The driver loads each kernel when it is first asked for. The interpreters size their shared memory at each launch.
#[derive(Default)]
pub(super) struct Fixed(RefCell<HashMap<&'static CStr, Function>>);

impl Fixed {
    pub fn function(&self, cuda: &Cuda, name: &'static CStr) -> Result<Function> {
        Ok(match self.0.borrow_mut().entry(name) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let function = cuda.card.fixed()?.function(cuda.card, name)?;
                if name.to_bytes().starts_with(b"interpret") {
                    cuda.stream.allow_shared(function, cuda.free_shared_bytes())?;
                }
                *new.insert(function)
            }
        })
    }
}

fn launch(cuda: &Cuda, name: &'static CStr, blocks: u64, parameters: &[Words]) -> Result<()> {
    if blocks == 0 {
        return Ok(());
    }
    let function = cuda.fixed.function(cuda, name)?;
    // SAFETY: each caller in this file passes the parameters that its kernel declares, and sizes the
    // outputs itself. The rows of the inputs are checked against their columns, except those that the
    // order of a transfer names, which an earlier kernel wrote as row numbers of that column.
    unsafe { cuda.stream.launch(function, Grid::of(blocks), parameters) }
}

/// The blocks for a kernel that strides over `items`.
fn blocks_for(cuda: &Cuda, items: u64) -> u64 {
    items.div_ceil(BLOCK).min(8 * cuda.card.resident_warps / WARPS)
}

pub(super) fn transfer(cuda: &Cuda, transfer: &Transfer) -> Result<()> {
    let Transfer { from, first, order, to, ref rows, field: Field { base, skip, mask, shift, keep } } =
        *transfer;
    let (order, order_bits) = order.unzip();
    let count = rows.end - rows.start;
    let read = order.map_or(from.map(|from| (from, first)), |order| Some((order, 0)));
    assert!(
        rows.end <= to.capacity() && read.is_none_or(|(column, first)| first + count <= column.capacity())
    );
    let words = Words::default().column(from).column(order).column(to);
    let words = words.and([
        first,
        order_bits.map_or(0, low_bits),
        rows.start,
        count,
        base,
        skip.into(),
        mask,
        shift.into(),
        keep,
    ]);
    launch(cuda, c"transfer", blocks_for(cuda, count), &[words])
}

/// Sums each tile, scans the sums, and then scans each tile from its sum.
pub(super) fn scan(cuda: &Cuda, words: &Column, rows: Range<u64>) -> Result<()> {
    assert!(rows.end < words.capacity() && words.domain().bytes() == 8);
    let (start, count) = (word_address(words, rows.start), rows.end - rows.start);
    let tiles = (count + 1).div_ceil(TILE);
    if tiles == 1 {
        return launch(cuda, c"scan_tiles", 1, &[start.into(), count.into(), 0.into()]);
    }
    let sums = Column::words(cuda, tiles + 1, Fill::Any)?;
    let parameters = [start.into(), count.into(), (&sums).into()];
    launch(cuda, c"sum_tiles", tiles, &parameters)?;
    scan(cuda, &sums, 0..tiles)?;
    launch(cuda, c"scan_tiles", tiles, &parameters)
}

pub(super) fn radix_sort(cuda: &Cuda, mut words: Column, bits: Range<u32>) -> Result<Column> {
    let (count, tiles) = (words.capacity(), words.capacity().div_ceil(TILE));
    let mut spare = Column::words(cuda, count, Fill::Any)?;
    let places =
        (tiles > 1).then(|| Column::words(cuda, (tiles << DIGIT_BITS) + 1, Fill::Any)).transpose()?;
    for shift in bits.clone().step_by(DIGIT_BITS as usize) {
        let digit = Words::of([shift.into(), low_bits(DIGIT_BITS.min(bits.end - shift))]);
        let parameters = [
            (&words).into(),
            count.into(),
            digit,
            places.as_ref().map_or(0.into(), Words::from),
            (&spare).into(),
        ];
        if let Some(places) = &places {
            launch(cuda, c"count_digits", tiles, &parameters[..4])?;
            scan(cuda, places, 0..tiles << DIGIT_BITS)?;
        }
        launch(cuda, c"scatter_digits", tiles, &parameters)?;
        std::mem::swap(&mut words, &mut spare);
    }
    Ok(words)
}

pub(super) fn unique(cuda: &Cuda, sorted: &Slice) -> Result<Column> {
    list_marked(cuda, c"mark_groups", sorted.count(), vec![Words::rows(cuda, sorted)?])
}

pub(super) fn select(cuda: &Cuda, column: &Column, rows: u64, bound: u64) -> Result<Column> {
    assert!(rows <= column.capacity());
    list_marked(cuda, c"mark_at_most", rows, vec![Words::default().column(column), rows.into(), bound.into()])
}

/// The rows, of `count`, that a kernel marks. Its last parameter, after those given, is the marks.
fn list_marked(cuda: &Cuda, kernel: &'static CStr, count: u64, mut parameters: Vec<Words>) -> Result<Column> {
    let (marks, blocks) = (Column::words(cuda, count + 1, Fill::Any)?, blocks_for(cuda, count));
    parameters.push((&marks).into());
    launch(cuda, kernel, blocks, &parameters)?;
    scan(cuda, &marks, 0..count)?;
    let rows = Column::words(cuda, marks.read_words(cuda, count..count + 1)?[0], Fill::Any)?;
    launch(cuda, c"list_marked", blocks, &[(&marks).into(), count.into(), (&rows).into()])?;
    Ok(rows)
}

pub(super) fn compare_neighbours(cuda: &Cuda, rows: &Slice) -> Result<Neighbours> {
    if rows.count() < 2 {
        return Ok(Neighbours { descends: false, first_repeat: None });
    }
    let found = Column::words(cuda, 2, Fill::Zero)?;
    let parameters = [Words::rows(cuda, rows)?, (&found).into()];
    launch(cuda, c"compare_neighbours", blocks_for(cuda, rows.count()), &parameters)?;
    let found = found.read_words(cuda, 0..2)?;
    Ok(Neighbours { descends: found[0] != 0, first_repeat: (found[1] != 0).then_some(!found[1]) })
}

pub(super) fn draw(cuda: &Cuda, rows: &Slice, seed: u64, bound: u64, drawn: &Column) -> Result<()> {
    assert!(drawn.capacity() > 0 && drawn.domain().bytes() == 8);
    let parameters =
        [Words::rows(cuda, rows)?, seed.into(), bound.into(), drawn.into(), drawn.capacity().into()];
    launch(cuda, c"draw", blocks_for(cuda, rows.count()), &parameters)
}

pub(super) fn measure(cuda: &Cuda, rows: &Slice, bounds: &Column) -> Result<()> {
    assert!(2 * rows.columns.len() as u64 <= bounds.capacity() && bounds.domain().bytes() == 8);
    // Each warp ends by looking at the same words, so it should have many rows.
    let blocks = blocks_for(cuda, rows.count().div_ceil(MEASURED_ROWS));
    launch(cuda, c"measure", blocks, &[Words::rows(cuda, rows)?, bounds.into()])
}

/// For a kernel that calls `search_in_order`: the batches for each warp, and the blocks. A warp takes its batches in
/// turn, so it gets several only once the card is full.
fn search_shape(cuda: &Cuda, count: u64) -> (u64, u64) {
    let batches = (count / WARP / cuda.card.resident_warps).clamp(1, WARP - 1);
    (batches, blocks_for(cuda, count.div_ceil(batches)))
}

pub(super) fn merge(cuda: &Cuda, left: &Slice, right: &Slice) -> Result<Column> {
    let order = Column::words(cuda, left.count() + right.count(), Fill::Any)?;
    let parameters = [Words::rows(cuda, left)?, Words::rows(cuda, right)?, (&order).into()];
    launch(cuda, c"merge_order", blocks_for(cuda, order.capacity().div_ceil(MERGE_STEPS)), &parameters)?;
    Ok(order)
}

pub(super) fn merge_ranks(cuda: &Cuda, left: &Slice, right: &Slice, ties: Ties) -> Result<Column> {
    let ranks = Column::words(cuda, left.count(), Fill::Any)?;
    let ties_left = u64::from(ties == Ties::LeftFirst).into();
    let (batches, blocks) = search_shape(cuda, left.count());
    let parameters =
        [Words::rows(cuda, left)?, Words::rows(cuda, right)?, ties_left, (&ranks).into(), batches.into()];
    launch(cuda, c"merge_ranks", blocks, &parameters)?;
    Ok(ranks)
}

pub(super) fn fill_directory(cuda: &Cuda, key: &[Column], run: &Run) -> Result<()> {
    let Some(directory) = &run.directory else { return Ok(()) };
    let sorted = Slice { columns: key, rows: run.rows.clone() };
    let rows = Words::rows(cuda, &sorted)?;
    if run.hash_bits.is_some() {
        let parameters = [rows, Words::default().directory(run)];
        return launch(cuda, c"fill_hash_directory", blocks_for(cuda, sorted.count()), &parameters);
    }
    let offsets = directory.capacity();
    let (batches, blocks) = search_shape(cuda, offsets);
    let parameters = [rows, directory.into(), offsets.into(), batches.into()];
    launch(cuda, c"fill_offsets", blocks, &parameters)
}

pub(super) fn fill_set(cuda: &Cuda, set: &Set, slice: &Slice, first: u64) -> Result<()> {
    let (rows, blocks) = (Words::rows(cuda, slice)?, blocks_for(cuda, slice.count()));
    match set.kind() {
        SetKind::Bits | SetKind::Keys => {
            launch(cuda, c"fill_key_set", blocks, &[rows, Words::default().key_set(set)])
        }
        SetKind::Rows => {
            let parameters = [rows, set.words().into(), u64::from(set.bits()).into(), first.into()];
            launch(cuda, c"fill_row_set", blocks, &parameters)
        }
    }
}

pub(super) fn rehash(cuda: &Cuda, from: &Set, to: &Set) -> Result<()> {
    let parameters = [from, to].map(|set| Words::default().key_set(set));
    launch(cuda, c"rehash", blocks_for(cuda, from.words().capacity()), &parameters)
}

pub(super) fn fill_unique(cuda: &Cuda, index: &UniqueIndex) -> Result<()> {
    let rows = Words::rows(cuda, &Slice { columns: index.key(), rows: 0..index.rows() })?;
    let blocks = blocks_for(cuda, index.rows());
    match index.directory() {
        Directory::Identity | Directory::Searched => Ok(()),
        Directory::Direct(directory) => {
            launch(cuda, c"fill_direct", blocks, &[rows, Words::default().column(directory)])
        }
        Directory::Hashed { table, bits } => {
            launch(cuda, c"fill_row_set", blocks, &[rows, table.into(), u64::from(*bits).into(), 0.into()])
        }
    }
}

pub(super) fn regroup(cuda: &Cuda, from: &Groups, to: &Groups) -> Result<()> {
    let slots = |groups| Words::default().group_slots(groups);
    let words = |groups: &Groups| {
        Words::rows(cuda, &Slice { columns: groups.accumulators(), rows: 0..groups.slots() })
    };
    let parameters = [slots(from), words(from)?, slots(to), words(to)?];
    launch(cuda, c"regroup", blocks_for(cuda, from.slots()), &parameters)
}

pub(super) fn fill_heap(cuda: &Cuda, heap: &Heap, codes: Range<u64>) -> Result<()> {
    assert!(heap.room().is_some());
    let count = codes.end - codes.start;
    let parameters = [Words::default().heap(heap, 0), codes.start.into(), count.into()];
    launch(cuda, c"fill_heap", blocks_for(cuda, count), &parameters)
}

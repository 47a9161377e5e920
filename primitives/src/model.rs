//! Predicts how long a pipeline takes, and chooses how to run one over rows on the host. It follows GPL's cost model.
//!
//! A tile is uploaded while the one before it is run, so each costs the longer of the two. Small tiles cannot keep the
//! streams busy, and pay often for a launch. Large ones take memory, and the last is run with nothing beside it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use corsac_kernel_ir::Domain;

use crate::host::{Direction, lock};
use crate::{Column, Device, Fill, Log, Placement, Result, Set, Transfer};

/// A stream keeps its pace only with this many slots' worth of rows on their way for it.
const SLOTS_AHEAD: u64 = 8;
/// The fewest and the most tiles that are on their way while one is in use.
const LEAST_AHEAD: u64 = 2;
const MOST_AHEAD: u64 = 32;
/// A stream moves this much at a time. Less is bound by calls into the driver.
pub(crate) const SLOT_BYTES: u64 = 2 << 20;
/// The numbers of streams that are tried.
const STREAMS: [usize; 6] = [1, 2, 4, 8, 12, 16];
/// A tile has from `1 << LEAST_TILE_BITS` to `1 << MOST_TILE_BITS` bytes, if memory allows.
const LEAST_TILE_BITS: u32 = 16;
const MOST_TILE_BITS: u32 = 28;
/// The tiles of one scan take at most this part of the memory.
const TILE_SHARE: u64 = 2;
/// With tiny buffers, a scan has about this many tiles, however short it is.
const TINY_TILES: u64 = 3;
/// Predictions that differ by less than this factor are a tie.
const TIE: f64 = 1.01;
/// More streams are worth their threads only if they are quicker by this factor.
const WORTHWHILE: f64 = 1.03;
/// Allocating a tile, sending for it and running it cost about as much as this many bare launches.
const LAUNCHES_PER_TILE: f64 = 4.0;
/// A kernel gets blocks enough to keep up with the bus even if it is this many times slower than predicted.
const MARGIN: f64 = 8.0;

/// The bytes of each buffer that a calibration works on, and the fewest with which it means anything.
const TRIAL_BYTES: u64 = 32 << 20;
const LEAST_TRIAL_BYTES: u64 = 2 << 20;
/// A row of a one-byte copy is about this many steps of a pipeline.
const STEPS_PER_COPY: f64 = 8.0;

/// What a device takes for each kind of work, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    /// A launch, with its read-back.
    launch: f64,
    /// Reading or writing a byte.
    byte: f64,
    /// A step of arithmetic on a row.
    step: f64,
    /// A probe of a hash table.
    lookup: f64,
    /// Uploading a byte, on each number of [`STREAMS`].
    upload: [f64; STREAMS.len()],
}

/// The work that some steps do on one row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    /// The bytes that they read and write in order.
    pub bytes: u64,
    /// How many they are.
    pub steps: u64,
    /// How many of them go to a place that a key decides.
    pub lookups: u64,
    /// Whether they may turn the row into many.
    pub expands: bool,
}

/// How a pipeline runs over rows on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The most rows in a tile.
    pub rows: u64,
    /// What those take on the bus.
    pub bytes: u64,
    /// How many tiles are on their way while one is in use.
    pub ahead: usize,
    /// How many streams upload them.
    pub streams: usize,
    /// The most blocks that run a tile.
    pub blocks: u64,
    /// For the steps that every row takes, on all the tiles.
    pub predicted: Duration,
}

/// A device's model, once it has one.
#[derive(Default)]
pub(crate) struct Calibration(OnceLock<Model>);

impl Calibration {
    /// Gives the model that was `saved`, or measures one, which is `kept` if it had all the memory that it wanted.
    /// While there is none to measure in, it gives a guess.
    pub fn get(
        &self,
        device: &dyn Device,
        saved: impl FnOnce() -> Option<Vec<u8>>,
        kept: impl FnOnce(&[u8]),
    ) -> Model {
        if let Some(model) = self.0.get() {
            return *model;
        }
        let measured = || {
            // Copies that are under way would slow its own, and hold memory.
            device.settle().ok()?;
            let (traffic, bytes) = (device.traffic(), TRIAL_BYTES.min(device.ledger().available() / 4));
            let model = (bytes >= LEAST_TRIAL_BYTES).then(|| Model::measure(device, bytes).ok()).flatten();
            device.host().into_iter().for_each(|host| *lock(&host.traffic) = traffic);
            model.filter(|_| bytes == TRIAL_BYTES).inspect(|model| kept(&model.to_bytes()));
            model
        };
        let model = (!device.profile().tiny).then(|| saved().and_then(Model::from_bytes).or_else(measured));
        model.flatten().map_or(Model::GUESS, |model| *self.0.get_or_init(|| model))
    }
}

impl Model {
    const GUESS: Self = Self {
        launch: 2e-5,
        byte: 1e-12,
        step: 1e-12,
        lookup: 5e-11,
        upload: [2e-10, 1e-10, 5e-11, 4e-11, 4e-11, 4e-11],
    };

    /// How long a launch takes with nothing to do.
    pub fn launch(&self) -> Duration {
        seconds(self.launch)
    }

    /// How long the whole device takes over some rows.
    pub fn work(&self, rows: u64, weight: Weight) -> Duration {
        seconds(self.row(weight) * rows as f64)
    }

    /// Memory and arithmetic overlap.
    fn row(&self, Weight { bytes, steps, lookups, .. }: Weight) -> f64 {
        (self.byte * bytes as f64 + self.lookup * lookups as f64).max(self.step * steps as f64)
    }

    /// The quickest way to run `rows`, each of which takes `row_bytes` on the bus. Every row takes the `first` steps, and
    /// any number may take the `later` ones.
    pub(crate) fn tiling(
        &self,
        device: &dyn Device,
        rows: u64,
        row_bytes: u64,
        [first, later]: [Weight; 2],
    ) -> Tiling {
        let (profile, row_bytes) = (device.profile(), row_bytes.max(1));
        let quickest = self.upload.into_iter().fold(f64::MAX, f64::min);
        let best = self.upload.iter().position(|&time| time <= WORTHWHILE * quickest).unwrap_or(0);
        let (upload, kernel) = (self.upload[best] * row_bytes as f64, self.row(first));
        let overlaps = profile.overlaps && profile.has_bus;
        let is_hidden = overlaps && first.steps > 0 && !first.expands && !later.expands;
        let share = if is_hidden {
            (MARGIN * (kernel + self.row(later)) / upload).clamp(1.0 / MARGIN, 1.0)
        } else {
            1.0
        };
        let blocks = ((profile.workers / profile.block_workers) as f64 * share).ceil().max(1.0) as u64;

        let room = device.ledger().within_reach() / TILE_SHARE;
        let needed = |streams: usize| streams as u64 * SLOTS_AHEAD * SLOT_BYTES;
        let tiling = |bytes: u64| {
            let tile = (bytes / row_bytes).clamp(1, rows.max(1));
            let (bytes, tiles) = (tile * row_bytes, rows as f64 / tile as f64);
            let ahead = needed(STREAMS[best]).div_ceil(bytes).min((room / bytes).saturating_sub(2));
            let ahead = if overlaps { ahead.clamp(LEAST_AHEAD, MOST_AHEAD) } else { 0 };
            let busy =
                STREAMS[..=best].iter().rposition(|&streams| needed(streams) <= 2 * (ahead + 1) * bytes);
            let upload = self.upload[busy.unwrap_or(0)] * bytes as f64;
            let run = LAUNCHES_PER_TILE * self.launch + kernel / share * tile as f64;
            let time =
                if overlaps { tiles * upload.max(run) + upload.min(run) } else { tiles * (upload + run) };
            Tiling {
                rows: tile,
                bytes,
                ahead: ahead as usize,
                streams: STREAMS[best],
                blocks,
                predicted: seconds(time),
            }
        };
        if let Some(bytes) =
            profile.tile_bytes.or(profile.tiny.then_some(rows.div_ceil(TINY_TILES) * row_bytes))
        {
            return tiling(bytes);
        }
        let most = room / (LEAST_AHEAD + 2);
        let sizes = (LEAST_TILE_BITS..=MOST_TILE_BITS).map(|bits| tiling(most.min(1 << bits)));
        let least = sizes.clone().map(|it| it.predicted).min().unwrap_or_default();
        // The model knows of no cost to a tile but the launch, so it errs on the side of few.
        sizes.rev().find(|it| it.predicted <= least.mul_f64(TIE)).unwrap_or_else(|| tiling(most))
    }

    /// Times a few small jobs, on buffers of so many `bytes`.
    fn measure(device: &dyn Device, bytes: u64) -> Result<Self> {
        let _near = device.place(Placement::Near);
        let copy = |domain: Domain, rows: u64| {
            let (from, to) =
                (Column::filled(device, domain, rows, Fill::Zero)?, Column::new(device, domain, rows)?);
            quickest(|| {
                device.transfer(&Transfer::copy(&from, 0, &to, 0..rows))?;
                to.download(device, 0..1).map(drop)
            })
        };
        let launch = copy(Domain::FULL, 1)?;
        let each = |time: f64, count: u64| (time - launch).max(time / 4.0) / count as f64;
        let byte = each(copy(Domain::FULL, bytes / 8)?, 2 * bytes);
        let step = each(copy(Domain::BOOLEAN, bytes / 2)?, bytes / 2) / STEPS_PER_COPY;

        let rows = bytes / 32;
        let keys = Column::new(device, Domain::FULL, rows)?;
        device.transfer(&Transfer { from: None, ..Transfer::copy(&keys, 0, &keys, 0..rows) })?;
        let keys = Log::from_columns(vec![keys], rows);
        let lookup =
            each(quickest(|| Set::of(device, &keys, false).and_then(|_| device.synchronize()))?, rows);
        drop(keys);
        Ok(Self { launch, byte, step, lookup, upload: Self::measure_uploads(device, bytes)? })
    }

    /// Every stream gets several slots to fill, from rows that no other has just read. What they write is never read.
    fn measure_uploads(device: &dyn Device, bytes: u64) -> Result<[f64; STREAMS.len()]> {
        let mut upload = Self::GUESS.upload;
        let Some(host) = device.host().map(|host| host.cpu()) else { return Ok(upload) };
        let most = if device.profile().has_bus { 8 * bytes } else { bytes };
        let (to, most) =
            (Column::new(device, Domain::BOOLEAN, bytes)?, most.min(host.ledger().available() / 2));
        let from = Column::new(host, Domain::BOOLEAN, most)?;
        host.transfer(&Transfer { from: None, ..Transfer::copy(&from, 0, &from, 0..most) })?;
        for (time, streams) in upload.iter_mut().zip(STREAMS) {
            let total = most.min(8 * SLOT_BYTES * streams as u64).max(1);
            let crossing = |first| to.crossing(0, &from, first, bytes.min(total - first));
            let crossings = || (0..most.min(total)).step_by(bytes as usize).map(crossing).collect();
            *time = quickest(|| device.carry(crossings(), Direction::Up, streams)?.wait())? / total as f64;
        }
        Ok(upload)
    }

    fn to_bytes(self) -> Vec<u8> {
        let times = [self.launch, self.byte, self.step, self.lookup].into_iter().chain(self.upload);
        times.flat_map(f64::to_le_bytes).collect()
    }

    fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let times = Vec::from_iter(bytes.as_chunks().0.iter().map(|&time| f64::from_le_bytes(time)));
        let (&[launch, byte, step, lookup], upload) = times.split_first_chunk()?;
        let is_sound = times.iter().all(|time| time.is_finite() && *time > 0.0);
        is_sound.then_some(Self { launch, byte, step, lookup, upload: upload.try_into().ok()? })
    }
}

/// The least time of a few runs.
fn quickest(work: impl Fn() -> Result<()>) -> Result<f64> {
    (0..3).try_fold(f64::MAX, |least, _| {
        let start = Instant::now();
        work().map(|()| least.min(start.elapsed().as_secs_f64().max(1e-9)))
    })
}

fn seconds(time: f64) -> Duration {
    Duration::from_secs_f64(time.min(1e9))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;
    use crate::cpu::Cpu;

    fn tiling(model: Model, budget: u64, rows: u64) -> Tiling {
        let cpu = Cpu::open(Settings { device_memory: Some(budget), ..Settings::default() }).unwrap();
        model.tiling(&cpu, rows, 8, [Weight { bytes: 8, steps: 4, ..Weight::default() }, Weight::default()])
    }

    #[test]
    fn tiles_grow_with_the_cost_of_a_launch_as_far_as_the_budget_lets_them() {
        let flat = |launch| Model { launch, upload: [1e-10; 6], ..Model::GUESS };
        let bytes = |model, budget| tiling(model, budget, 1 << 30).bytes;
        assert_eq!(bytes(flat(1e-3), 64 << 20), 8 << 20);
        assert_eq!(bytes(flat(1e-3), 1 << 10), 32 << 10);
        assert_eq!(tiling(flat(1e-3), 64 << 20, 1000).rows, 1000);
    }

    #[test]
    fn it_takes_the_fewest_streams_that_are_quickest_and_predicts_their_time() {
        let Tiling { streams, predicted, .. } = tiling(Model::GUESS, 1 << 30, 1 << 30);
        assert_eq!(streams, 8);
        assert!((0.34..0.37).contains(&predicted.as_secs_f64()), "{predicted:?}");
    }

    #[test]
    fn a_model_is_measured_once_and_read_back_only_if_it_is_sound() {
        let cpu =
            Cpu::open(Settings { device_memory: Some(4 * TRIAL_BYTES), ..Settings::default() }).unwrap();
        let (calibration, mut saved) = (Calibration::default(), Vec::new());
        let model = calibration.get(&cpu, || None, |bytes| saved = bytes.to_vec());
        assert_ne!(model, Model::GUESS);
        assert_eq!(calibration.get(&cpu, || unreachable!(), |_| unreachable!()), model);
        assert_eq!(Calibration::default().get(&cpu, || Some(saved.clone()), |_| unreachable!()), model);
        assert_eq!(
            (Model::from_bytes(saved[8..].to_vec()), Model::from_bytes(vec![0; saved.len()])),
            (None, None)
        );
        assert_eq!((cpu.ledger().used(), (&cpu as &dyn Device).traffic()), (0, Default::default()));
    }
}

//! A loop that splits by some columns, run one **part** at a time: by a block of the GPU, or by a task of the CPU.
//!
//! A part starts from its **seeds**, the rows that the members have for it. It keeps its own bit for each tuple of the
//! other columns, which stays in shared memory or in the cache, and its own queue of the rows that it has found. So it
//! needs no rounds of the whole device, and touches the members' logs once, to append what is new.

use corsac_kernel_ir::{self as ir, Domain};

use crate::{Binding, Column, Device, Heap, Log, Result, Slice, Transfer, sorting};

/// A loop, on a device that has room for a part of it.
pub trait LocalExecutable {
    /// Appends what the parts derive to `logs`, one for each member. Gives each pipeline's tally; or `None` if it
    /// gave up, because the parts do not suit it or it was not to `go_on`. The logs are then of no use.
    fn run(&self, job: &Job, logs: &mut [Log], go_on: &(dyn Fn() -> bool + Sync))
    -> Result<Option<Vec<u64>>>;
}

/// What a local loop reads.
pub struct Job<'a> {
    /// Where it starts.
    pub parts: &'a Parts,
    /// For each pipeline, the data of each step. A step on a member has none.
    pub bindings: &'a [Vec<Binding<'a>>],
    /// The bytes of the codes.
    pub heap: &'a Heap,
}

/// The rows of a loop's members, by part.
pub struct Parts {
    /// For each part, in ascending order, the values that name it.
    pub(crate) names: Vec<Column>,
    /// For each member that has any rows.
    pub(crate) seeds: Vec<Option<Seeds>>,
}

pub(crate) struct Seeds {
    /// The columns that name the part, by which they are sorted, and then the rest.
    pub columns: Vec<Column>,
    /// For each part, where its rows start and where they end.
    pub bounds: Vec<Column>,
}

/// How many tuples the columns that vary within a part can form, if that fits 32 bits.
pub(crate) fn tuples(program: &ir::Program, member: &ir::Member) -> Option<u64> {
    let last = Domain::last_key(member.rest.iter().map(|&at| program.columns(member.log)[at]))?;
    last.checked_add(1).filter(|&tuples| tuples <= u32::MAX.into())
}

/// The domains of the columns that name the parts, which cover those of every member.
pub(crate) fn name_domains<'a>(members: impl Iterator<Item = (&'a ir::Member, &'a [Domain])>) -> Vec<Domain> {
    let named = members.map(|(member, domains)| Vec::from_iter(member.part.iter().map(|&at| domains[at])));
    let hull = |(a, b): (Domain, Domain)| Domain { min: a.min.min(b.min), max: a.max.max(b.max), ..a };
    named.reduce(|a, b| a.into_iter().zip(b).map(hull).collect()).unwrap_or_default()
}

impl Parts {
    /// Sorts the rows of `logs`, one for each of `members`, into parts; unless there are fewer than the device needs.
    pub fn of(device: &dyn Device, members: &[ir::Member], logs: &[Log]) -> Result<Option<Self>> {
        let (least, total) = (device.profile().least_parts, logs.iter().map(Log::count).sum::<u64>());
        if total < least {
            return Ok(None);
        }
        let domains = name_domains(members.iter().zip(logs.iter().map(Log::domains)));
        let names: Vec<_> =
            domains.iter().map(|&it| Column::new(device, it, total)).collect::<Result<_>>()?;
        let (mut sorted, mut filled) = (Vec::new(), 0);
        for (member, log) in members.iter().zip(logs) {
            let (rows, copies) = (log.count(), log.copy_out(device, 0..log.count())?);
            let columns =
                Vec::from_iter(member.part.iter().chain(&member.rest).map(|&at| copies[at].clone()));
            sorting::sort(device, &Slice { columns: &columns, rows: 0..rows }, domains.len())?;
            for (from, to) in columns.iter().zip(&names) {
                device.transfer(&Transfer::recode(from, 0, to, filled..filled + rows))?;
            }
            filled += rows;
            sorted.push((rows > 0).then(|| Log::from_columns(columns, rows)));
        }
        let names = sorting::distinct(device, names, total)?;
        if names.count() < least {
            return Ok(None);
        }
        let columns = |log: &Log| log.chunks()[0].columns.clone();
        let seeds = |log: Log| {
            let bounds = sorting::merge_match(device, &names, &log, domains.len())?;
            Ok(Seeds { columns: columns(&log), bounds: columns(&bounds) })
        };
        let seeds = sorted.into_iter().map(|log| log.map(seeds).transpose()).collect::<Result<_>>()?;
        Ok(Some(Self { names: columns(&names), seeds }))
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.names[0].capacity()
    }
}

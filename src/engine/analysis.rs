//! What an evaluation did, rule by rule, beside what its plans expected.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use bytesize::ByteSize;
use corsac_frontend::{Program, RuleId, Stratum};
use corsac_planner::{self as planner, Expected, Outline, Plan};
use corsac_primitives::{Tiling, Traffic};
use corsac_runtime::{Cost, Report, Spills};
use indexmap::IndexMap;
use itertools::Itertools;

/// One stratum's evaluation.
#[derive(Default)]
pub(crate) struct Analysis {
    pub names: String,
    /// For each rule, where it is written and its queries. A query that several plans have stands once.
    pub rules: IndexMap<Option<RuleId>, (String, Vec<Query>)>,
    /// The round after which each plan ended.
    ends: Vec<u64>,
    local: Option<(u64, Duration)>,
    spills: Spills,
    traffic: Traffic,
    sizes: Vec<(String, u64)>,
    time: Duration,
}

pub(crate) struct Query {
    pub outline: Outline,
    /// `None` if nothing was evaluated.
    pub figures: Option<Figures>,
    /// The plans that have it, counted from 1.
    plans: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Figures {
    estimated: f64,
    rows: u64,
    predicted: Duration,
    time: Duration,
    tiling: Option<Tiling>,
}

impl Analysis {
    pub fn new(program: &Program, stratum: &Stratum) -> Self {
        Self {
            names: stratum.predicates.iter().map(|&member| &program[member].name).join(", "),
            ..Self::default()
        }
    }

    /// Takes in a plan, and from a `report` the costs since the one before.
    pub fn add(&mut self, program: &Program, plan: &Plan, mut report: Option<&mut Report>) {
        let rounds = report.as_ref().map_or(0, |report| report.rounds);
        let own_rounds = (rounds - self.ends.last().unwrap_or(&0)) as f64;
        self.ends.push(rounds);
        self.local = report.as_ref().and_then(|report| report.local);
        self.spills = report.as_ref().map(|report| report.spills).unwrap_or_default();
        let costs = report.as_mut().map(|report| std::mem::take(&mut report.costs));
        let costs = costs
            .map(|costs| costs.into_iter().map(|(origin, cost)| (planner::query_of(origin), cost)).collect());
        for (number, outline) in plan.outline().into_iter().enumerate() {
            let figures = costs.as_ref().map(|costs: &IndexMap<_, Cost>| {
                let Cost { scanned, tally, time, predicted, tiling } =
                    costs.get(&Some(number)).copied().unwrap_or_default();
                let estimated = match outline.expected {
                    Expected::InAll(rows) => rows,
                    Expected::PerDeltaRow(rows) => rows * scanned as f64,
                    Expected::PerRound(rows) => rows * own_rounds,
                };
                Figures { estimated, rows: tally, predicted, time, tiling }
            });
            let place =
                outline.rule.map_or("inputs".to_owned(), |rule| format!("rule at {}", program[rule].place));
            let (_, queries) = self.rules.entry(outline.rule).or_insert((place, Vec::new()));
            let earlier = |query: &&mut Query| {
                query.outline.lines == outline.lines && query.plans.last() != Some(&self.ends.len())
            };
            match queries.iter_mut().find(earlier) {
                Some(query) => {
                    query.figures = query.figures.into_iter().chain(figures).reduce(Figures::plus);
                    query.plans.push(self.ends.len());
                }
                None => queries.push(Query { outline, figures, plans: vec![self.ends.len()] }),
            }
        }
        self.rules.sort_keys();
    }

    /// Takes in the rows of each member, and what the whole stratum took.
    pub fn finish(&mut self, sizes: Vec<(String, u64)>, time: Duration, traffic: Traffic) {
        (self.sizes, self.time, self.traffic) = (sizes, time, traffic);
    }

    /// The lines about the whole stratum.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(
            self.sizes.iter().map(|(name, rows)| format!("{name} has {} rows", grouped(*rows))),
        );
        match (self.local, &self.ends[..]) {
            (Some((parts, time)), _) => {
                lines.push(format!(
                    "{} local fixpoints took {}, for all the recursive rules together",
                    grouped(parts),
                    millis(time)
                ));
            }
            (None, [] | [0]) => {}
            (None, [rounds]) => lines.push(format!("{} rounds", grouped(*rounds))),
            (None, [changes @ .., rounds]) => {
                let starts =
                    (2..).zip(changes).map(|(plan, end)| format!("plan {plan} from round {}", end + 1));
                lines.push(format!("{} rounds, with {}", grouped(*rounds), starts.format(", ")));
            }
        }
        lines.extend(self.spilling());
        lines
    }

    /// What it took to keep within the device's memory, if anything.
    fn spilling(&self) -> impl Iterator<Item = String> {
        let (Traffic { up, down, time, far }, Spills { tiles, dropped, passes, batches, sorted, overflows }) =
            (self.traffic, self.spills);
        let moved = format!(
            "{} went to the host and {} came back, in {}",
            ByteSize(down),
            ByteSize(up),
            millis(time)
        );
        let reached = format!("{} of the host's memory was used in place, which is slow", ByteSize(far));
        let ways = [
            (tiles, "tiles scanned"),
            (dropped, "sets and indexes dropped"),
            (passes, "passes over shares"),
            (batches, "batches of the loop"),
            (sorted, "batches sorted"),
            (overflows, "overflows"),
        ];
        let ways = ways
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, way)| format!("{way}: {}", grouped(count)));
        (up + down > 0).then_some(moved).into_iter().chain(ways).chain((far > 0).then_some(reached))
    }
}

impl Display for Analysis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "stratum {}: {}", self.names, millis(self.time))?;
        self.summary().iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        let mut spent = self.local.map_or(Duration::ZERO, |(_, time)| time);
        for (place, queries) in self.rules.values() {
            let sum = queries.iter().filter_map(Query::share).fold(Figures::default(), Figures::plus);
            spent += sum.time;
            writeln!(f, "  {place}: {sum}")?;
            for Query { outline, figures, plans } in queries {
                outline.lines.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
                let only = (self.ends.len() > 1).then(|| format!(", in plan {}", plans.iter().format(", ")));
                if queries.len() > 1 {
                    writeln!(f, "      = {}{}", figures.unwrap_or_default(), only.unwrap_or_default())?;
                }
            }
        }
        writeln!(f, "  planning, indexes, sorts and the rest: {}", millis(self.time.saturating_sub(spent)))
    }
}

impl Query {
    /// What it adds to the figures of its rule: its time, and its rows if they go to a head.
    fn share(&self) -> Option<Figures> {
        let ends_rule = self.outline.fills.iter().any(|table| !table.temporary);
        self.figures.map(|all| if ends_rule { all } else { Figures { estimated: 0.0, rows: 0, ..all } })
    }
}

impl Figures {
    fn plus(self, other: Self) -> Self {
        Self {
            estimated: self.estimated + other.estimated,
            rows: self.rows + other.rows,
            predicted: self.predicted + other.predicted,
            time: self.time + other.time,
            tiling: self.tiling.into_iter().chain(other.tiling).max_by_key(|tiling| tiling.predicted),
        }
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "estimated {} rows, true {}", grouped(self.estimated.round() as u64), grouped(self.rows))?;
        if !self.time.is_zero() {
            write!(f, "; predicted {}, measured {}", millis(self.predicted), millis(self.time))?;
        }
        self.tiling.map_or(Ok(()), |Tiling { bytes, streams, blocks, .. }| {
            write!(f, "; tiles of {}, streams: {streams}, blocks: {blocks}", ByteSize(bytes))
        })
    }
}

fn millis(time: Duration) -> String {
    format!("{:.2} ms", 1e3 * time.as_secs_f64())
}

/// With commas between thousands.
fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

//! What the launches of a wave write, and how much room that needs.

use corsac_kernel_ir::{Pipeline, Step, VariableId};
use corsac_primitives::{Binding, Column, Crew};
use indexmap::IndexMap;

/// A forecast from the rows that have passed a filter so far is at most this many times those.
const MAX_GROWTH: u64 = 8;

/// What the launches may add to a log or a table.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demand {
    pub set: Option<VariableId>,
    pub overshoot: u64,
    /// A wrong guess costs only a suspension.
    pub likely: u64,
    /// What their pipelines will add before they end, where that is more than a guess.
    pub forecast: Option<u64>,
    /// The rows after which the launches are to suspend, whatever room there is.
    pub most: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Targets {
    pub logs: IndexMap<VariableId, Demand>,
    pub tables: IndexMap<VariableId, Demand>,
}

/// How many more rows a pipeline with no expansion will write to a log that has `written`, when it has `done` some rows of
/// its source and has some `left`. That is exact with no filter, and otherwise follows the rate so far.
pub(crate) fn forecast(pipeline: &Pipeline, written: u64, done: u64, left: u64) -> Option<u64> {
    let has = |test: fn(&Step) -> bool| pipeline.steps.iter().any(test);
    if has(|step| step.expands() || matches!(step, Step::Improve { .. })) {
        None
    } else if !has(|step| matches!(step, Step::Filter { .. })) {
        Some(left)
    } else {
        let likely = (u128::from(left) * u128::from(written + written / 16)).checked_div(done.into())?;
        Some(likely.min(left.min(MAX_GROWTH * written).into()) as u64)
    }
}

impl Targets {
    /// Takes in a launch that is `likely` to write so many rows, with a `forecast` for each log if there is one.
    pub fn add(
        &mut self,
        pipeline: &Pipeline,
        crew: Crew,
        likely: u64,
        forecast: impl Fn(VariableId) -> Option<u64>,
    ) {
        for (log, set) in pipeline.emits() {
            let demand = self.logs.entry(log).or_insert(Demand { forecast: Some(0), ..Demand::default() });
            *demand = Demand {
                set,
                overshoot: demand.overshoot + crew.overshoot,
                likely: demand.likely.max(likely),
                forecast: demand.forecast.zip(forecast(log)).map(|(a, b)| a + b).filter(|_| set.is_none()),
                most: None,
            };
        }
        pipeline
            .folds()
            .for_each(|groups| self.tables.entry(groups).or_default().overshoot += crew.overshoot);
    }

    /// Keeps the launches to a `tile` of a channel. Its chunks grow with the rows that have been `written`, as a log's would.
    pub fn bound(&mut self, channel: VariableId, written: u64, tile: u64) {
        if let Some(demand) = self.logs.get_mut(&channel) {
            let likely = demand.likely.max(written / 2).min(tile);
            *demand = Demand { likely, forecast: None, most: Some(tile), ..*demand };
        }
    }

    /// The data of a step that writes, or that reads the chunk of the source that is being scanned.
    pub fn binding<'b>(&self, pipeline: &Pipeline, source: &'b [Column], step: &Step) -> Option<Binding<'b>> {
        Some(match step {
            Step::Load { from, column, .. } if pipeline.source?.0 == *from => {
                Binding::Column(source.get(*column)?)
            }
            Step::Emit { log, .. } => Binding::Sink(self.logs.get_index_of(log)?),
            Step::Fold { groups, .. } => Binding::Table(self.tables.get_index_of(groups)?),
            Step::Improve { groups, log, .. } => {
                Binding::Improve(self.tables.get_index_of(groups)?, self.logs.get_index_of(log)?)
            }
            _ => return None,
        })
    }
}

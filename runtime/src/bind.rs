//! Finds the data that each step of a pipeline reads.

use corsac_kernel_ir::{Pipeline, Step, Translation, VariableKind};
use corsac_primitives::Binding;

use crate::interpreter::Interpreter;

impl Interpreter<'_, '_> {
    /// The data of each step. `own` answers first, and knows the source and all that is written.
    pub(crate) fn bind<'b>(
        &'b self,
        pipeline: &Pipeline,
        own: impl Fn(&Step) -> Option<Binding<'b>>,
    ) -> Vec<Binding<'b>> {
        let bind = |step| {
            own(step).or_else(|| self.binding(step)).unwrap_or_else(|| unreachable!("{step:?} has no data"))
        };
        pipeline.steps.iter().map(bind).collect()
    }

    fn binding(&self, step: &Step) -> Option<Binding<'_>> {
        let variables = &*self.variables;
        let log_of = |variable| variables.log(self.program.log_of(variable).0);
        match *step {
            Step::Load { from, column, .. } | Step::Fetch { from, column, .. } => {
                match &self.program[from].kind {
                    VariableKind::Index(index) if index.unique => variables.unique(from).column(column),
                    VariableKind::Index(_) => variables.index(from).column(column),
                    VariableKind::Groups(_) => variables.groups(from).column(column),
                    // The log of a range, and the matches of a merge, are each one chunk.
                    _ => log_of(from).chunks().first().map(|chunk| &chunk.columns[column]),
                }
                .map(Binding::Column)
            }
            Step::Translate { by: Translation::Decode(id) | Translation::Encode(id), .. } => {
                self.store.dictionaries.get(&id).map(Binding::Column)
            }
            Step::Find { index, .. } => Some(Binding::Unique(variables.unique(index))),
            Step::Slot { groups, .. } => Some(Binding::Slots(variables.groups(groups))),
            Step::Contains { set, .. } => Some(Binding::Set(variables.set(set), log_of(set))),
            Step::Exists { index: id, version, .. }
            | Step::Count { index: id, version, .. }
            | Step::Probe { index: id, version, .. } => {
                let index = variables.index(id);
                Some(Binding::Index(index.key(), index.runs(log_of(id).rows(version).end)))
            }
            Step::Emit { .. } | Step::Fold { .. } | Step::Improve { .. } => None,
            Step::Constant { .. }
            | Step::Binary { .. }
            | Step::Position { .. }
            | Step::Not { .. }
            | Step::Call { .. }
            | Step::Require { .. }
            | Step::Filter { .. }
            | Step::Tally
            | Step::Branch
            | Step::Rejoin
            | Step::Range { .. } => Some(Binding::None),
        }
    }
}

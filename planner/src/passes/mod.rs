//! The passes over a plan. Each keeps its meaning, so any of them can be left out.

mod choose_merge_joins;
mod drop_dead_queries;
mod place_cuts;
mod project_lookups;
mod push_projections;
mod push_selections;
mod share_prefixes;

use crate::Plan;

/// An optimisation of the program or of its plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Puts the definitions of helpers in the place of their atoms.
    Inlining,
    /// Derives only the rows of a recursive predicate that its readers can ask for.
    Demand,
    /// Counts and totals each side of a join before joining it.
    AggregatePushDown,
    /// Works out what does not depend on the data.
    ConstantFolding,
    /// Drops what can add no row to the results asked for.
    DeadRules,
    /// Tests each condition as early as its variables allow.
    SelectionPushDown,
    /// Runs once the operators that several queries start with, and the tests that every round would repeat.
    CommonSubexpressions,
    /// Drops each column as soon as nothing needs it.
    ProjectionPushDown,
    /// Merges inputs that are already in order, in place of indexing one.
    MergeJoins,
    /// Closes a cycle of joins from whichever side has the fewest matches, row by row.
    MultiwayJoins,
    /// Evaluates independent rules that read one relation together, so that they can share its scan and its indexes.
    SharedInputs,
}

pub(crate) type Rewrite = fn(Plan) -> Plan;

pub(crate) const ORDER: [(Pass, Rewrite); 7] = [
    (Pass::DeadRules, drop_dead_queries::drop_dead_queries),
    (Pass::SelectionPushDown, push_selections::push_selections),
    (Pass::CommonSubexpressions, share_prefixes::share_prefixes),
    (Pass::ProjectionPushDown, push_projections::push_projections),
    (Pass::ProjectionPushDown, place_cuts::place_cuts),
    (Pass::MergeJoins, choose_merge_joins::choose_merge_joins),
    (Pass::ProjectionPushDown, project_lookups::project_lookups),
];

//! Turns program text into a typed, stratified [`Program`].
//!
//! This crate is internal to `corsac` and promises no stable API. It knows nothing of plans or devices, and it
//! reads no files.
//!
//! ```
//! use corsac_frontend::{Source, compile};
//!
//! let text = "edge(1, 2). path(x, y) <- edge(x, y) ; path(x, z), edge(z, y).";
//! let program = compile(&[Source { name: "tc.logic".into(), text: text.into() }])?;
//! assert!(program.strata[0].recursive);
//! # Ok::<(), corsac_frontend::Diagnostics>(())
//! ```

// The core program.
mod binding;
mod inspect;
mod print;
mod program;

// The stages that build it.
mod catalog;
mod facts;
mod lower;
mod safety;
mod scope;
mod strata;
mod syntax;
mod types;

// What the stages share.
mod diagnostics;
mod limits;
mod source;

pub use diagnostics::Diagnostics;
pub use program::*;
pub use source::Source;

use crate::catalog::Catalog;
use crate::diagnostics::Report;
use crate::scope::ScopedRule;
use crate::source::SourceMap;

/// Compiles `sources` as one program.
///
/// # Errors
///
/// Every stage runs even if an earlier one found mistakes, so all of them are reported at once.
pub fn compile(sources: &[Source]) -> Result<Program, Diagnostics> {
    let sources = SourceMap::new(sources);
    let mut report = Report::new(&sources);

    let clauses = syntax::parse(&sources, &mut report);
    let catalog = Catalog::collect(&clauses, &mut report);
    let rules: Vec<_> = clauses.rules.iter().map(ScopedRule::resolve).collect();
    let types = types::infer(&catalog, &clauses.facts, &rules, &mut report);

    let mut program = Program {
        predicates: lower::predicates(&catalog, &types.columns, &sources),
        strata: strata::stratify(&clauses.rules, &catalog, &mut report),
        ..Program::default()
    };
    facts::store(&clauses.facts, &catalog, &mut program, &mut report);
    for (scoped, types) in rules.iter().zip(&types.variables) {
        let mut rule = lower::rule(scoped, types, &catalog, &mut report);
        safety::check(&rule, scoped, &mut report);
        lower::drop_type_atoms(&mut rule);
        program.rules.push(rule);
    }

    report.finish()?;
    Ok(program)
}

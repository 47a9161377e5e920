//! Reads a module.

use super::ast::{Alias, Block};
use super::tree::{Node, Rule};
use crate::diagnostics::{Fault, Feature, Limit, Mistake};
use crate::limits::MAX_SECTIONS;
use crate::source::Span;

/// Whether the clause `text` is a module, rather than a clause about a predicate called `block`.
pub fn is_block(text: &str) -> bool {
    let rest = text.strip_prefix("block").and_then(|rest| rest.trim_start().strip_prefix('('));
    rest.is_some_and(|rest| rest.trim_start().starts_with('`'))
}

/// The block, and the stretches of text that hold its clauses. An inactive block never runs, so it gives none.
pub fn read(text: &str, span: Span) -> Result<Option<(Block<'_>, Vec<Span>)>, Fault> {
    let mut parts = Node::parse(Rule::block, text, span)?.children();
    let name = parts.next().expect("a block has a name").name()?;
    let mut block = Block { name, span, aliases: Vec::new(), exported: Vec::new(), sealed: Vec::new() };
    let mut stretches = Vec::new();
    for (at, section) in parts.filter(|part| part.rule() == Rule::section).enumerate() {
        if at == MAX_SECTIONS {
            return Err(Mistake::TooLarge(Limit::Sections).at(name.span));
        }
        let mut parts = section.children();
        let kind = parts.next().expect("a section has a name");
        let (logic, names): (Vec<_>, Vec<_>) = parts
            .filter(|part| part.rule() != Rule::close_round)
            .partition(|part| part.rule() == Rule::logic);
        let logic = logic.first().map(|braces| braces.span().part(1, braces.text().len() - 1));
        stretches.extend(logic);
        match (kind.text(), logic, &names[..]) {
            ("clauses", Some(_), _) => {}
            ("export", Some(text), _) => block.exported.push(text),
            ("sealed", Some(text), _) => block.sealed.push(text),
            ("alias_all", _, [full]) => block.aliases.push(Alias { full: full.name()?, short: None }),
            ("alias", _, [full, .., short] | [full @ short]) => {
                let short = short.name()?.text;
                let short = if names.len() == 1 { short.rsplit(':').next() } else { Some(short) };
                block.aliases.push(Alias { full: full.name()?, short });
            }
            ("active", None, []) => {}
            ("inactive", None, []) => return Ok(None),
            ("after_fixpoint", ..) => {
                return Err(Mistake::Unsupported(Feature::AfterFixpoint).at(kind.span()));
            }
            _ => return Err(Mistake::BadSection.at(kind.span())),
        }
    }
    Ok(Some((block, stretches)))
}

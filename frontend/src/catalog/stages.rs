//! Checks where `+`, `-`, `^` and `@prev` stand, and gives each predicate that a transaction marks a twin for each mark.
//!
//! Types and entities go by the predicate that an atom names. Only the lowered atom is of the twin.

use super::{Catalog, Definition, Derivation, Entry};
use crate::PredicateId;
use crate::addition::{Added, Purpose, Seam, Stage};
use crate::diagnostics::{Mistake, Report};
use crate::syntax::Role;
use crate::syntax::ast::{Atom, Clauses, Name, WILDCARD};
use crate::types::Evidence;

impl<'a> Catalog<'a> {
    /// The predicate that a lowered atom reads or derives.
    pub fn staged(&self, atom: &Atom<'a>) -> PredicateId {
        let id = self.id(atom);
        let stage = atom.stage.filter(|_| self.first_added.is_some_and(|first| atom.span.source >= first));
        stage.and_then(|stage| self.stages.get(&(id, stage)).copied()).unwrap_or(id)
    }

    /// Adds the twins, with their `columns`, once the types are known.
    pub fn add_stages(
        &mut self,
        clauses: &Clauses<'a>,
        added: Option<Added>,
        columns: &mut Vec<Vec<Evidence>>,
        report: &mut Report,
    ) -> Seam {
        self.first_added = added.map(|added| added.first_source);
        let first = self.first_added.unwrap_or(usize::MAX);
        let (old, named) =
            (self.entries.partition_point(|it| it.first_mention.source < first), self.entries.len());
        let mut answer = None;
        clauses.for_each_atom(|atom, role| {
            let (id, Name { text, span }) = (self.id(atom), atom.predicate);
            let purpose = added.filter(|_| span.source >= first).map(|added| added.purpose);
            if purpose.is_some() && text == WILDCARD && role == Role::Head {
                answer.get_or_insert(id);
            }
            let (entry, is_old) = (&self[id], id.0 < old);
            let mistake = match (purpose, atom.stage) {
                (None, None | Some(Stage::Insert)) => return,
                (None | Some(Purpose::Query), Some(_)) => Mistake::OutsideTransaction,
                (Some(purpose), None) if is_old && role == Role::Head => {
                    Mistake::AddsToProgram(text.into(), purpose)
                }
                (Some(Purpose::Transaction), None) if role == Role::Head && !text.starts_with('_') => {
                    Mistake::Unmarked(text.into())
                }
                (Some(_), None) => return,
                (_, Some(Stage::Previous)) if role == Role::Head => Mistake::BadHead("an atom with `@prev`"),
                (_, Some(Stage::Upsert)) if entry.keys.is_none() && is_old => {
                    Mistake::NotAFunction(text.into())
                }
                (_, Some(_)) if !is_old || entry.derivation == Derivation::Expanded => {
                    Mistake::NotStored(text.into())
                }
                (_, Some(stage)) => {
                    if !self.stages.contains_key(&(id, stage)) {
                        let twin = twin(entry, stage, atom);
                        self.stages.insert((id, stage), PredicateId(self.entries.len()));
                        self.entries.push(twin);
                        columns.push(columns[id.0].clone());
                    }
                    return;
                }
            };
            report.add(mistake.at(span));
        });
        for file in self.files.iter().filter(|file| file.predicate.0 >= old) {
            report.add(Mistake::FileInAddition.at(self[file.predicate].span()));
        }
        Seam { old, named, answer, stages: self.stages.clone() }
    }
}

fn twin(of: &Entry, stage: Stage, atom: &Atom) -> Entry {
    let reads_alike = stage == Stage::Previous;
    Entry {
        name: stage.spell(&of.name),
        first_mention: atom.predicate.span,
        definition: Some(Definition { arity: of.arity(), declared: false, span: atom.span }),
        columns: if reads_alike { of.columns.clone() } else { Vec::new() },
        keys: of.keys.filter(|_| stage != Stage::Retract),
        entity: None,
        creates: None,
        default: of.default.clone().filter(|_| reads_alike),
        derivation: Derivation::Stored,
    }
}

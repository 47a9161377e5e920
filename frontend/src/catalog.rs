//! Finds the program's predicates, and checks that each is defined and keeps one arity.

use indexmap::IndexMap;

use crate::diagnostics::{Mistake, Report};
use crate::source::Span;
use crate::syntax::ast::{Atom, Clauses, Declaration, Name};
use crate::{Column, PredicateId};

/// Undefined names that get a suggestion. Each costs a look at every predicate.
const MAX_SUGGESTIONS: usize = 20;

/// Every predicate that is mentioned, in order of first mention.
pub struct Catalog<'a> {
    entries: IndexMap<&'a str, Entry<'a>>,
}

pub struct Entry<'a> {
    pub first_mention: Span,
    pub declaration: Option<&'a Declaration<'a>>,
    /// The declaration, or else the first head. A predicate that is only read has none.
    definition: Option<Definition>,
}

#[derive(Clone, Copy)]
struct Definition {
    arity: usize,
    span: Span,
}

impl Entry<'_> {
    pub fn arity(&self) -> usize {
        self.definition.map_or(0, |definition| definition.arity)
    }
}

impl<'a> Catalog<'a> {
    pub fn collect(clauses: &'a Clauses<'a>, report: &mut Report) -> Self {
        let mut catalog = Catalog { entries: IndexMap::new() };
        let heads = || clauses.facts.iter().chain(clauses.rules.iter().flat_map(|rule| &rule.heads));
        let mut reads = Vec::new();
        clauses.rules.iter().for_each(|rule| rule.for_each_atom(|atom, _| reads.push(atom)));

        clauses.declarations.iter().for_each(|declaration| catalog.declare(declaration, report));
        heads().for_each(|head| catalog.define(head));
        for atom in &reads {
            catalog.mention(atom.predicate);
        }
        catalog.entries.sort_by_key(|_, entry| entry.first_mention);

        heads().chain(reads.iter().copied()).for_each(|atom| catalog.check_arity(atom, report));
        catalog.check_defined(clauses, &reads, report);
        catalog
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'a str, &Entry<'a>)> {
        self.entries.iter().map(|(&name, entry)| (name, entry))
    }

    pub fn id(&self, atom: &Atom) -> PredicateId {
        PredicateId(self.entries.get_index_of(atom.predicate.text).expect("every mention has an entry"))
    }

    pub fn name(&self, id: PredicateId) -> &'a str {
        self.entries.get_index(id.0).expect("ids come from this catalog").0
    }

    /// The atom's predicate, unless it is undefined or has another arity. Then an error has been reported, and
    /// matching arguments with columns would only add more.
    pub fn fit(&self, atom: &Atom) -> Option<PredicateId> {
        let id = self.id(atom);
        (self.entries[id.0].definition?.arity == atom.arguments.len()).then_some(id)
    }

    fn mention(&mut self, name: Name<'a>) -> &mut Entry<'a> {
        let new = Entry { first_mention: name.span, declaration: None, definition: None };
        let entry = self.entries.entry(name.text).or_insert(new);
        entry.first_mention = entry.first_mention.min(name.span);
        entry
    }

    /// Declarations may repeat if they agree, as they will where several files use one predicate.
    fn declare(&mut self, declaration: &'a Declaration<'a>, report: &mut Report) {
        let Declaration { predicate, columns } = declaration;
        let entry = self.mention(*predicate);
        let first = *entry.declaration.get_or_insert(declaration);
        entry.definition.get_or_insert(Definition { arity: columns.len(), span: predicate.span });
        let domain = |column: &Column| (column.ty, column.range.clone());
        if !first.columns.iter().map(domain).eq(columns.iter().map(domain)) {
            let first = report.place(first.predicate.span);
            report.add(Mistake::Redeclared { predicate: predicate.text.into(), first }.at(predicate.span));
        }
    }

    fn define(&mut self, head: &Atom<'a>) {
        let entry = self.mention(head.predicate);
        if entry.declaration.is_none() && entry.definition.is_none_or(|first| head.span < first.span) {
            entry.definition = Some(Definition { arity: head.arguments.len(), span: head.span });
        }
    }

    fn check_arity(&self, atom: &Atom, report: &mut Report) {
        let found = atom.arguments.len();
        if let Some(Definition { arity, span }) = self.entries[atom.predicate.text].definition
            && arity != found
        {
            let (predicate, origin) = (atom.predicate.text.into(), report.place(span));
            report.add(Mistake::Arity { predicate, expected: arity, found, origin }.at(atom.span));
        }
    }

    fn check_defined(&self, clauses: &Clauses, reads: &[&Atom], report: &mut Report) {
        // The first use of each name comes last, and so stays.
        let arities: IndexMap<_, _> =
            reads.iter().rev().map(|atom| (atom.predicate.text, atom.arguments.len())).collect();
        let undefined = self
            .iter()
            .filter(|(name, entry)| entry.definition.is_none() && !clauses.refused_words.contains(name));
        for (index, (name, entry)) in undefined.enumerate() {
            let similar = if index < MAX_SUGGESTIONS { self.similar(name).map(String::from) } else { None };
            let arity = arities.get(name).copied().unwrap_or(0);
            report.add(Mistake::Undefined { predicate: name.into(), arity, similar }.at(entry.first_mention));
        }
    }

    /// The defined predicate that `name` is most likely a misspelling of.
    fn similar(&self, name: &str) -> Option<&'a str> {
        let name = name.to_lowercase();
        let tolerance = name.chars().count() / 3;
        self.iter()
            .filter(|(_, entry)| entry.definition.is_some())
            .map(|(other, _)| (strsim::osa_distance(&name, &other.to_lowercase()), other))
            .filter(|&(distance, _)| distance <= tolerance)
            .min()
            .map(|(_, other)| other)
    }
}

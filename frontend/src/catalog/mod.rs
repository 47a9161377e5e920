//! Finds the program's predicates, and all that declarations and pragmas say of them.

mod declarations;
mod entities;
mod files;
mod names;
mod pragmas;
mod stages;
mod uses;

use std::collections::HashMap;
use std::ops::{Index, IndexMut, RangeInclusive};

use indexmap::IndexMap;
use itertools::Itertools;

pub use self::names::folders;
use self::names::{Key, Names, Unit};
use crate::diagnostics::{Mistake, Report};
use crate::source::{SourceMap, Span};
use crate::syntax::Role;
use crate::syntax::ast::{Atom, Clauses, Constant, Name};
use crate::types::Sort;
use crate::{FilePredicate, PredicateId, Stage};

/// Every predicate that is mentioned, in order of first mention.
pub struct Catalog<'a> {
    entries: Vec<Entry>,
    names: Names<'a>,
    /// What each name means in each unit that uses it.
    meanings: HashMap<(Unit, &'a str), Key<'a>>,
    ids: HashMap<Key<'a>, PredicateId>,
    /// The first source that is a query or a transaction, and the twins that those name.
    first_added: Option<usize>,
    stages: IndexMap<(PredicateId, Stage), PredicateId>,
    pub files: Vec<FilePredicate>,
}

pub struct Entry {
    /// Unique in the program.
    pub name: String,
    pub first_mention: Span,
    /// From the declaration, or else the first head. A predicate that is only read has none.
    pub definition: Option<Definition>,
    /// Empty unless it is declared.
    pub columns: Vec<DeclaredColumn>,
    pub keys: Option<usize>,
    /// Set if it is an entity type.
    pub entity: Option<Entity>,
    /// For a constructor or a reference mode, the column that holds the entity which the others make.
    pub creates: Option<usize>,
    pub default: Option<(Constant, Span)>,
    pub derivation: Derivation,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub arity: usize,
    pub declared: bool,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct DeclaredColumn {
    pub name: Option<String>,
    /// Left to inference if a plain unary predicate stands in for a type.
    pub sort: Option<Sort>,
    pub range: Option<RangeInclusive<i64>>,
    /// The unary predicate that stands for its type, be it an entity type or not.
    pub domain: Option<PredicateId>,
}

#[derive(Clone, Copy, Default)]
pub struct Entity {
    pub supertype: Option<PredicateId>,
    /// Only a type with no supertype has one.
    pub refmode: Option<PredicateId>,
}

/// What `lang:derivationType` allows.
#[derive(Clone, Copy, PartialEq)]
pub enum Derivation {
    Stored,
    /// Only rules with `+` add to it.
    Extensional,
    /// Its rules may leave variables for its uses to bind.
    Expanded,
}

impl Entry {
    pub fn arity(&self) -> usize {
        self.definition.map_or(0, |definition| definition.arity)
    }

    pub fn is_declared(&self) -> bool {
        self.definition.is_some_and(|definition| definition.declared)
    }

    /// The declaration, or else the first mention.
    pub fn span(&self) -> Span {
        self.definition
            .filter(|definition| definition.declared)
            .map_or(self.first_mention, |declared| declared.span)
    }
}

impl<'a> Catalog<'a> {
    /// Takes the implications out of `clauses`, and puts those that are constraints among its rules.
    pub fn collect(clauses: &mut Clauses<'a>, sources: &SourceMap, report: &mut Report) -> Self {
        let mut catalog = Self::mentions(Names::new(clauses, sources), clauses, report);
        let settings = pragmas::read(clauses, &catalog, report);
        entities::find(&clauses.implications, &settings, &mut catalog, report);
        let constraints =
            declarations::apply(std::mem::take(&mut clauses.implications), &mut catalog, report);
        clauses.rules.extend(constraints);
        clauses.rules.sort_by_key(|rule| rule.span);
        uses::check(clauses, &mut catalog, report);
        pragmas::apply(&settings, clauses, &mut catalog, report);
        catalog
    }

    /// Gives each predicate that an atom names an entry, as yet empty.
    fn mentions(names: Names<'a>, clauses: &Clauses<'a>, report: &mut Report) -> Self {
        let mut meanings = HashMap::new();
        let mut first_mentions = IndexMap::<Key, Span>::new();
        clauses.for_each_atom(|&Atom { predicate, .. }, role| {
            let unit = names.unit(predicate.span);
            let key = *meanings.entry((unit, predicate.text)).or_insert_with(|| {
                let (key, mistake) = names.resolve(predicate);
                mistake.into_iter().for_each(|mistake| report.add(mistake.at(predicate.span)));
                key
            });
            if role == Role::Head && names.is_sealed(key, unit) {
                report.add(Mistake::Sealed(names.full_name(key)).at(predicate.span));
            }
            let first = first_mentions.entry(key).or_insert(predicate.span);
            *first = predicate.span.min(*first);
        });
        first_mentions.sort_by_key(|_, &span| span);

        // A local name needs its owner's only to tell it from a namesake.
        let namesakes = first_mentions.keys().counts_by(|key| key.name);
        let mut taken = HashMap::new();
        let entries = first_mentions.iter().map(|(&key, &first_mention)| {
            let is_short = key.name.starts_with('_') && namesakes[key.name] == 1;
            let name = if is_short { key.name.to_owned() } else { names.full_name(key) };
            let name = match taken.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}${count}"),
            };
            Entry {
                name,
                first_mention,
                definition: None,
                columns: Vec::new(),
                keys: None,
                entity: None,
                creates: None,
                default: None,
                derivation: Derivation::Stored,
            }
        });
        let ids = first_mentions.keys().copied().zip((0..).map(PredicateId)).collect();
        let (first_added, stages, files) = Default::default();
        Catalog { entries: entries.collect(), names, meanings, ids, first_added, stages, files }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (PredicateId, &Entry)> {
        self.entries.iter().enumerate().map(|(index, entry)| (PredicateId(index), entry))
    }

    pub fn id(&self, atom: &Atom<'a>) -> PredicateId {
        self.ids[&self.meanings[&(self.names.unit(atom.predicate.span), atom.predicate.text)]]
    }

    /// The atom's predicate, unless it is undefined or has another arity. Then an error has been reported, and
    /// matching arguments with columns would only add more.
    pub fn fit(&self, atom: &Atom<'a>) -> Option<PredicateId> {
        let id = self.id(atom);
        (self[id].definition?.arity == atom.arguments.len()).then_some(id)
    }

    /// The predicate that a pragma names, if any atom names it too.
    fn find(&self, name: Name<'a>) -> Option<PredicateId> {
        self.ids.get(&self.names.resolve(name).0).copied()
    }
}

impl Index<PredicateId> for Catalog<'_> {
    type Output = Entry;

    fn index(&self, id: PredicateId) -> &Entry {
        &self.entries[id.0]
    }
}

impl IndexMut<PredicateId> for Catalog<'_> {
    fn index_mut(&mut self, id: PredicateId) -> &mut Entry {
        &mut self.entries[id.0]
    }
}

//! Decides which predicate a name means where it is written.
//!
//! A name that starts with `_` belongs to its file or block. A block also owns whatever else it defines, and other
//! text reaches its exports by a path that ends in the block's name. The rest is one space of global names.
//!
//! A block's full path starts at the root of its project, which nothing here knows. So a reference is matched
//! from its end against the folders of the block's file, and the longest match wins.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use itertools::Itertools;

use crate::diagnostics::Mistake;
use crate::source::{SourceMap, Span};
use crate::syntax::Role;
use crate::syntax::ast::{Block, Clauses, Name};

/// Text that has names of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    File(usize),
    Block(usize),
}

/// What tells one predicate from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    pub owner: Option<Unit>,
    pub name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Private,
    Exported,
    Sealed,
}

pub struct Names<'a> {
    /// In source order.
    modules: Vec<Module<'a>>,
    /// The modules with each last name.
    by_name: HashMap<&'a str, Vec<usize>>,
    /// What is defined outside blocks, if there are any blocks.
    globals: HashSet<&'a str>,
    /// The name of each file, without folders or extension.
    stems: Vec<String>,
    /// How many leading folders all files have in common.
    root: usize,
}

struct Module<'a> {
    block: Block<'a>,
    folders: Vec<String>,
    members: HashMap<&'a str, Access>,
}

impl<'a> Names<'a> {
    pub fn new(clauses: &mut Clauses<'a>, sources: &SourceMap) -> Self {
        let paths = || sources.files().iter().map(|file| Path::new(&*file.name));
        let folders: Vec<_> = paths().map(folders).collect();
        // Text that is in no file has a name such as `<query>`, and changes no block's path.
        let in_files = || folders.iter().zip(sources.files()).filter(|(_, file)| !file.name.starts_with('<'));
        let in_all = |at: &usize| {
            in_files()
                .map(|(each, _)| each)
                .map(|each| each.get(*at))
                .all_equal_value()
                .is_ok_and(|each| each.is_some())
        };
        let mut names = Names {
            modules: Vec::new(),
            by_name: HashMap::new(),
            globals: HashSet::new(),
            stems: paths()
                .map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into())
                .collect(),
            root: (0..).take_while(in_all).count(),
        };
        for block in std::mem::take(&mut clauses.blocks) {
            let last = block.name.text.rsplit(':').next().unwrap_or_default();
            names.by_name.entry(last).or_default().push(names.modules.len());
            names.modules.push(Module {
                folders: folders[block.span.source].clone(),
                block,
                members: HashMap::new(),
            });
        }
        if !names.modules.is_empty() {
            clauses.for_each_atom(|atom, role| names.define(atom.predicate, role));
        }
        names
    }

    fn define(&mut self, name: Name<'a>, role: Role) {
        match (self.unit(name.span), role) {
            (_, Role::Read) => {}
            (Unit::File(_), _) => drop(self.globals.insert(name.text)),
            (Unit::Block(index), _) => {
                let Module { block, members, .. } = &mut self.modules[index];
                let within = |sections: &[Span]| {
                    role == Role::Subject && sections.iter().any(|text| text.contains(name.span))
                };
                let access = match (within(&block.sealed), within(&block.exported)) {
                    (true, _) => Access::Sealed,
                    (_, true) => Access::Exported,
                    _ => Access::Private,
                };
                let known = members.entry(name.text).or_insert(access);
                *known = access.max(*known);
            }
        }
    }

    pub fn unit(&self, span: Span) -> Unit {
        let before = self.modules.partition_point(|module| module.block.span <= span).checked_sub(1);
        before
            .filter(|&index| self.modules[index].block.span.contains(span))
            .map_or(Unit::File(span.source), Unit::Block)
    }

    /// The predicate, and any reason why the name may not be used for it here.
    pub fn resolve(&self, name: Name<'a>) -> (Key<'a>, Option<Mistake>) {
        let unit = self.unit(name.span);
        let own = Key { owner: Some(unit), name: name.text };
        let module = match unit {
            Unit::Block(index) => Some(&self.modules[index]),
            Unit::File(_) => None,
        };
        if name.text.starts_with('_') || self.access(own) > Some(Access::Private) {
            return (own, None);
        }
        for alias in module.iter().flat_map(|module| &module.block.aliases) {
            let full = match alias.short.map(|short| name.text.strip_prefix(short)) {
                None => format!("{}:{}", alias.full.text, name.text),
                Some(Some(rest)) if rest.is_empty() || rest.starts_with(':') => {
                    format!("{}{rest}", alias.full.text)
                }
                Some(_) => continue,
            };
            match (self.qualified(&full, unit), self.globals.get(full.as_str())) {
                // What `alias_all` cannot see does not hide a block's own predicate.
                (Some((_, Some(Mistake::NotExported(_)))), _) if self.access(own).is_some() => {}
                (Some(found), _) => return found,
                (None, Some(&name)) => return (Key { owner: None, name }, None),
                (None, None) => {}
            }
        }
        let unqualified = if self.access(own).is_some() { own } else { Key { owner: None, ..own } };
        self.qualified(name.text, unit).unwrap_or((unqualified, None))
    }

    /// Whether text in `unit` is forbidden to add to the predicate.
    pub fn is_sealed(&self, key: Key, unit: Unit) -> bool {
        key.owner != Some(unit) && self.access(key) == Some(Access::Sealed)
    }

    /// The name with that of its owner before it.
    pub fn full_name(&self, key: Key) -> String {
        match key.owner {
            None => key.name.into(),
            Some(Unit::File(index)) => format!("{}:{}", self.stems[index], key.name),
            Some(Unit::Block(index)) => {
                self.modules[index].path().skip(self.root).chain([key.name]).join(":")
            }
        }
    }

    fn access(&self, key: Key) -> Option<Access> {
        let Some(Unit::Block(index)) = key.owner else { return None };
        self.modules[index].members.get(key.name).copied()
    }

    /// Reads `text` as the path of a block and then one of its members. Of equal matches, a sibling wins.
    fn qualified(&self, text: &str, from: Unit) -> Option<(Key<'a>, Option<Mistake>)> {
        let mut matches = Vec::new();
        for (at, _) in text.match_indices(':') {
            let (path, member) = (text[..at].rsplit(':').collect_vec(), &text[at + 1..]);
            for &index in self.by_name.get(path[0]).into_iter().flatten() {
                let module = &self.modules[index];
                let Some((&name, _)) = module.members.get_key_value(member) else { continue };
                let length =
                    module.path().rev().zip(&path).take_while(|(own, written)| own == *written).count();
                if length == path.len() || !self.globals.contains(text) {
                    let sibling =
                        matches!(from, Unit::Block(from) if self.modules[from].folders == module.folders);
                    matches.push(((length, sibling), Key { owner: Some(Unit::Block(index)), name }));
                }
            }
        }
        let best = matches.into_iter().max_set_by_key(|&(closeness, _)| closeness);
        let &(_, key) = best.first()?;
        let mistake = match best.get(1) {
            Some(&(_, other)) => Some(Mistake::Ambiguous([key, other].map(|key| self.full_name(key)))),
            None if key.owner != Some(from) && self.access(key) == Some(Access::Private) => {
                Some(Mistake::NotExported(self.full_name(key)))
            }
            None => None,
        };
        Some((key, mistake))
    }
}

impl Module<'_> {
    fn path(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.folders.iter().map(String::as_str).chain(self.block.name.text.split(':'))
    }
}

/// The names of the folders on the way to `file`.
pub fn folders(file: &Path) -> Vec<String> {
    let named = |part| match part {
        Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
        _ => None,
    };
    file.parent().into_iter().flat_map(Path::components).filter_map(named).collect()
}

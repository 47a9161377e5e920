//! Decides which uses of a name in a rule are the same variable.
//!
//! The body is a scope, which includes the heads, and so is each negation and each branch of a disjunction. A name
//! belongs to the outermost scope that uses it directly or in two of its members:
//!
//! ```text
//! p(x) <- a(x), !b(x, z).                       z belongs to the negation
//! p(x) <- a(x), !b(x, z) ; c(x), !d(x, z).      two variables: the body has only one member, the disjunction
//! p(x) <- a(x), !b(x, z), !d(x, z).             z belongs to the body, where nothing binds it
//! ```
//!
//! Where the body's bindings are counted or shown, it also owns a name that every branch of a disjunction uses.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::VariableId;
use crate::source::Span;
use crate::syntax::ast::{Formula, Mode, Name, Rule, WILDCARD};

/// A rule with its variables told apart.
pub struct ScopedRule<'a> {
    pub syntax: &'a Rule<'a>,
    /// Indexed by [`VariableId`], in order of first use.
    pub variables: Vec<ScopedVariable<'a>>,
    /// The variable of each use.
    uses: HashMap<Span, VariableId>,
}

pub struct ScopedVariable<'a> {
    pub first_use: Name<'a>,
    pub use_count: usize,
    /// The number of scopes around its own.
    pub depth: usize,
}

impl<'a> ScopedRule<'a> {
    pub fn resolve(syntax: &'a Rule<'a>) -> Self {
        let mut resolver = Resolver {
            rule: ScopedRule { syntax, variables: Vec::new(), uses: HashMap::new() },
            visible: IndexMap::new(),
        };
        let mut in_heads = Vec::new();
        syntax.for_each_outer_variable(&mut |name| in_heads.push(name));
        if !matches!(syntax.mode, Mode::Plain) {
            let everywhere = used_everywhere(&syntax.body);
            resolver.visible.extend(everywhere.into_iter().map(|name| (name, Owned { depth: 0, id: None })));
        }
        resolver.scope(&in_heads, &syntax.body, 0);
        resolver.rule
    }

    /// The variable that is used at `span`.
    pub fn variable(&self, span: Span) -> VariableId {
        self.uses[&span]
    }
}

/// Gives the head of a query the variables that its body binds, but for those that start with `_`.
pub fn ask_for_variables(rule: &mut Rule) {
    let (bound, mut uses) = (used_everywhere(&rule.body), Vec::new());
    for member in &rule.body {
        member.for_each_variable(&mut |name| uses.push(name));
    }
    uses.retain(|name| bound.contains(name.text) && !name.text.starts_with(WILDCARD));
    uses.sort_by_key(|name| name.span);
    let firsts = Vec::from_iter(uses.into_iter().unique_by(|name| name.text).map(Into::into));
    rule.heads.iter_mut().for_each(|head| head.arguments.clone_from(&firsts));
}

struct Resolver<'a> {
    rule: ScopedRule<'a>,
    /// The names that the open scopes own, outermost first.
    visible: IndexMap<&'a str, Owned>,
}

#[derive(Clone, Copy)]
struct Owned {
    depth: usize,
    /// Given at the first use.
    id: Option<VariableId>,
}

impl<'a> Resolver<'a> {
    fn scope(&mut self, in_heads: &[Name<'a>], members: &[Formula<'a>], depth: usize) {
        let outer = self.visible.len();
        for name in in_heads.iter().map(|name| name.text).chain(claimed_names(members)) {
            self.visible.entry(name).or_insert(Owned { depth, id: None });
        }
        in_heads.iter().for_each(|&name| self.record(name, depth));
        for member in members {
            match member {
                Formula::Not(body) => self.scope(&[], body, depth + 1),
                Formula::Or(branches) => {
                    branches.iter().for_each(|branch| self.scope(&[], branch, depth + 1))
                }
                leaf => leaf.for_each_variable(&mut |name| self.record(name, depth)),
            }
        }
        self.visible.truncate(outer);
    }

    fn record(&mut self, name: Name<'a>, depth: usize) {
        let ScopedRule { variables, uses, .. } = &mut self.rule;
        // The middle of a chain `a < b < c` is one use, although it is in two comparisons.
        uses.entry(name.span).or_insert_with(|| {
            let fresh = &mut Owned { depth, id: None };
            let owned = if name.text == WILDCARD { fresh } else { &mut self.visible[name.text] };
            let id = *owned.id.get_or_insert_with(|| {
                variables.push(ScopedVariable { first_use: name, use_count: 0, depth: owned.depth });
                VariableId(variables.len() - 1)
            });
            variables[id.0].use_count += 1;
            id
        });
    }
}

/// The names that a conjunction uses outside negations, whichever branches are taken.
fn used_everywhere<'a>(members: &[Formula<'a>]) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for member in members {
        match member {
            Formula::Not(_) => {}
            Formula::Or(branches) => {
                let branches = branches.iter().map(|branch| used_everywhere(branch));
                names.extend(branches.reduce(|all, branch| &all & &branch).unwrap_or_default());
            }
            leaf => leaf.for_each_variable(&mut |name| names.extend([name.text])),
        }
    }
    names
}

/// The names that a conjunction uses directly or in two of its members.
fn claimed_names<'a>(members: &[Formula<'a>]) -> Vec<&'a str> {
    let mut first_member = HashMap::new();
    let mut claimed = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let direct = !matches!(member, Formula::Not(_) | Formula::Or(_));
        member.for_each_variable(&mut |name| {
            if direct || *first_member.entry(name.text).or_insert(index) != index {
                claimed.push(name.text);
            }
        });
    }
    claimed
}

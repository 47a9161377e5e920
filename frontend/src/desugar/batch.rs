//! Data about entities is written as rules, one for each row. Rules that differ only in their constants become
//! one rule over a hidden table of those constants, so that a row costs no more than a fact.
//!
//! ```text
//! +port(p), +code(p:"OSL").   +port(p), +code(p:"KEL").   ...
//! =>  port$data("OSL").   port$data("KEL").   ...   port(p), code[p] = c <- port$data(c), p = construct:1[c].
//! ```

use indexmap::{IndexMap, IndexSet};

use crate::draft::{Assembly, Draft, for_each_term, terms};
use crate::syntax::ast::WILDCARD;
use crate::types::Sort;
use crate::{Atom, Literal, Term, Value, VariableId};

/// Fewer rules are left as they are written, which explains better and points to each one's place.
const FEWEST: usize = 8;

#[derive(Default)]
pub struct Batches {
    by_pattern: IndexMap<Pattern, Vec<Member>>,
}

/// A rule with a variable for each distinct constant.
#[derive(PartialEq, Eq, Hash)]
struct Pattern {
    heads: Vec<Atom>,
    body: Vec<Literal>,
    sorts: Vec<Sort>,
}

struct Member {
    rule: Draft,
    constants: Vec<Value>,
}

impl Batches {
    pub fn push(&mut self, rule: Draft) {
        let (mut heads, mut body) = (rule.heads.clone(), rule.body.clone());
        let mut constants = IndexSet::new();
        let generalise = &mut |term: &mut Term| {
            if let Term::Constant(value) = term {
                *term = VariableId(rule.variables.len() + constants.insert_full(value.clone()).0).into();
            }
        };
        heads.iter_mut().flat_map(|head| &mut head.terms).for_each(&mut *generalise);
        for_each_term(&mut body, generalise);
        let sorts = rule.variables.iter().map(|variable| variable.sort);
        let sorts = sorts.chain(constants.iter().map(|value| value.ty().into())).collect();
        let member = Member { rule, constants: constants.into_iter().collect() };
        self.by_pattern.entry(Pattern { heads, body, sorts }).or_default().push(member);
    }

    pub fn add(self, assembly: &mut Assembly) {
        for (Pattern { heads, body, .. }, members) in self.by_pattern {
            if members.len() < FEWEST {
                members.into_iter().for_each(|member| assembly.add(member.rule));
                continue;
            }
            let mut rule = Draft { heads, body, ..members[0].rule.sibling() };
            let row =
                Vec::from_iter(members[0].constants.iter().map(|value| rule.fresh(WILDCARD, value.ty())));
            let data = assembly.hide_function(rule.heads[0].predicate, "data", &rule, &terms(&row), &[]);
            assembly.predicate(data).facts = members.into_iter().map(|member| member.constants).collect();
            rule.read(data, terms(&row));
            assembly.add(rule);
        }
    }
}

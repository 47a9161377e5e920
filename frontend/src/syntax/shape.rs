//! The shapes that a clause with `->` must have to declare something.

use itertools::Itertools;

use super::ast::{Atom, Form, Formula, Implication, Name, WILDCARD};

impl<'a> Implication<'a> {
    /// The left side, if it is one atom over distinct variables.
    pub fn subject(&self) -> Option<(&Atom<'a>, Vec<Name<'a>>)> {
        let [Formula::Atom(atom)] = &self.left[..] else { return None };
        Some((atom, atom.distinct_variables()?))
    }

    /// The two atoms of `port(p), code(p:c) -> string(c).`, in that order.
    pub fn refmode(&self) -> Option<(&Atom<'a>, &Atom<'a>)> {
        let [Formula::Atom(first), Formula::Atom(second)] = &self.left[..] else { return None };
        let declares = |(entity, refmode): (&Atom<'a>, &Atom<'a>)| {
            let (key, value) = refmode.distinct_variables()?.into_iter().collect_tuple()?;
            let is_typed = self.right.iter().any(|member| match member {
                Formula::Typed(_, typed) => typed.as_variable().is_some_and(|typed| typed.text == value.text),
                _ => false,
            });
            Some(refmode.form == Form::Refmode && key.text == entity.sole_variable()?.text && is_typed)
        };
        [(first, second), (second, first)].into_iter().find(|&pair| declares(pair) == Some(true))
    }
}

impl<'a> Atom<'a> {
    /// The arguments, if they are variables and none repeats.
    pub fn distinct_variables(&self) -> Option<Vec<Name<'a>>> {
        let variables: Vec<_> =
            self.arguments.iter().map(|argument| argument.as_variable()).collect::<Option<_>>()?;
        let mut named = variables.iter().map(|variable| variable.text).filter(|&name| name != WILDCARD);
        named.all_unique().then_some(variables)
    }

    /// The `x` of `p(x)`.
    pub fn sole_variable(&self) -> Option<Name<'a>> {
        match (&self.arguments[..], self.form) {
            ([argument], Form::Relation) => argument.as_variable(),
            _ => None,
        }
    }
}

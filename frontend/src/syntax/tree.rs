//! The parse tree of one clause.

use pest::Parser;
use pest::iterators::Pair;

use super::ast::Name;
use super::unexpected;
use crate::diagnostics::{Fault, Limit, Mistake};
use crate::limits::{MAX_ARITY, MAX_DEPTH, MAX_NAME};
use crate::source::Span;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/logiql.pest"]
struct Grammar;

/// A node of the tree, which knows where its clause lies in the source.
#[derive(Clone)]
pub struct Node<'a> {
    pair: Pair<'a, Rule>,
    clause: Span,
}

/// The parts of `name[keys](arguments)`.
pub struct Reference<'a> {
    pub name: Name<'a>,
    pub keys: Option<Vec<Node<'a>>>,
    pub arguments: Option<Vec<Node<'a>>>,
    pub span: Span,
}

impl<'a> Node<'a> {
    pub fn parse_clause(text: &'a str, clause: Span) -> Result<Self, Fault> {
        match Grammar::parse(Rule::clause, text) {
            Ok(mut pairs) => Ok(Node { pair: pairs.next().expect("a parse has a root"), clause }),
            Err(error) => Err(unexpected::explain(text, clause, &error)),
        }
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'a str {
        self.pair.as_str()
    }

    /// Ends with the last token. The parser's own spans take in the blanks after it.
    pub fn span(&self) -> Span {
        let mut last = self.pair.clone();
        while let Some(child) = last.clone().into_inner().next_back() {
            last = child;
        }
        self.clause.part(self.pair.as_span().start(), last.as_span().end())
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = Node<'a>> + ExactSizeIterator + use<'a> {
        let clause = self.clause;
        self.pair.clone().into_inner().map(move |pair| Node { pair, clause })
    }

    /// Descends through brackets, and through the rungs of the operator ladder that have no operator.
    pub fn essence(mut self) -> Self {
        use Rule::{chain, conjunction, factor, formula, group, product, sum, unit};
        loop {
            let mut children = self.children();
            match self.rule() {
                group => {}
                formula | conjunction | unit | chain | sum | product | factor if children.len() == 1 => {}
                _ => return self,
            }
            self = children.next().expect("these rules have an operand");
        }
    }

    /// Splits a `unit` or a `factor` into its prefix operators and their operand.
    pub fn prefixes_and_operand(&self) -> (Vec<Self>, Self) {
        let mut children = self.children();
        let operand = children.next_back().expect("prefixes have an operand");
        (children.collect(), operand)
    }

    pub fn reference(&self) -> Result<Reference<'a>, Fault> {
        let mut children = self.children();
        let name = children.next().expect("a reference starts with a name");
        let name = Name { text: name.text(), span: name.span() };
        if name.text.chars().count() > MAX_NAME {
            return Err(Mistake::TooLarge(Limit::Name).at(name.span));
        }
        let mut reference = Reference { name, keys: None, arguments: None, span: self.span() };
        for list in children {
            let items: Vec<_> = list.children().filter(|item| item.rule() == Rule::sum).collect();
            if items.len() > MAX_ARITY {
                return Err(Mistake::TooLarge(Limit::Arity).at(name.span));
            }
            match list.rule() {
                Rule::keys => reference.keys = Some(items),
                _ => reference.arguments = Some(items),
            }
        }
        Ok(reference)
    }

    /// The depth below `levels` more operators of this node, if that is allowed.
    pub fn deepen(&self, depth: usize, levels: usize) -> Result<usize, Fault> {
        match depth + levels {
            depth @ ..=MAX_DEPTH => Ok(depth),
            _ => Err(Mistake::TooLarge(Limit::Depth).at(self.span())),
        }
    }
}

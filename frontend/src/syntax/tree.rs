//! The parse tree of one clause.

use pest::Parser;
use pest::iterators::Pair;

use super::ast::{Form, Name};
use super::unexpected;
use crate::Stage;
use crate::diagnostics::{Fault, Feature, Limit, Mistake};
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

/// The parts of `name[keys](arguments) { members }`.
pub struct Reference<'a> {
    pub name: Name<'a>,
    pub stage: Option<Stage>,
    pub keys: Option<Vec<Node<'a>>>,
    pub arguments: Option<Vec<Node<'a>>>,
    /// What divides the arguments.
    pub form: Form,
    pub members: Option<Node<'a>>,
    pub span: Span,
}

impl<'a> Node<'a> {
    pub fn parse(root: Rule, text: &'a str, clause: Span) -> Result<Self, Fault> {
        match Grammar::parse(root, text) {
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

    pub fn has_child(&self, rule: Rule) -> bool {
        self.children().any(|child| child.rule() == rule)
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

    /// A name, without any backquote.
    pub fn name(&self) -> Result<Name<'a>, Fault> {
        let name = Name { text: self.text().trim_start_matches('`'), span: self.span() };
        if name.text.chars().count() > MAX_NAME {
            return Err(Mistake::TooLarge(Limit::Name).at(name.span));
        }
        Ok(name)
    }

    pub fn reference(&self) -> Result<Reference<'a>, Fault> {
        let mut children = self.children();
        let name = children.next().expect("a reference starts with a name").name()?;
        let mut reference = Reference {
            name,
            stage: None,
            keys: None,
            arguments: None,
            form: Form::Relation,
            members: None,
            span: name.span,
        };
        for list in children {
            if list.rule() == Rule::stage {
                reference.stage = match list.text() {
                    "@prev" | "@previous" => Some(Stage::Previous),
                    "@final" => None,
                    other => return Err(Mistake::Unsupported(Feature::Stage(other.into())).at(list.span())),
                };
                continue;
            }
            if list.rule() == Rule::members {
                reference.members = Some(list);
                break;
            }
            reference.span = name.span.to(list.span());
            let mut items = Vec::new();
            for item in list.children() {
                match item.rule() {
                    Rule::sum => items.push(item),
                    Rule::semicolon => reference.form = Form::Function(items.len()),
                    Rule::colon if items.len() == 1 => reference.form = Form::Refmode,
                    Rule::colon => return Err(Mistake::QualifiedVariable.at(item.span())),
                    _ => {}
                }
            }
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

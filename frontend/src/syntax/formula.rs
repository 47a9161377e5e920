//! Reads a parse tree as a formula.

use std::mem::{replace, take};

use corsac_values::Datetime;
use itertools::Itertools;

use super::ast::{Atom, Expr, Fold, Form, Formula, Name};
use super::builtin::{Use, search_if_literal};
use super::expr::simple_name;
use super::operation::Operation;
use super::primitive::is_reserved;
use super::primitive::primitive;
use super::tree::{Node, Reference, Rule};
use crate::diagnostics::{Fault, Limit, Mistake};
use crate::limits::MAX_OPERATORS;
use crate::source::Span;
use crate::{CompareOp, Stage};

/// Reads the parts of one clause.
pub struct Reader<'a> {
    /// What `datetime:now[]` is.
    pub now: Datetime,
    /// Whether the clause is one of a transaction.
    pub in_transaction: bool,
    /// What the expressions of the open conjunction need beside them. For heads, it belongs in the body.
    pub hoisted: Vec<Formula<'a>>,
    /// The inner atoms of the open conjunction's hierarchies.
    pub nested: Vec<Formula<'a>>,
    /// The heads that are written with `+=` or its kin, while heads are being read.
    pub accumulated: Option<Vec<(Atom<'a>, Fold)>>,
    /// The entity's variable in `code(p:s)`, which is no part of the name that starts with it.
    pub joined: Option<Span>,
    /// Whether a `+`, `-` or `^` has marked an atom.
    pub inserts: bool,
}

impl<'a> Reader<'a> {
    pub fn new(now: Datetime) -> Self {
        Reader {
            now,
            in_transaction: false,
            hoisted: Vec::new(),
            nested: Vec::new(),
            accumulated: None,
            joined: None,
            inserts: false,
        }
    }

    /// The conjunction at `node`, with all that its expressions need.
    pub fn conjunction(&mut self, node: Node<'a>, depth: usize) -> Result<Vec<Formula<'a>>, Fault> {
        let outer = (take(&mut self.hoisted), take(&mut self.nested));
        let mut members = self.members(node, depth)?;
        members.extend(replace(&mut self.nested, outer.1));
        members.extend(replace(&mut self.hoisted, outer.0));
        Ok(members)
    }

    /// The members as written. Brackets that only group a conjunction are dropped.
    pub fn members(&mut self, node: Node<'a>, depth: usize) -> Result<Vec<Formula<'a>>, Fault> {
        let node = node.essence();
        match node.rule() {
            Rule::formula => {
                let depth = node.deepen(depth, 1)?;
                let branches = node.children().map(|branch| self.conjunction(branch, depth)).try_collect()?;
                Ok(vec![Formula::Or(branches)])
            }
            Rule::conjunction => node.children().map(|unit| self.members(unit, depth)).flatten_ok().collect(),
            Rule::unit => {
                let (prefixes, operand) = node.prefixes_and_operand();
                let negations = prefixes.iter().filter(|op| op.rule() == Rule::not).count();
                let stage = prefixes.get(negations).map(|op| match op.rule() {
                    Rule::insert => Stage::Insert,
                    _ => Stage::Upsert,
                });
                let read = |this: &mut Self| match negations {
                    0 => this.members(operand, depth),
                    _ => this.conjunction(operand, node.deepen(depth, negations)?),
                };
                let inner = self.marked(stage, &node, read)?;
                Ok((0..negations).fold(inner, |inner, _| vec![Formula::Not(inner)]))
            }
            Rule::chain => self.chain(&node),
            Rule::reference => {
                let mut reference = node.reference()?;
                let members = reference.members.take();
                let atom = self.atom(reference)?;
                if let Some(members) = members {
                    self.hierarchy(&Self::subject(&atom, &node)?, &members, depth)?;
                }
                Ok(atom)
            }
            Rule::factor if let Some(atom) = retracted(&node).filter(|it| it.has_child(Rule::arguments)) => {
                self.marked(Some(Stage::Retract), &node, |this| this.members(atom, depth))
            }
            _ => Err(Mistake::ValueAsFormula.at(node.span())),
        }
    }

    /// Gives any `stage` to the atoms that `read` finds at `node`, but not to the applications in their arguments.
    fn marked(
        &mut self,
        stage: Option<Stage>,
        node: &Node,
        read: impl FnOnce(&mut Self) -> Result<Vec<Formula<'a>>, Fault>,
    ) -> Result<Vec<Formula<'a>>, Fault> {
        let accumulated = self.accumulated.as_ref().map_or(0, Vec::len);
        let mut members = read(self)?;
        let Some(stage) = stage else { return Ok(members) };
        self.inserts = true;
        let atoms =
            members.iter_mut().filter_map(|it| if let Formula::Atom(atom) = it { Some(atom) } else { None });
        let heads = self.accumulated.iter_mut().flatten().skip(accumulated).map(|(head, _)| head);
        let mut last = None;
        for atom in atoms.chain(heads).sorted_by_key(|atom| atom.span) {
            if !last.is_some_and(|outer: Span| outer.contains(atom.span)) {
                last = Some(atom.span);
                if atom.stage.replace(stage).is_some_and(|other| other != stage) {
                    return Err(Mistake::TwoStages.at(node.span()));
                }
            }
        }
        Ok(members)
    }

    /// `a < b <= c` is `a < b, b <= c`. In a head or a transaction, `-f[k] = v` has a mark; elsewhere, it negates.
    fn chain(&mut self, node: &Node<'a>) -> Result<Vec<Formula<'a>>, Fault> {
        let first = node.children().next().expect("a chain starts with a value");
        let is_equation = node.children().nth(1).is_some_and(|comparator| comparator.text() == "=");
        let is_function =
            |it: &Node| it.reference().is_ok_and(|it| it.keys.is_some() && !is_reserved(it.name.text));
        let is_marked =
            |it: &Node| self.accumulated.is_some() || self.in_transaction && is_equation && is_function(it);
        match retracted(&first.clone().essence()).filter(is_marked) {
            Some(function) => self.marked(Some(Stage::Retract), node, |this| this.links(function, node)),
            None => self.links(first, node),
        }
    }

    /// A chain, with `first` for its first value.
    fn links(&mut self, first: Node<'a>, node: &Node<'a>) -> Result<Vec<Formula<'a>>, Fault> {
        let parts = node.children().skip(1);
        let (mark, single) = (self.hoisted.len(), parts.len() == 2);
        let mut left = self.value(first, 0)?;
        let mut links = Vec::new();
        for (index, (comparator, right)) in parts.tuples().enumerate() {
            let right = self.value(right, 0)?;
            let op = match comparator.text() {
                "=" | "!=" if index > 0 => return Err(Mistake::LateEquality.at(comparator.span())),
                "=" => {
                    links.extend(self.equate(replace(&mut left, right.clone()), right, mark, single));
                    continue;
                }
                "!=" => CompareOp::NotEqual,
                "<" => CompareOp::Less,
                "<=" => CompareOp::LessOrEqual,
                ">" => CompareOp::Greater,
                ">=" => CompareOp::GreaterOrEqual,
                accumulator => {
                    return match (self.give_value(&left, &right, mark), &mut self.accumulated) {
                        (Some(Formula::Atom(head)), Some(heads)) if single => {
                            heads.push((head, fold(accumulator)));
                            Ok(Vec::new())
                        }
                        _ => Err(Mistake::MisplacedAccumulator.at(comparator.span())),
                    };
                }
            };
            links.push(Formula::Compare(op, replace(&mut left, right.clone()), right));
        }
        Ok(links)
    }

    /// `f[x] = y` is one atom. So is `y = f[x]`, if `either` allows. Both sides were read since `mark`.
    pub fn equate(&mut self, left: Expr<'a>, right: Expr<'a>, mark: usize, either: bool) -> Vec<Formula<'a>> {
        let atom = self.give_value(&left, &right, mark);
        match atom.or_else(|| either.then(|| self.give_value(&right, &left, mark))?) {
            Some(atom) => search_if_literal(atom),
            None => vec![Formula::Compare(CompareOp::Equal, left, right)],
        }
    }

    /// If `application` is one, takes back the atom that was hoisted for it, with `value` as its result.
    fn give_value(&mut self, application: &Expr<'a>, value: &Expr<'a>, mark: usize) -> Option<Formula<'a>> {
        application.as_variable()?;
        let found = self.hoisted[mark..].iter_mut().position(|formula| match formula {
            Formula::Atom(Atom { arguments, .. }) | Formula::Call(_, _, arguments) => {
                let result = arguments.last_mut().filter(|result| result.span == application.span);
                result.map(|result| *result = value.clone()).is_some()
            }
            _ => false,
        })?;
        Some(self.hoisted.remove(mark + found))
    }

    /// What `name(arguments)` stands for. It is one formula, unless it is a built-in.
    pub fn atom(&mut self, reference: Reference<'a>) -> Result<Vec<Formula<'a>>, Fault> {
        let Reference { name, stage, keys, arguments, mut form, span, .. } = reference;
        let Some(arguments) = arguments else { return Err(Mistake::ValueAsFormula.at(span)) };
        let primitive = primitive(name, keys.as_deref())?;
        if primitive.is_none() && keys.is_some() {
            return Err(Mistake::BothBrackets.at(span));
        }
        let entity = joined_entity(&arguments).filter(|_| form == Form::Relation);
        self.joined = entity.map(|entity| entity.span);
        let mut arguments = self.values(arguments, 0)?;
        if let Some(entity) = entity {
            arguments.insert(0, simple_name(entity)?);
            form = Form::Refmode;
        }
        if let Some(primitive) = primitive {
            let [value] = arguments.try_into().map_err(|_| {
                Mistake::BuiltInArity { name: name.text.into(), expected: 1, square: false, result: false }
                    .at(span)
            })?;
            Ok(vec![Formula::Typed(primitive, value)])
        } else if let Some(operation) = Operation::named(name.text) {
            self.built_in_atom(Use { operation, name, span }, arguments)
        } else {
            Ok(vec![Formula::Atom(Atom { predicate: name, arguments, form, stage, span })])
        }
    }

    /// The variable that the atom before `{` hands to the atoms inside.
    pub fn subject(atom: &[Formula<'a>], node: &Node) -> Result<Expr<'a>, Fault> {
        let last = match atom {
            [Formula::Atom(atom)] => atom.arguments.last(),
            _ => None,
        };
        last.cloned().ok_or_else(|| Mistake::BadHierarchy.at(node.span()))
    }

    /// Gives `subject` to each atom between the braces, as its first argument.
    pub fn hierarchy(&mut self, subject: &Expr<'a>, members: &Node<'a>, depth: usize) -> Result<(), Fault> {
        let Some(inner) = members.children().find(|child| child.rule() == Rule::conjunction) else {
            return Ok(());
        };
        let misplaced = || Mistake::BadHierarchy.at(members.span());
        let accumulated = self.accumulated.as_ref().map(Vec::len);
        let inner = self.members(inner, depth)?;
        // The copies would be made before the rule is measured.
        if subject.operators().saturating_mul(inner.len()) > MAX_OPERATORS {
            return Err(Mistake::TooLarge(Limit::Operators).at(members.span()));
        }
        for member in inner {
            let Formula::Atom(mut atom) = member else { return Err(misplaced()) };
            atom.arguments.insert(0, subject.clone());
            atom.form = atom.form.keys().map_or(Form::Relation, |keys| Form::Function(keys + 1));
            self.nested.push(Formula::Atom(atom));
        }
        if accumulated == self.accumulated.as_ref().map(Vec::len) { Ok(()) } else { Err(misplaced()) }
    }
}

/// The reference in `-reference`.
fn retracted<'a>(node: &Node<'a>) -> Option<Node<'a>> {
    let (sign, operand) = node.children().collect_tuple().filter(|_| node.rule() == Rule::factor)?;
    (sign.rule() == Rule::minus && operand.rule() == Rule::reference).then_some(operand)
}

fn fold(accumulator: &str) -> Fold {
    match accumulator.trim_end_matches(['=', ' ']) {
        "+" => Fold::Total,
        "&" => Fold::And,
        "|" => Fold::Or,
        "min" => Fold::Min,
        "max" => Fold::Max,
        other => unreachable!("`{other}` is not an accumulator"),
    }
}

/// The `p` of `code(p:s)`. It looks like the start of a longer name, but variables have simple names, and a
/// built-in has nothing before its type.
fn joined_entity<'a>(arguments: &[Node<'a>]) -> Option<Name<'a>> {
    let [argument] = arguments else { return None };
    let mut first = argument.clone();
    while matches!(first.rule(), Rule::sum | Rule::product | Rule::factor) {
        first = first.children().next()?;
    }
    let name = first.children().next().filter(|_| first.rule() == Rule::reference)?;
    let (text, rest) = name.text().split_once(':')?;
    let is_joined = !first.has_child(Rule::keys) && !first.has_child(Rule::arguments)
        || Operation::named(rest).is_some() && Operation::named(name.text()).is_none();
    is_joined.then(|| Name { text, span: name.span().part(0, text.len()) })
}

//! Turns each rule into core literals, with every conversion spelled out, and reports what has the wrong type.
//!
//! ```text
//! p(x + 1) <- q(x, _), !r(x * 2).   =>   p(_3) <- q(x, _1), !(r(_2), _2 = x * 2), _3 = x + 1.
//! ```

mod body;
mod expr;
mod heads;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use self::heads::create_by_reference;
use crate::catalog::Catalog;
use crate::diagnostics::{Advice, Mistake, Report};
use crate::draft::{Draft, Local, mentioned, rescope};
use crate::scope::ScopedRule;
use crate::source::Span;
use crate::syntax::ast::{self, Fold, Mode};
use crate::types::{Evidence, Sort, Types};
use crate::{AggregateKind, Literal, PredicateId, Term, Type, VariableId};

/// A rule whose literals are those of the core program, but whose mode may not be.
#[derive(Clone)]
pub struct Lowered {
    pub draft: Draft,
    /// What computes the heads' arguments, where the shape keeps that apart from the body.
    pub finish: Vec<Literal>,
    pub shape: Shape,
    /// Every atom of the body.
    pub reads: Vec<Read>,
    /// Whether it is written with no body.
    pub is_fact: bool,
    /// Whether it states a row: it reads nothing, or has `+` and reads only constructors and reference modes.
    pub is_data: bool,
}

#[derive(Clone)]
pub enum Shape {
    Plain,
    Aggregate(Vec<Output>),
    /// The last term of the first head is the contribution. It may be an int where the function holds decimals.
    Accumulate(AggregateKind),
    /// Of the first head.
    Sequence {
        position: VariableId,
    },
    List {
        values: Vec<VariableId>,
        successors: Vec<VariableId>,
    },
    /// If it `resets`, the condition is inside the body's first literal, a negation.
    RunningTotal {
        total: Output,
        index: Vec<VariableId>,
        resets: bool,
    },
    Constraint,
    /// A constraint that the front end made up, or moved.
    Check(Check),
}

/// How to report the bindings of a body that must have none.
#[derive(Clone)]
pub struct Check {
    /// With none, the clause is quoted.
    pub message: Option<String>,
    pub shown: Vec<VariableId>,
}

#[derive(Clone)]
pub struct Output {
    pub fold: Fold,
    pub input: Term,
    pub output: VariableId,
    /// What stands for an int `output` where a head takes it as a decimal. The shape binds it too.
    pub widened: Option<VariableId>,
}

#[derive(Clone)]
pub struct Read {
    pub predicate: PredicateId,
    pub negated: bool,
    pub span: Span,
}

/// What the rules, taken together, do to entities.
#[derive(Default)]
pub struct Creations {
    /// The entity types of which some rule creates an entity and does not give it a reference mode's value.
    pub nameless: HashSet<PredicateId>,
    /// How many heads create an entity with no constructor.
    anonymous: usize,
}

impl Shape {
    /// Whether it is an aggregate that only takes minima and maxima.
    pub fn is_extreme(&self) -> bool {
        let is_extreme = |kind| matches!(kind, Some(AggregateKind::Min | AggregateKind::Max));
        match self {
            Shape::Accumulate(kind) => is_extreme(Some(*kind)),
            Shape::Aggregate(outputs) => outputs.iter().all(|each| is_extreme(each.fold.kind())),
            _ => false,
        }
    }
}

impl Lowered {
    pub fn check(draft: Draft, check: Check, reads: Vec<Read>) -> Self {
        let shape = Shape::Check(check);
        let mut rule = Lowered { draft, finish: Vec::new(), shape, reads, is_fact: false, is_data: false };
        rule.rescope();
        rule
    }

    /// The variables that the shape reads from the body, and those that it binds itself.
    pub fn inputs_and_outputs(&self) -> (Vec<VariableId>, Vec<VariableId>) {
        let (outputs, index) = match &self.shape {
            Shape::Aggregate(outputs) => (&outputs[..], &[][..]),
            Shape::RunningTotal { total, index, .. } => (std::slice::from_ref(total), &index[..]),
            Shape::Sequence { position } => return (Vec::new(), vec![*position]),
            Shape::List { values, successors } => return (values.clone(), successors.clone()),
            Shape::Check(check) => return (check.shown.clone(), Vec::new()),
            Shape::Plain | Shape::Accumulate(_) | Shape::Constraint => return Default::default(),
        };
        let inputs = outputs.iter().filter_map(|each| each.input.as_variable()).chain(index.iter().copied());
        (
            inputs.collect(),
            outputs.iter().flat_map(|each| [each.output].into_iter().chain(each.widened)).collect(),
        )
    }

    pub fn rescope(&mut self) {
        let mut outer: BTreeSet<_> = &self.draft.head_variables() | &mentioned(&self.finish);
        outer.extend(self.inputs_and_outputs().0);
        rescope(&mut self.draft.body, &outer);
    }
}

pub fn rules<'a>(
    rules: &[ScopedRule<'a>],
    catalog: &Catalog<'a>,
    types: &Types,
    report: &mut Report,
) -> (Vec<Lowered>, Creations) {
    let mut creations = Creations::default();
    let mut lowered = Vec::new();
    for (scoped, variables) in rules.iter().zip(&types.variables) {
        let mut draft = Draft::new(scoped.syntax.span);
        draft.variables.extend(scoped.variables.iter().zip(variables).map(|(variable, evidence)| Local {
            name: variable.first_use.text.into(),
            sort: evidence.sort,
            written: Some((variable.first_use.span, variable.use_count)),
        }));
        let lowering = Lowering {
            scoped,
            catalog,
            columns: &types.columns,
            variables,
            draft,
            reads: Vec::new(),
            negated: false,
            blamed: HashSet::new(),
            widened: HashMap::new(),
            creations: &mut creations,
            report,
        };
        lowered.push(lowering.rule());
    }
    (lowered, creations)
}

struct Lowering<'l, 'a, 's> {
    scoped: &'l ScopedRule<'a>,
    catalog: &'l Catalog<'a>,
    columns: &'l [Vec<Evidence>],
    /// Those of `scoped`, which keep their ids in `draft`.
    variables: &'l [Evidence],
    draft: Draft,
    reads: Vec<Read>,
    /// Whether a negation is open.
    negated: bool,
    /// A variable is blamed only once.
    blamed: HashSet<VariableId>,
    /// The [`Output::widened`] of each output that has one.
    widened: HashMap<VariableId, VariableId>,
    creations: &'l mut Creations,
    report: &'l mut Report<'s>,
}

impl<'a> Lowering<'_, 'a, '_> {
    fn rule(mut self) -> Lowered {
        let syntax = self.scoped.syntax;
        let mut body = self.conjunction(&syntax.body);
        let mut finish = self.heads(&mentioned(&body));
        let scoped = self.scoped;
        let shape = match &syntax.mode {
            Mode::Plain => Shape::Plain,
            Mode::Constraint => Shape::Constraint,
            Mode::Aggregate(aggregates) => {
                Shape::Aggregate(aggregates.iter().map(|each| self.output(each, &mut body)).collect())
            }
            Mode::Accumulate(fold) => {
                let column = self.catalog.fit(&syntax.heads[0]).and_then(|id| self.columns[id.0].last());
                if let Some((&column, input)) = column.zip(syntax.heads[0].arguments.last()) {
                    self.check_fold(*fold, column, input);
                }
                Shape::Accumulate(fold.kind().expect("only core aggregates have operators"))
            }
            Mode::Sequence { position: name } => {
                let position = scoped.variable(name.span);
                if mentioned(&finish).contains(&position) {
                    self.report.add(Mistake::BadSequence.at(name.span));
                    finish.clear();
                    self.draft.heads.clear();
                }
                Shape::Sequence { position }
            }
            Mode::List { links } => {
                let links = links
                    .iter()
                    .map(|(value, next)| (scoped.variable(value.span), scoped.variable(next.span)));
                let (values, successors) = links.unzip();
                Shape::List { values, successors }
            }
            Mode::RunningTotal { total, index, resets } => Shape::RunningTotal {
                total: self.output(total, &mut body),
                index: index.iter().map(|variable| scoped.variable(variable.span)).collect(),
                resets: *resets,
            },
        };
        if matches!(shape, Shape::Plain | Shape::Accumulate(_) | Shape::Sequence { .. }) {
            body.append(&mut finish);
        }
        let finds = |read: &Read| syntax.inserts && self.catalog[read.predicate].creates.is_some();
        let is_data = self.reads.iter().all(finds);
        let draft = Draft { body, ..self.draft };
        let mut lowered =
            Lowered { draft, finish, shape, reads: self.reads, is_fact: syntax.body.is_empty(), is_data };
        lowered.rescope();
        lowered
    }

    fn output(&mut self, aggregate: &ast::Aggregate<'a>, body: &mut Vec<Literal>) -> Output {
        let output = self.scoped.variable(aggregate.output.span);
        let input = self.value(&aggregate.input, self.variables[output.0].sort, body);
        if input.is_sound {
            self.check_fold(aggregate.fold, input.evidence, &aggregate.input);
        }
        let widened = self.widened.get(&output).copied();
        Output { fold: aggregate.fold, input: self.draft.term(input.expr, body), output, widened }
    }

    fn check_fold(&mut self, fold: Fold, evidence: Evidence, input: &ast::Expr) {
        let ty = evidence.sort.ty();
        let (fits, takes) = match fold {
            Fold::Total | Fold::Average => (ty.is_numeric(), "numbers"),
            Fold::Min | Fold::Max | Fold::Ambig => (ty != Type::Entity, "values that have an order"),
            Fold::And | Fold::Or => (ty == Type::Boolean, "booleans"),
        };
        if !fits {
            let (found, origin) = (describe(evidence.sort, self.catalog), self.report.place(evidence.origin));
            self.blame(
                &[input],
                input.span,
                Mistake::OperandType { operator: "this aggregate".into(), takes, found, origin },
            );
        }
    }

    /// Reports a mistake, unless one of the `suspects` is a variable that has been blamed.
    fn blame(&mut self, suspects: &[&ast::Expr], span: Span, mistake: Mistake) {
        let variables = suspects.iter().filter_map(|expr| expr.as_variable());
        let variables: Vec<_> = variables.map(|name| self.scoped.variable(name.span)).collect();
        if !variables.iter().any(|id| self.blamed.contains(id)) {
            self.blamed.extend(variables.first());
            self.report.add(mistake.at(span));
        }
    }
}

/// The type, with its article.
pub fn describe(sort: Sort, catalog: &Catalog) -> String {
    match sort {
        Sort::Primitive(Type::Int) => "an int".into(),
        Sort::Primitive(ty) => format!("a {ty}"),
        Sort::Entity(id) => format!("an entity of `{}`", catalog[id].name),
    }
}

/// One argument of a predicate or a built-in.
#[derive(Clone, Copy)]
pub struct Parameter<'p> {
    pub owner: &'p str,
    /// Counted from 1.
    pub position: usize,
    pub sort: Sort,
    /// The text that gave a predicate's column its type.
    pub origin: Option<Span>,
}

impl<'p> Parameter<'p> {
    pub fn column(atom: &ast::Atom<'p>, index: usize, column: Evidence) -> Self {
        Parameter {
            owner: atom.predicate.text,
            position: index + 1,
            sort: column.sort,
            origin: Some(column.origin),
        }
    }

    pub fn mismatch(self, found: Sort, catalog: &Catalog, report: &Report) -> Mistake {
        let advice = match self.origin {
            _ if found.wider(self.sort).is_some() => Advice::Convert(found.ty(), self.sort.ty()),
            _ if (found.ty(), self.sort.ty()) == (Type::String, Type::Datetime) => Advice::Parse,
            Some(origin) => Advice::Change(report.place(origin)),
            None => Advice::Replace,
        };
        let (expected, found) = (describe(self.sort, catalog), describe(found, catalog));
        Mistake::ArgumentType { owner: self.owner.into(), position: self.position, expected, found, advice }
    }
}

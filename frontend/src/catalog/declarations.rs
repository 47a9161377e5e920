//! Reads each `left -> right.` as a declaration, a constraint or both.
//!
//! It declares a predicate if `left` is one atom over distinct variables, and `right` gives each a type. Whatever
//! else `right` asks for is a constraint. A plain unary predicate may stand in for a type: it is checked like any
//! condition, and declares the predicate only if no clause does so with real types.

use super::entities::attach_refmode;
use super::{Catalog, DeclaredColumn, Definition};
use crate::diagnostics::{Fault, Mistake, Report};
use crate::syntax::ast::{Atom, Formula, Implication, Mode, Name, Rule, WILDCARD};
use crate::types::Sort;

/// Returns the constraints.
pub fn apply<'a>(
    implications: Vec<Implication<'a>>,
    catalog: &mut Catalog<'a>,
    report: &mut Report,
) -> Vec<Rule<'a>> {
    let mut readings = Vec::new();
    for implication in implications {
        match read(&implication, catalog) {
            Ok(reading) => readings.push((implication, reading)),
            Err(fault) => {
                report.add(fault);
                leave_open(&implication, catalog);
            }
        }
    }
    readings.sort_by_key(|(_, reading)| !reading.as_ref().is_some_and(Reading::is_typed));

    let mut constraints = Vec::new();
    for (implication, reading) in readings {
        let spent = reading.map_or(Ok(Vec::new()), |reading| declare(reading, catalog, report));
        let Ok(spent) = spent.map_err(|fault| report.add(fault)) else {
            leave_open(&implication, catalog);
            continue;
        };
        let Implication { mut left, right, span } = implication;
        let conditions: Vec<_> = right
            .into_iter()
            .enumerate()
            .filter(|(index, _)| !spent.contains(index))
            .map(|(_, each)| each)
            .collect();
        if !conditions.is_empty() {
            left.push(Formula::Not(conditions));
            constraints.push(Rule {
                heads: Vec::new(),
                body: left,
                mode: Mode::Constraint,
                inserts: false,
                span,
            });
        }
    }
    constraints
}

/// What a clause of the right shape says of its subject.
struct Reading<'a> {
    subject: Atom<'a>,
    variables: Vec<Name<'a>>,
    columns: Vec<DeclaredColumn>,
    /// The members of the right side that give a type.
    type_atoms: Vec<usize>,
    has_conditions: bool,
}

impl Reading<'_> {
    fn is_typed(&self) -> bool {
        self.columns.iter().all(|column| column.sort.is_some())
    }
}

pub fn column_name(variable: Name) -> Option<String> {
    (variable.text != WILDCARD).then(|| variable.text.into())
}

fn read<'a>(implication: &Implication<'a>, catalog: &Catalog<'a>) -> Result<Option<Reading<'a>>, Fault> {
    let refmode = implication.refmode();
    let subject = refmode.and_then(|(_, refmode)| Some((refmode, refmode.distinct_variables()?)));
    let Some((subject, variables)) = subject.or_else(|| implication.subject()) else { return Ok(None) };
    let named = |&variable| DeclaredColumn { name: column_name(variable), ..DeclaredColumn::default() };
    let mut columns: Vec<_> = variables.iter().map(named).collect();
    if let Some(id) = refmode.map(|(entity, _)| catalog.id(entity)) {
        (columns[0].sort, columns[0].domain) = (Some(Sort::Entity(id)), Some(id));
    }

    let position =
        |name: Name| variables.iter().position(|each| each.text == name.text && name.text != WILDCARD);
    let only_types = implication.right.iter().all(|member| matches!(member, Formula::Typed(..)));
    let mut type_atoms = Vec::new();
    for (index, member) in implication.right.iter().enumerate() {
        match member {
            Formula::Typed(primitive, value) => {
                let Some(variable) = value.as_variable() else { continue };
                let column = match position(variable) {
                    Some(at) => &mut columns[at],
                    None if only_types => {
                        let (name, predicate) = (variable.text.into(), subject.predicate.text.into());
                        return Err(Mistake::NotAnArgument { variable: name, predicate }.at(variable.span));
                    }
                    None => continue,
                };
                if column.sort.replace(primitive.ty.into()).is_some() {
                    return Err(Mistake::Retyped(variable.text.into()).at(variable.span));
                }
                (column.range, column.domain) = (primitive.range.clone(), None);
                type_atoms.push(index);
            }
            Formula::Atom(atom) => {
                let Some(column) = atom.sole_variable().and_then(position).map(|at| &mut columns[at]) else {
                    continue;
                };
                let id = catalog.id(atom);
                if column.sort.is_none() && catalog[id].entity.is_some() {
                    (column.sort, column.domain) = (Some(Sort::Entity(id)), Some(id));
                    type_atoms.push(index);
                } else if column.sort.is_none() {
                    column.domain.get_or_insert(id);
                }
            }
            _ => {}
        }
    }
    let has_conditions = type_atoms.len() < implication.right.len();
    Ok(Some(Reading { subject: subject.clone(), variables, columns, type_atoms, has_conditions }))
}

/// Returns the members of the right side that need no check. Declarations may repeat if they agree, as they will
/// where several files use one predicate.
fn declare<'a>(
    reading: Reading<'a>,
    catalog: &mut Catalog<'a>,
    report: &mut Report,
) -> Result<Vec<usize>, Fault> {
    let is_typed = reading.is_typed();
    let Reading { subject, variables, columns, type_atoms, has_conditions } = reading;
    let (id, span) = (catalog.id(&subject), subject.predicate.span);
    let keys = subject.form.keys().filter(|&keys| keys < columns.len());

    let Some(first) = catalog[id].definition else {
        if let Some(at) = columns.iter().position(|column| column.sort.is_none() && column.domain.is_none()) {
            let untyped = Mistake::Untyped(variables[at].text.into()).at(variables[at].span);
            return if has_conditions { Ok(Vec::new()) } else { Err(untyped) };
        }
        let entry = &mut catalog[id];
        entry.definition = Some(Definition { arity: columns.len(), declared: true, span });
        (entry.columns, entry.keys) = (columns, keys);
        attach_refmode(&subject, catalog, report);
        return Ok(type_atoms);
    };
    if !is_typed {
        return Ok(Vec::new());
    }

    let known = &catalog[id];
    let pairs = || known.columns.iter().zip(&columns);
    let agree = |(old, new): (&DeclaredColumn, &DeclaredColumn)| match (old.sort, new.sort) {
        (Some(Sort::Entity(old)), Some(Sort::Entity(new))) => catalog.root(old) == catalog.root(new),
        _ => old.sort == new.sort && old.range == new.range,
    };
    if first.arity != columns.len()
        || !pairs().all(agree)
        || known.keys.zip(keys).is_some_and(|(old, new)| old != new)
    {
        let (predicate, first) = (subject.predicate.text.into(), report.place(first.span));
        return Err(Mistake::Redeclared { predicate, first }.at(span));
    }
    let implied = pairs().all(|(old, new)| match (old.sort, new.sort) {
        (Some(Sort::Entity(old)), Some(Sort::Entity(new))) => catalog.lineage(old).any(|above| above == new),
        _ => true,
    });
    catalog[id].keys = catalog[id].keys.or(keys);
    attach_refmode(&subject, catalog, report);
    Ok(if implied { type_atoms } else { Vec::new() })
}

/// Leaves the types of a predicate whose declaration is wrong to inference, so that its uses add no errors.
fn leave_open<'a>(implication: &Implication<'a>, catalog: &mut Catalog<'a>) {
    if let Some(atom) =
        implication.refmode().map(|(_, atom)| atom).or(implication.subject().map(|(atom, _)| atom))
    {
        let (id, arity) = (catalog.id(atom), atom.arguments.len());
        let entry = &mut catalog[id];
        if entry.definition.is_none() {
            entry.definition = Some(Definition { arity, declared: true, span: atom.predicate.span });
            entry.columns = vec![DeclaredColumn::default(); arity];
        }
    }
}

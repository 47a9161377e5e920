//! Aggregates each side of a join before joining it, so that counting a join does not enumerate it.
//!
//! ```text
//!                                               sold[s] += v <- sale(s, _, v).
//! sum[] += v <- sale(s, _, v), clerk(s, _).  => sum[] += sold[s] <- clerk(s, _).
//! ```
//!
//! An **ear** is an atom, with the tests and the lookups by key that hang from it, which has variables that
//! nothing else reads. Summing them out leaves one row for each value of the rest, whose partial totals become
//! factors of each contribution. That is repeated until one atom's rows determine all that is left.
//!
//! Totals stay exact. Ints wrap on the way, which gives the right sum whenever that fits, and unless ranges show
//! that it does, the same sum is taken in floats to tell. Decimals cannot wrap, so a partial total
//! that does not fit is an error. They are pushed down only if that would take billions of bindings.

use corsac_frontend::{
    ArithOp, Atom, Builtin, CompareOp, Comparison, Expr, Literal, Term, Type, Value, VariableId,
};
use corsac_values::{Decimal, Float};
use itertools::Itertools;

use super::addends::Addends;
use super::extent::{Extent, definition};
use super::grouping::{Aggregation, GroupPlanner, Measure};
use crate::keys::{Keyed, MAX_LITERALS, Variables, variables_of};
use crate::plan::Combiner;
use crate::walk;

/// Ints and decimals both reach twice this, which leaves room for the rounding of the estimate.
pub(super) const SAFE_MAGNITUDE: f64 = 5e17;

/// No sum of smaller floats becomes infinite, and so no partial total lacks a value.
const SAFE_FLOAT: f64 = 1e200;
/// Fewer bindings than this can be enumerated.
const MANY_BINDINGS: f64 = 1e10;

/// The positions of a wrapping total, and of the same total in floats.
pub(super) struct Shadow {
    int: usize,
    float: usize,
}

impl Shadow {
    /// A total that has wrapped is wrong by a multiple of 2^64, which is far more than floats lose.
    pub fn check(&self, results: &[VariableId]) -> Comparison {
        let [int, float] = [self.int, self.float].map(|at| Expr::Term(Term::Variable(results[at])));
        let int = Expr::Apply(Builtin::Convert(Type::Int, Type::Float), vec![int]);
        let gap = Expr::Apply(Builtin::Arithmetic(ArithOp::Subtract, Type::Float), vec![float, int]);
        let left = Expr::Apply(Builtin::Abs(Type::Float), vec![gap]);
        Comparison {
            op: CompareOp::Less,
            left,
            right: Expr::Term(float_term(i64::MAX as f64)),
            ty: Type::Float,
        }
    }
}

fn float_term(value: f64) -> Term {
    Term::Constant(Value::Float(Float::new(value).unwrap_or(Float(0))))
}

fn one(ty: Type) -> Term {
    match ty {
        Type::Decimal => Term::Constant(Value::Decimal(Decimal::ONE)),
        Type::Float => float_term(1.0),
        _ => Term::Constant(Value::Int(1)),
    }
}

/// The literals of an ear, and the variables that the rest needs of it.
struct Ear {
    literals: Vec<usize>,
    boundary: Variables,
}

impl Aggregation {
    /// If a measure is the total of a variable that nothing else reads, the position and the value of its equation.
    pub fn private_definition(&self, measure: usize) -> Option<(usize, &Expr)> {
        let Measure { combiner: Combiner::Total, factors } = &self.measures[measure] else { return None };
        let [Term::Variable(total)] = factors[..] else { return None };
        let found = definition(total, &self.body)?;
        let uses = self.measures.iter().flat_map(|measure| &measure.factors);
        let is_private = uses.filter(|&term| *term == factors[0]).count() == 1
            && !self.keys.contains(&total)
            && walk::singletons(&self.body, &[]).contains(&total);
        is_private.then_some(found)
    }
}

impl GroupPlanner<'_, '_> {
    /// Sums out every ear. Any measures that it adds come after the others.
    pub fn push_below_joins(&mut self, whole: &mut Aggregation) -> Option<(Vec<Shadow>, Vec<Addends>)> {
        if self.driver(&whole.body).is_some() {
            return None;
        }
        let mut pushed = whole.clone();
        let sums = self.split_sums(&mut pushed);
        self.split_products(&mut pushed);
        self.find_ear(&pushed)?;
        let shadows = self.make_safe(&mut pushed)?;
        let bounds = self.bounds(&pushed);
        while let Some(ear) = self.find_ear(&pushed).filter(|ear| self.keeps_to(&bounds, ear, &pushed.body)) {
            self.sum_out(&mut pushed, ear);
        }
        *whole = pushed;
        Some((shadows, sums))
    }

    /// The extents on which the safety of the totals that do not wrap rests.
    fn bounds(&mut self, whole: &Aggregation) -> Vec<(VariableId, Extent)> {
        let totals = whole.measures.iter().filter(|measure| measure.combiner == Combiner::Total);
        let factors = totals.flat_map(|measure| &measure.factors).filter_map(Term::as_variable);
        factors.map(|id| (id, Extent::of_product(&[Term::Variable(id)], &whole.body, self.tables))).collect()
    }

    /// Whether an ear stays within the bounds by itself. It also sums rows that the rest of the body will drop.
    fn keeps_to(&mut self, bounds: &[(VariableId, Extent)], ear: &Ear, body: &[Literal]) -> bool {
        let body = Vec::from_iter(ear.literals.iter().map(|&at| body[at].clone()));
        let reached = variables_of(&body);
        let mut inside = bounds.iter().filter(|(id, _)| reached.contains(id));
        inside.all(|&(id, bound)| bound.covers(Extent::of_product(&[Term::Variable(id)], &body, self.tables)))
    }

    /// Turns the total of `x * y` into one of two factors, which can then be summed on different sides of a join.
    /// That needs a product that never wraps or rounds.
    fn split_products(&mut self, whole: &mut Aggregation) {
        for at in (0..whole.measures.len()).filter(|_| whole.body.len() <= MAX_LITERALS).collect_vec() {
            let Some((equation, value)) = whole.private_definition(at) else { continue };
            let factors = &whole.measures[at].factors;
            let (extent, ty) =
                (Extent::of_product(factors, &whole.body, self.tables), self.type_of(&factors[0]));
            if extent.magnitude < SAFE_MAGNITUDE && (ty != Type::Decimal || extent.places <= Decimal::PLACES)
            {
                let value = value.clone();
                whole.body.remove(equation);
                whole.measures[at].factors = self.factors_of(value, ty, &mut whole.body);
            }
        }
    }

    fn factors_of(&mut self, value: Expr, ty: Type, body: &mut Vec<Literal>) -> Vec<Term> {
        match value {
            Expr::Term(term) => vec![term],
            Expr::Apply(Builtin::Arithmetic(ArithOp::Multiply, _), sides) => {
                sides.into_iter().flat_map(|side| self.factors_of(side, ty, body)).collect()
            }
            other => vec![self.define("factor", other, ty, body)],
        }
    }

    /// Prepares the totals for being taken in any order, if they can be.
    fn make_safe(&mut self, whole: &mut Aggregation) -> Option<Vec<Shadow>> {
        let (rows, mut shadows) = (self.at_most(&whole.body), Vec::new());
        for at in whole.measures.iter().positions(|measure| measure.combiner == Combiner::Total).collect_vec()
        {
            let factors = whole.measures[at].factors.clone();
            let magnitude = Extent::of_product(&factors, &whole.body, self.tables).magnitude;
            match self.type_of(&factors[0]) {
                Type::Decimal if magnitude * rows.min(MANY_BINDINGS) >= SAFE_MAGNITUDE => return None,
                Type::Float if magnitude >= SAFE_FLOAT => return None,
                Type::Int => whole.measures[at].combiner = Combiner::WrappingTotal,
                _ => {}
            }
            if whole.measures[at].combiner == Combiner::WrappingTotal && magnitude * rows >= SAFE_MAGNITUDE {
                let factors = factors.into_iter().map(|int| self.as_float(int, &mut whole.body)).collect();
                shadows.push(Shadow { int: at, float: whole.measures.len() });
                whole.measures.push(Measure { combiner: Combiner::Total, factors });
            }
        }
        Some(shadows)
    }

    fn as_float(&mut self, int: Term, body: &mut Vec<Literal>) -> Term {
        if let Term::Constant(Value::Int(value)) = int {
            return float_term(value as f64);
        }
        let converted = Expr::Apply(Builtin::Convert(Type::Int, Type::Float), vec![Expr::Term(int)]);
        self.define("float", converted, Type::Float, body)
    }

    /// The smallest ear, unless the body has no more bindings than one of its atoms has rows.
    fn find_ear(&mut self, whole: &Aggregation) -> Option<Ear> {
        if whole.body.len() > MAX_LITERALS || self.driver(&whole.body).is_some() {
            return None;
        }
        self.atoms_by_size(&whole.body).into_iter().find_map(|(atom, _)| self.ear_of(atom, whole))
    }

    fn ear_of(&self, atom: &Atom, whole: &Aggregation) -> Option<Ear> {
        let reached = self.tables.determined(&whole.body, atom.variables().collect());
        let is_within =
            |literal: &Literal| literal.variables().iter().all(|variable| reached.contains(variable));
        let literals = Vec::from_iter((0..whole.body.len()).filter(|&at| is_within(&whole.body[at])));
        let rest = variables_of(whole.body.iter().filter(|literal| !is_within(literal)));
        let boundary = &(&rest | &whole.keys) & &reached;
        let shrinks = !reached.is_subset(&self.tables.determined(&whole.body, boundary.clone()));
        shrinks.then_some(Ear { literals, boundary })
    }

    fn sum_out(&mut self, whole: &mut Aggregation, ear: Ear) {
        let body = Vec::from_iter(ear.literals.iter().rev().map(|&at| whole.body.remove(at)));
        let reached = variables_of(&body);
        let mut partials = Vec::new();
        let mut owners = Vec::new();
        for (at, measure) in whole.measures.iter_mut().enumerate() {
            let ty = self.type_of(&measure.factors[0]);
            let is_total = matches!(measure.combiner, Combiner::Total | Combiner::WrappingTotal);
            let is_inside = |factor: &mut Term| factor.as_variable().is_none_or(|id| reached.contains(&id));
            let mut factors = Vec::from_iter(measure.factors.extract_if(.., is_inside));
            factors.extend((is_total && factors.is_empty()).then(|| one(ty)));
            if !factors.is_empty() {
                partials.push(Measure { combiner: measure.combiner, factors });
                owners.push(at);
            }
        }
        let (atom, results) = self.aggregate(Aggregation { body, keys: ear.boundary, measures: partials });
        owners
            .into_iter()
            .zip(results)
            .for_each(|(at, result)| whole.measures[at].factors.push(Term::Variable(result)));
        whole.body.push(Literal::Atom(atom));
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    const PASSES: [Pass; 2] = [Pass::AggregatePushDown, Pass::ProjectionPushDown];

    #[test]
    fn a_path_is_counted_from_its_ends_inward() {
        check_plan(
            "out[] = n <- agg<<n = count()>> a(_, x), b(x, y), c(y, _).",
            &PASSES,
            expect![[r#"
            block0:
              scan c(y, _)
                insert contributions#4(y, 1)
              aggregate contributions#4 by [WrappingTotal] into groups#5
              scan b(x, y)
                look up groups#5(y, result) on y
                insert contributions#6(x, result)
              aggregate contributions#6 by [WrappingTotal] into groups#7
              scan a(_, x)
                look up groups#7(x, result'6) on x
                insert contributions#8(result'6)
              aggregate contributions#8 by [WrappingTotal] into groups#9
              scan groups#9(result'7)
                insert out(result'7)
              return
        "#]],
        );
    }

    #[test]
    fn a_total_that_may_not_fit_is_checked_against_floats() {
        let rule = "out[x] = s <- agg<<s = total(v)>> a(x, y), b(y, w), v = w * 1000000000000.";
        check_plan(
            rule,
            &PASSES,
            expect![[r#"
                block0:
                  scan b(y, w)
                    map float = int:float:convert[w]
                    map product = w * 1000000000000
                    map product'9 = float * 1000000000000.0
                    select defined(float * 1000000000000.0)
                    insert contributions#3(y, product, product'9)
                  aggregate contributions#3 by [WrappingTotal, Total] into groups#4
                  scan a(x, y)
                    look up groups#4(y, result, result'8) on y
                    insert contributions#5(x, result, result'8)
                  aggregate contributions#5 by [WrappingTotal, Total] into groups#6
                  scan groups#6(x, result'10, result'11)
                    require defined(result'11 - int:float:convert[result'10])
                    require float:abs[result'11 - int:float:convert[result'10]] < 9.223372036854776e18
                    insert out(x, result'10)
                  return
            "#]],
        );
    }

    #[test]
    fn a_product_is_totalled_on_each_side() {
        check_plan(
            "out[k] = s <- agg<<s = total(v)>> a(k, x), b(k, y), v = x * (y + 1).",
            &PASSES,
            expect![[r#"
                block0:
                  scan b(k, y)
                    map factor = y + 1
                    insert contributions#3(k, factor)
                  aggregate contributions#3 by [WrappingTotal] into groups#4
                  scan a(k, x)
                    look up groups#4(k, result) on k
                    map product = x * result
                    insert contributions#5(k, product)
                  aggregate contributions#5 by [WrappingTotal] into groups#6
                  scan groups#6(k, result'7)
                    insert out(k, result'7)
                  return
            "#]],
        );
    }

    #[test]
    fn a_cycle_has_no_ear() {
        check_plan(
            "out[] = n <- agg<<n = count()>> a(x, y), a(y, z), a(x, z).",
            &PASSES,
            expect![[r#"
                block0:
                  scan a(x, y)
                    multiway: where a(y, _) has fewer matches than a(x, _)
                    join a(y, z) on y
                    intersect a(x, z)
                    insert contributions#2(1)
                  scan a(x, y)
                    multiway: where a(x, _) has fewer matches than a(y, _)
                    join a(x, z) on x
                    intersect a(y, z)
                    insert contributions#2(1)
                  aggregate contributions#2 by [Total] into groups#3
                  scan groups#3(result)
                    insert out(result)
                  return
            "#]],
        );
    }
}

//! Finds the columns whose values meet, so that they can share one dictionary.
//!
//! Two columns are in one class if some rule puts the same variable in both, or equates their variables.
//! Within a class, joins, comparisons and copies then work on codes, with nothing to translate.

use corsac_frontend::{Atom, CompareOp, Expr, Literal, PredicateId, Program, Term, Type, Value};
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

/// Columns whose values meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnClass {
    /// Each as its predicate and its position.
    pub columns: Vec<(PredicateId, usize)>,
    /// The constants that rules put in those columns, or compare with them.
    pub constants: Vec<Value>,
    /// The type of the columns.
    pub ty: Type,
    /// Whether one of the columns belongs to a recursive predicate.
    pub recursive: bool,
}

/// Columns, variables and constants, each with a number.
struct Links {
    first_column: Vec<usize>,
    /// The number of the first variable of the current rule.
    first_variable: usize,
    linked: UnionFind<usize>,
    constants: Vec<(usize, Value)>,
}

/// Every column's class, in order of first column.
pub fn column_classes(program: &Program) -> Vec<ColumnClass> {
    let mut next = 0;
    let first_column = program.predicates.iter().map(|predicate| {
        next += predicate.columns.len();
        next - predicate.columns.len()
    });
    let first_column = Vec::from_iter(first_column);
    let variables: usize = program.rules.iter().map(|rule| rule.variables.len()).sum();
    let mut links = Links {
        first_column,
        first_variable: next,
        linked: UnionFind::new(next + variables),
        constants: vec![],
    };
    for rule in &program.rules {
        rule.heads.iter().for_each(|head| links.atom(head));
        links.conjunction(&rule.body);
        links.first_variable += rule.variables.len();
    }

    let mut recursive = vec![false; program.predicates.len()];
    for stratum in &program.strata {
        stratum.predicates.iter().for_each(|predicate| recursive[predicate.0] = stratum.recursive);
    }
    let mut classes: IndexMap<usize, ColumnClass> = IndexMap::new();
    for (at, predicate) in program.predicates.iter().enumerate() {
        for (column, ty) in predicate.columns.iter().map(|column| column.ty).enumerate() {
            let empty = ColumnClass { columns: vec![], constants: vec![], ty, recursive: false };
            let class =
                classes.entry(links.linked.find_mut(links.first_column[at] + column)).or_insert(empty);
            class.columns.push((PredicateId(at), column));
            class.recursive |= recursive[at];
        }
    }
    for (node, constant) in links.constants {
        if let Some(class) = classes.get_mut(&links.linked.find_mut(node)) {
            class.constants.push(constant);
        }
    }
    classes.into_values().collect()
}

impl Links {
    fn conjunction(&mut self, literals: &[Literal]) {
        for literal in literals {
            match literal {
                Literal::Atom(atom) => self.atom(atom),
                Literal::Compare(test) if test.op == CompareOp::Equal => {
                    for (one, other) in [(&test.left, &test.right), (&test.right, &test.left)] {
                        if let (Some(variable), Expr::Term(term)) = (one.as_variable(), other) {
                            self.link(self.first_variable + variable.0, term);
                        }
                    }
                }
                _ => literal.conjunctions().iter().for_each(|inner| self.conjunction(inner)),
            }
        }
    }

    fn atom(&mut self, atom: &Atom) {
        for (column, term) in atom.terms.iter().enumerate() {
            self.link(self.first_column[atom.predicate.0] + column, term);
        }
    }

    fn link(&mut self, node: usize, term: &Term) {
        match term {
            Term::Variable(variable) => drop(self.linked.union(node, self.first_variable + variable.0)),
            Term::Constant(constant) => self.constants.push((node, constant.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::compile;

    #[test]
    fn copied_columns_share_a_class_and_computed_ones_do_not() {
        let program = compile(
            "edge(x, y, w) -> int(x), int(y), int(w).
             seen(y) <- y = 7 ; seen(x), edge(x, y, _).
             cost(w + 1) <- edge(_, _, w).",
        );
        let column = |name, at| (program.predicate(name).unwrap(), at);
        let class =
            |columns, constants, recursive| ColumnClass { columns, constants, ty: Type::Int, recursive };
        let expected = [
            class(vec![column("edge", 0), column("edge", 1), column("seen", 0)], vec![Value::Int(7)], true),
            class(vec![column("edge", 2)], vec![], false),
            class(vec![column("cost", 0)], vec![], false),
        ];
        assert_eq!(column_classes(&program), expected);
    }
}

//! A fact table with its dimensions, as a star or a snowflake, and a function for each column.
//!
//! ```text
//! table0(a, b, c) -> ...              col1[b] = a <- table0(a, b, _).
//! table3(a, b, c, d) -> ...           col4[a, c] = d <- table3(a, _, c, d).
//! ```

use itertools::Itertools;
use rand::prelude::*;

use super::definitions::types;
use super::scope::{Role, Scope};
use super::values::pick;
use super::{Draft, Drawer, Generator};
use crate::syntax::{Kind, Literal, Predicate, Rule, Term, Variable};
use crate::value::{Row, Type, Value};

struct Column {
    role: Option<Role>,
    values: Vec<Value>,
}

impl Generator {
    pub fn add_tables(&mut self) {
        let size = self.domain.size();
        let mut keys = Vec::new();
        for _ in 0..self.rng.random_range(2..=3) {
            let ty = pick(&mut self.rng, &[Type::Int, Type::Int, Type::Int, Type::String, Type::Datetime]);
            let most = pick(&mut self.rng, &[5, 25, size / 4 + 3, size]);
            let (values, table) =
                (self.domain.members(&mut self.rng, ty, most), self.program.predicates.len());
            let key = || Column { role: Some(Role { table, part: 0 }), values: values.clone() };
            let parents = keys.iter().filter(|_| self.rng.random_bool(0.4)).collect_vec();
            self.add_table(vec![key()], &parents, 2);
            keys.push(key());
        }
        // Its key is that of the last dimension and a line number.
        let (owner, most_lines) = (keys.pop().expect("there are dimensions"), (self.limit / 5).min(size * 8));
        let lines = most_lines.div_ceil(owner.values.len()) as i64;
        let rows = owner
            .values
            .iter()
            .flat_map(|key| (0..self.rng.random_range(0..=2 * lines)).map(move |at| (key, at)));
        let (owners, numbers) = rows
            .map(|(key, at)| (key.clone(), Value::Int(at)))
            .chain([(owner.values[0].clone(), Value::Int(-1))])
            .unzip();
        let line = Role { table: self.program.predicates.len(), part: 1 };
        let key = vec![Column { values: owners, ..owner }, Column { role: Some(line), values: numbers }];
        self.add_table(key, &keys.iter().collect_vec(), 4);
    }

    /// Adds a table with a column for each of `parents`, and a function for each column that makes one.
    fn add_table(&mut self, mut columns: Vec<Column>, parents: &[&Column], attributes: usize) {
        let (rng, count, width) = (&mut self.rng, columns[0].values.len(), columns.len());
        for parent in parents {
            let dangling = pick(rng, &[0.0, 0.1]);
            let reference = |_| match rng.random_bool(dangling) {
                true => self.domain.member(rng, parent.values[0].ty()),
                false => pick(rng, &parent.values),
            };
            columns.push(Column { role: parent.role, values: (0..count).map(reference).collect() });
        }
        for _ in 0..attributes {
            let (ty, distinct) = (self.domain.ty(rng), pick(rng, &[3, 7, count, count]));
            let choices = self.domain.column(rng, ty, distinct);
            columns.push(Column { role: None, values: (0..count).map(|_| pick(rng, &choices)).collect() });
        }
        let mut order = (0..columns.len()).collect_vec();
        if rng.random_bool(0.7) {
            order.shuffle(rng);
        }
        let row = |at: usize| order.iter().map(|&column| columns[column].values[at].clone()).collect::<Row>();
        let place = |column| order.iter().position(|&it| it == column).expect("the order has every column");
        let mut rows = (0..count).map(row).collect_vec();
        // Some keys come again: in equal rows, or in rows that differ in the last attribute.
        let (repeats, differ) = (pick(rng, &[0, 0, 0, 1, count / 3]), rng.random_bool(0.7));
        for _ in 0..repeats {
            let (mut row, at) = (pick(rng, &rows), place(columns.len() - 1));
            if differ {
                row[at] = self.domain.member(rng, row[at].ty());
            }
            rows.push(row);
        }
        if rng.random() {
            rows.shuffle(rng);
        }
        let (name, types) =
            (format!("table{}", self.program.predicates.len()), rows[0].iter().map(Value::ty).collect());
        let table = Predicate { inputs: rows, ..Predicate::new(name, types, Kind::Relation) };
        self.model.add(&table).expect("a relation takes any rows");
        self.roles.insert(table.name.clone(), order.iter().map(|&column| columns[column].role).collect());
        self.program.predicates.push(table.clone());

        let key = (0..width).map(place).collect_vec();
        let first = if self.rng.random_bool(0.2) { 0 } else { width };
        for value in (first..columns.len()).map(place) {
            for kind in [Kind::Function(width), Kind::Relation] {
                let draft = self.drawer().projection(&table, &key, value, kind);
                if let Ok(model) = self.model_with(&draft) {
                    self.model = model;
                    self.accept(draft);
                    break;
                }
            }
        }
    }
}

impl Drawer<'_> {
    /// A function of any one column of any predicate, which is unlikely to be a key.
    pub fn column(&mut self) -> Option<Draft> {
        let table =
            self.complete.iter().filter(|it| it.types.len() > 1 && !it.inputs.is_empty()).choose(self.rng)?;
        let columns = (0..table.types.len()).choose_multiple(self.rng, 2);
        Some(self.projection(table, &columns[..1], columns[1], Kind::Function(1)))
    }

    fn projection(&mut self, table: &Predicate, key: &[usize], value: usize, kind: Kind) -> Draft {
        let (mut scope, kept) = (Scope::default(), [key, &[value]].concat());
        self.scan(table, &mut scope);
        let head: Vec<Variable> = kept.iter().map(|&column| scope.bound[column]).collect();
        let terms =
            scope.bound.iter().map(|it| if head.contains(it) { Term::Variable(*it) } else { Term::Wildcard });
        let body = vec![Literal::Atom(table.atom(terms))];
        let mut draft = Draft { scope, ..Draft::default() };
        let column = self.introduce(&mut draft, "col", types(&head), kind);
        draft.rules.push(Rule::new(vec![column.atom(head)], body));
        draft
    }
}

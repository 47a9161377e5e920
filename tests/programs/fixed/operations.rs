//! Every operation on awkward values, and on decimals of each way that a column can store them.
//!
//! Each rule would be a kernel to compile, so these run on the CPU alone. What they test beyond the functions
//! themselves is the planner's choice of scales and ranges, which is the same for both devices.

use corsac::Device;
use itertools::{Itertools, iproduct};

use super::assert_right;
use crate::builtin::{Comparator, Function, Operator};
use crate::case::Case;
use crate::generate::{EXTREME_DECIMALS, EXTREME_FLOATS, EXTREMES};
use crate::oracle::calendar::{self, DAY, midnight};
use crate::syntax::{Kind, Literal, Predicate, Program, Rule, Term, Variable};
use crate::value::{Type, Value};

/// Inputs of one column, and rules that each compute one thing for all combinations of some of them.
#[derive(Default)]
struct Table(Program);

impl Table {
    fn input(&mut self, values: impl IntoIterator<Item = Value>) -> Predicate {
        let inputs = values.into_iter().map(|value| vec![value]).collect_vec();
        let name = format!("in{}", self.0.predicates.len());
        let input = Predicate::new(name, vec![inputs[0][0].ty()], Kind::Relation);
        self.0.predicates.push(Predicate { inputs, ..input.clone() });
        input
    }

    /// `last` is given a variable for each input.
    fn rule(&mut self, inputs: &[&Predicate], last: impl FnOnce(Vec<Term>) -> Outcome) {
        let variable = |number, ty| Term::Variable(Variable { number, ty });
        let mut head = inputs.iter().enumerate().map(|(at, it)| variable(at, it.types[0])).collect_vec();
        let mut body =
            inputs.iter().zip(&head).map(|(it, term)| Literal::Atom(it.atom([term.clone()]))).collect_vec();
        match last(head.clone()) {
            Outcome::Value(term) => head.push(term),
            Outcome::Test(literal) => body.push(literal),
        }
        let name = format!("out{}", self.0.predicates.len());
        let output = Predicate::new(name, head.iter().map(Term::ty).collect(), Kind::Relation);
        self.0.layers.push(vec![Rule::new(vec![output.atom(head)], body)]);
        self.0.predicates.push(output);
    }

    fn operators(&mut self, left: &Predicate, right: &Predicate) {
        for operator in Operator::ALL {
            self.rule(&[left, right], |it| {
                Outcome::Value(Term::arithmetic(it[0].clone(), operator, it[1].clone()))
            });
        }
        for comparator in
            [Comparator::Equal, Comparator::NotEqual, Comparator::Less, Comparator::GreaterOrEqual]
        {
            self.rule(&[left, right], |it| {
                Outcome::Test(Literal::Compare(it[0].clone(), comparator, it[1].clone()))
            });
        }
    }

    fn call(&mut self, function: Function, arguments: &[&Predicate]) {
        self.rule(arguments, |terms| Outcome::Value(Term::Call(function, terms)));
    }

    fn check(self) {
        assert_right(&Case { heavy: true, ..Case::from_oracle(&self.0) }, Device::Cpu);
    }
}

enum Outcome {
    Value(Term),
    Test(Literal),
}

fn awkward(ty: Type) -> Vec<Value> {
    match ty {
        Type::Int => {
            EXTREMES.into_iter().chain([3, -13, 10_i64.pow(18), 1 - 10_i64.pow(18)]).map(Value::Int).collect()
        }
        Type::Decimal => EXTREME_DECIMALS.map(Value::Decimal).to_vec(),
        Type::Float => EXTREME_FLOATS.map(Value::float).to_vec(),
        Type::Datetime => {
            let dates =
                [(1900, 2, 28), (1970, 1, 1), (2000, 1, 31), (2000, 2, 29), (2000, 3, 31), (2001, 2, 28)];
            let times = dates.map(|(year, month, day)| midnight(year, month, day));
            let others = [*calendar::RANGE.start(), *calendar::RANGE.end(), -1, times[3] + DAY / 2];
            times.into_iter().chain(others).map(Value::Datetime).collect()
        }
        Type::String => {
            let numbers = ["-7", "007", "0.50", "-9223372036854775808", "9223372036854775808", "true", "1 2"];
            ["", "a", "aé\u{1f98a}B", "É", "\u{ff5e}"].into_iter().chain(numbers).map(Value::string).collect()
        }
        _ => vec![Value::Boolean(false), Value::Boolean(true)],
    }
}

#[test]
fn on_awkward_values() {
    let mut table = Table::default();
    let inputs = Type::PRIMITIVE.map(|ty| table.input(awkward(ty)));
    let input = |ty| inputs.iter().find(|it| it.types[0] == ty).expect("each type has an input");
    for (left, right) in iproduct!(Type::NUMERIC, Type::NUMERIC) {
        table.operators(input(left), input(right));
    }
    for function in Function::all().into_iter().filter(|&it| it != Function::CreateDatetime) {
        table.call(function, &function.signature().0.into_iter().map(input).collect_vec());
    }
    let fields: [&[i64]; 6] =
        [&[0, 1900, 2000, 10_000], &[0, 2, 12, 13], &[0, 29, 31], &[23, 24], &[-1, 59], &[0, 60]];
    let fields = fields.map(|ints| table.input(ints.iter().copied().map(Value::Int)));
    table.call(Function::CreateDatetime, &fields.each_ref());
    table.check();
}

/// The mantissas reach the edge of 32 or of 64 bits, or of what a decimal holds.
#[test]
fn on_decimals_of_each_scale_and_size() {
    let mut table = Table::default();
    let shapes = [
        (0, 7),
        (0, 999_999_999_999_999_999),
        (2, 1250),
        (2, i64::MAX),
        (9, 3_037_000_500),
        (10, 15),
        (18, 5),
        (18, i64::MAX),
    ];
    let mut columns = shapes
        .map(|(scale, most)| {
            table.input([-most, -1, 0, 3, most / 2, most].map(|it| Value::decimal(it, scale)))
        })
        .to_vec();
    columns.push(table.input([Value::decimal(1, 1), Value::decimal(25, 1)]));
    columns.push(table.input(awkward(Type::Decimal)));
    let ints = table.input([-3, 0, 2, 1000].map(Value::Int));
    for (left, right) in iproduct!(&columns, &columns) {
        table.operators(left, right);
        table.call(Function::Max(Type::Decimal), &[left, right]);
    }
    let unary = Function::all().into_iter().filter(|function| function.signature().0 == [Type::Decimal]);
    for (column, function) in iproduct!(&columns, unary) {
        table.call(function, &[column]);
    }
    columns.iter().for_each(|column| table.operators(column, &ints));
    table.check();
}

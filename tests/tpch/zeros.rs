//! SQL gives 0 where a group has no rows of some kind, and an aggregate gives no tuple. Generated data has
//! rows of every kind, so these cases have one line of their own.

use corsac::Device;

use crate::query::{self, Query};

const FACTS: &str = r#"
    part(1, "azure", "Manufacturer#1", "Brand#11", "SMALL PLATED TIN", 1, "SM BOX", 9.5, "").
    orders(1, 1, "F", 19, "1994-01-01", "5-LOW", "Clerk#1", 0, "").
    lineitem(1, 1, 1, 1, 2, 19, 0, 0, "A", "F", "1994-02-01", "1994-02-02", "1994-02-03", "NONE", "MAIL", "").
"#;

fn answer(query: Query) -> String {
    query::open(&(query.text() + FACTS), query::on(Device::Cpu)).and_then(query::answer).unwrap()
}

#[test]
fn q12_counts_no_urgent_lines_as_zero() {
    assert_eq!(answer(Query::new(12)), "0\tMAIL\t0\t1\n");
}

#[test]
fn q14_gives_zero_for_a_month_with_no_promotion() {
    assert_eq!(answer(Query { number: 14, parameters: vec![r#"start[] = "1994-02-01"."#] }), "0\t0\n");
}

#[test]
fn q14_gives_no_row_for_a_month_with_no_lines() {
    assert_eq!(answer(Query::new(14)), "");
}

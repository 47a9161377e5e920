//! What right programs lower to.

use corsac_frontend::{Literal, RuleId, Value, compile};
use expect_test::expect;

use crate::{accept, check_core, source};

#[test]
fn facts_rules_and_declarations() {
    let text = "
        path(x, y) :- edge(x, y).  // Used before it is declared.
        +path(x, z) <- path(x, y), /* one more step */ edge(y, z).
        edge(from, to) -> string(to), string(from).
        +edge(\"a\", \"b\"), edge(\"b\", \"c\") <- .
        done() -> .
        done().";
    check_core(
        text,
        expect![[r#"
            path(_1, _2) -> string(_1), string(_2). // inferred
            edge(from, to) -> string(from), string(to).
            edge("a", "b").
            edge("b", "c").
            done() -> .
            done().

            // stratum 0, recursive: path
            path(x, y) <- edge(x, y).
            path(x, z) <- path(x, y), edge(y, z).
        "#]],
    );
}

#[test]
fn names() {
    let text = "java:lang:Größe$1(1). _(?x, 名前, _rest) <- java:lang:Größe$1(?x), 名前 = ?x, _rest = 名前.
                port(port) <- _(port, _, _). integer(1). int_of(1).";
    check_core(
        text,
        expect![[r#"
            java:lang:Größe$1(_1) -> int(_1). // inferred
            java:lang:Größe$1(1).
            _(_1, _2, _3) -> int(_1), int(_2), int(_3). // inferred
            port(_1) -> int(_1). // inferred
            integer(_1) -> int(_1). // inferred
            integer(1).
            int_of(_1) -> int(_1). // inferred
            int_of(1).

            // stratum 0: _
            _(?x, 名前, _rest) <- java:lang:Größe$1(?x), 名前 = ?x, _rest = 名前.

            // stratum 1: port
            port(port) <- _(port, _1, _2).
        "#]],
    );
}

#[test]
fn integers_and_constant_arithmetic() {
    let text = "n(0x2F, 0b101, 007, 0xFFFFFFFFFFFFFFFF).
                n(-9223372036854775808, 9223372036854775807 + 1, -9223372036854775808 / -1, --3).
                n(-7 / 2, -7 % 2, int:mod[7, -2], 10 - 2 - 3 * (1 + 1)).";
    check_core(
        text,
        expect![[r#"
            n(_1, _2, _3, _4) -> int(_1), int(_2), int(_3), int(_4). // inferred
            n(47, 5, 7, -1).
            n(-9223372036854775808, -9223372036854775808, -9223372036854775808, 3).
            n(-3, -1, 1, 2).
        "#]],
    );
}

#[test]
fn strings() {
    let text = concat!(
        r#"s(""). s("a. // (" "b"). s("\t\"\'\\\b\u00e9\uD83E\uDD8A")."#,
        "s(\"\"\"one \"line\"\r\ntwo\"\"\")."
    );
    check_core(
        text,
        expect![[r#"
            s(_1) -> string(_1). // inferred
            s("").
            s("a. // (b").
            s("\t\"'\\\u0008é🦊").
            s("one \"line\"\ntwo").
        "#]],
    );
}

#[test]
fn narrow_spellings_give_a_range() {
    let text = "p(a, b, c, d, e) -> int32(a), int[8](b), uint[16](c), uint64(d), int64(e).";
    let program = accept(text);
    let ranges: Vec<_> = program.predicates[0].columns.iter().map(|column| column.range.clone()).collect();
    assert_eq!(
        ranges,
        [Some(-(1 << 31)..=(1 << 31) - 1), Some(-128..=127), Some(0..=65535), Some(0..=i64::MAX), None]
    );
    check_core(
        text,
        expect![[r#"
            p(a, b, c, d, e) -> int32(a), int8(b), uint16(c), uint64(d), int(e).
        "#]],
    );
}

#[test]
fn computed_arguments_become_equations_in_their_own_conjunction() {
    check_core(
        "q(1, 2). p(x + 1, -x) <- q(x, x * 2), !q(x - (1 - x), _).",
        expect![[r#"
            q(_1, _2) -> int(_1), int(_2). // inferred
            q(1, 2).
            p(_1, _2) -> int(_1), int(_2). // inferred

            // stratum 0: p
            p(_4, _5) <- q(x, _2), _2 = x * 2, !(q(_3, _1), _3 = x - (1 - x)), _4 = x + 1, _5 = 0 - x.
        "#]],
    );
}

#[test]
fn comparisons_chains_and_type_atoms() {
    let text = r#"
        p(x, y) <- 0 < x + 1 <= 9, 2 * y = x, y = 3, int(y), ! (x) = 4, int:mod(x, 2, 0).
        q(s) <- s = "a", (string(s) ; s >= "b")."#;
    check_core(
        text,
        expect![[r#"
            p(_1, _2) -> int(_1), int(_2). // inferred
            q(_1) -> string(_1). // inferred

            // stratum 0: p
            p(x, y) <- 0 < x + 1, x + 1 <= 9, 2 * y = x, y = 3, !(x = 4), x % 2 = 0.

            // stratum 1: q
            q(s) <- s = "a", (s = s ; s >= "b").
        "#]],
    );
}

#[test]
fn formulas_nest_freely() {
    check_core(
        "a(1). p(x) <- ((a(x)), (x > 1 ; !!a(x), !(a(y), (y < x ; y = 7)))) ; x = 0.",
        expect![[r#"
            a(_1) -> int(_1). // inferred
            a(1).
            p(_1) -> int(_1). // inferred

            // stratum 0: p
            p(x) <- (a(x), (x > 1 ; !!a(x), !(a(y), (y < x ; y = 7))) ; x = 0).
        "#]],
    );
}

#[test]
fn each_branch_has_its_own_variables() {
    check_core(
        r#"a(1). b(1, 2). d(1, "s"). p(x) <- a(x), !b(x, z) ; a(x), !d(x, z), b(z_1, _)."#,
        expect![[r#"
            a(_1) -> int(_1). // inferred
            a(1).
            b(_1, _2) -> int(_1), int(_2). // inferred
            b(1, 2).
            d(_1, _2) -> int(_1), string(_2). // inferred
            d(1, "s").
            p(_1) -> int(_1). // inferred

            // stratum 0: p
            p(x) <- (a(x), !b(x, z) ; a(x), !d(x, z_2), b(z_1, _1)).
        "#]],
    );
}

#[test]
fn shared_variables_are_those_of_enclosing_scopes() {
    let rule = &accept("e(1, 2). p(x) <- e(x, y), !(e(y, z), (e(z, w) ; e(x, w))).").rules[0];
    let shared = |literal: &Literal| -> Vec<_> {
        literal.variables().iter().map(|id| &rule.variables[id.0].name).collect()
    };
    assert_eq!(shared(&rule.body[1]), ["x", "y"]);
    assert_eq!(shared(&rule.body[1].conjunctions()[0][1]), ["x", "z"]);
}

#[test]
fn types_flow_across_rules_and_default_to_int() {
    check_core(
        r#"a(x) <- b(x). b(x) <- c(y), x = y. c("s"). idle(x) <- idle(x)."#,
        expect![[r#"
            a(_1) -> string(_1). // inferred
            b(_1) -> string(_1). // inferred
            c(_1) -> string(_1). // inferred
            c("s").
            idle(_1) -> int(_1). // inferred

            // stratum 0: b
            b(x) <- c(y), x = y.

            // stratum 1: a
            a(x) <- b(x).

            // stratum 2, recursive: idle
            idle(x) <- idle(x).
        "#]],
    );
}

#[test]
fn a_rule_with_several_heads_can_be_in_several_strata() {
    let text = "top(x) <- n(x), !odd(x). n(0).
                even(x), seen(x) <- n(x) ; odd(x - 1), n(x).
                odd(x) <- even(x - 1), n(x).";
    check_core(
        text,
        expect![[r#"
            top(_1) -> int(_1). // inferred
            n(_1) -> int(_1). // inferred
            n(0).
            odd(_1) -> int(_1). // inferred
            even(_1) -> int(_1). // inferred
            seen(_1) -> int(_1). // inferred

            // stratum 0, recursive: odd, even
            even(x), seen(x) <- (n(x) ; odd(_1), _1 = x - 1, n(x)).
            odd(x) <- even(_1), _1 = x - 1, n(x).

            // stratum 1: top
            top(x) <- n(x), !odd(x).

            // stratum 2: seen
            even(x), seen(x) <- (n(x) ; odd(_1), _1 = x - 1, n(x)).
        "#]],
    );
}

#[test]
fn several_sources_form_one_program() {
    let declaration = "e(x) -> string(x).\r\n";
    let program = compile(&[
        source("a.logic", &format!("\u{FEFF}{declaration}e(\"é\"). p(x) <- e(x) ; !q(), x = \"\".\r\n")),
        source("b.logic", &format!("q().\n{declaration}")),
    ])
    .unwrap();
    let e = &program[program.predicate("e").unwrap()];
    assert_eq!(e.place.to_string(), "a.logic:1:1");
    assert_eq!(program[RuleId(0)].place.to_string(), "a.logic:2:9");
    assert_eq!(e.facts, [[Value::String("é".into())]]);
    assert_eq!(program.predicate("x"), None);

    let mut read = Vec::new();
    program[RuleId(0)].for_each_atom(|atom| read.push(&program[atom.predicate].name));
    assert_eq!(read, ["e", "q"]);
}

#[test]
fn an_empty_program_is_a_program() {
    assert!(accept(" // nothing\n/* at all */").predicates.is_empty());
}

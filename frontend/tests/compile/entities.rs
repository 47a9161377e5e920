//! Entity types, reference modes, constructors and hierarchies.

use expect_test::expect;
use itertools::Itertools;

use crate::{accept, check_clauses, check_core, check_errors};

#[test]
fn a_reference_mode_loads_shows_creates_and_finds() {
    check_core(
        r#"port(p), code(p:c) -> uint8(c).
           closed(p) -> port(p).
           closed(3).
           +port(p), +code(p : 7).
           open(p) <- port(p), !closed(p), p != 9, closed(4)."#,
        expect![[r#"
            port(p) -> entity(p). // shown as port$shown, loaded as port$loaded
            code[p] = c -> entity(p), uint8(c). // shown as code$shown, loaded as code$loaded
            closed(p) -> entity(p). // shown as closed$shown, loaded as closed$loaded
            open(_1) -> entity(_1). // inferred, shown as open$shown
            port$loaded(p) -> uint8(p).
            code$loaded[p] = c -> uint8(p), uint8(c).
            closed$loaded(p) -> uint8(p).
            closed$loaded(3).
            port$shown(p) -> int(p).
            code$shown(p, c) -> int(p), uint8(c).
            closed$shown(p) -> int(p).
            open$shown(_1) -> int(_1).

            // stratum 0: port
            port(p), code[p] = 7 <- p = construct:1[7].
            port(_2), code[_2] = _1 <- port$loaded(_1), _2 = construct:1[_1].
            code[_3] = _2, code[_3] = _1, port(_3) <- code$loaded[_1] = _2, _3 = construct:1[_1].
            closed(_2), code[_2] = _1, port(_2) <- closed$loaded(_1), _2 = construct:1[_1].

            // stratum 1: code
            port(p), code[p] = 7 <- p = construct:1[7].
            port(_2), code[_2] = _1 <- port$loaded(_1), _2 = construct:1[_1].
            code[_3] = _2, code[_3] = _1, port(_3) <- code$loaded[_1] = _2, _3 = construct:1[_1].
            closed(_2), code[_2] = _1, port(_2) <- closed$loaded(_1), _2 = construct:1[_1].

            // stratum 2: closed
            closed(_2), code[_2] = _1, port(_2) <- closed$loaded(_1), _2 = construct:1[_1].

            // stratum 3: open
            open(p) <- port(p), !closed(p), _1 != 9, code[p] = _1, closed(_2), code[_2] = 4.

            // stratum 4: port$shown
            port$shown(_2) <- port(_1), code[_1] = _2.

            // stratum 5: code$shown
            code$shown(_3, _2) <- code[_1] = _2, code[_1] = _3.

            // stratum 6: closed$shown
            closed$shown(_2) <- closed(_1), code[_1] = _2.

            // stratum 7: open$shown
            open$shown(_2) <- open(_1), code[_1] = _2.
        "#]],
    );
}

#[test]
fn a_constructor_creates_in_heads_and_matches_in_bodies() {
    check_clauses(
        "node(n) -> . inner(n) -> node(n). pair(n) -> inner(n). lang:entity(`pair).
         leaf[] = n -> node(n). lang:constructor(`leaf).
         wrap[m, d] = n -> node(m), int(d), pair(n). lang:skolem(`wrap).
         leaf[] = _.
         wrap[m, d + 1] = n <- wrap[_, d] = m, d < 3 ; leaf[] = m, d = 0.",
        expect![[r#"
            leaf[] = _1, node(_1) <- _1 = construct:3[].
            wrap[m, _2] = n, pair(n), inner(n), node(n) <- (wrap[_1, d] = m, d < 3 ; leaf[] = m, d = 0), _2 = d + 1, n = construct:4[m, _2].
        "#]],
    );
}

#[test]
fn a_subtype_can_pick_from_its_supertype() {
    check_clauses(
        "a(x) -> . b(x) -> a(x). c(x) -> b(x). d(x) -> b(x). lang:isEntity[`c] = true. lang:entity(`d).
         c(x) <- a(x).
         d(x) <- b(x), !c(x).",
        expect![[r#"
            c(x), b(x) <- a(x).
            d(x) <- b(x), !c(x).
        "#]],
    );
}

#[test]
fn only_what_may_fail_is_checked() {
    let schema = "a(x), id(x:i) -> int(i). b(x) -> a(x). mk[i] = x -> int(i), b(x). lang:constructor(`mk). r(x) -> b(x).";
    let checks = |rules: &str| accept(&format!("{schema} {rules}")).constraints.len();
    assert_eq!(checks("mk[1] = x, r(x). +r(2). r(x) <- a(x), (b(x) ; mk[_] = x). r(x), b(x) <- a(x)."), 0);
    assert_eq!(checks("r(x) <- a(x). r(x) <- id(x:1)."), 1);
    assert_eq!(checks("mk[1] = x <- b(x)."), 1);
}

#[test]
fn a_colon_ends_the_entity_of_a_reference_mode() {
    check_clauses(
        r#"code(?p, ?s) -> int(?p), string(?s). n:f[1] = 1. k(1).
           a(?p) <- code(?p:?s), code(_:?s + "x"), code(?p:"y"), code(?p:int:string:convert[?p]), k(n:f[?p])."#,
        expect![[r#"
            n:f[1] = 1.
            k(1).
            a(?p) <- code(?p, ?s), code(_1, _3), _3 = ?s + "x", code(?p, "y"), code(?p, _4), int:string:convert(?p, _4), k(_2), n:f[?p] = _2.
        "#]],
    );
}

#[test]
fn hierarchies() {
    check_clauses(
        r#"trip(_) -> . stop(s) -> . day(1).
           +trip(_) { +crew[] = 4, +via(+stop(_) { +name[] = "Kiel" }) } <- day(d).
           small(t) <- trip(t) { crew[] = 4 }."#,
        expect![[r#"
            day(1).
            trip(_1), stop(_2), name[_2] = "Kiel", crew[_1] = 4, via(_1, _2) <- day(d), _1 = construct:8388608[d], _2 = construct:8388609[d].
            small(t) <- trip(t), crew[t] = 4.
        "#]],
    );
}

#[test]
fn entities_with_no_name_are_not_shown_by_name() {
    let declarations =
        "port(p), code(p:c) -> string(c). mk[i] = p -> int(i), port(p). lang:constructor(`mk).";
    let shown = |rule: &str| accept(&format!("{declarations} {rule}")).predicates[0].shown_as.is_some();
    assert!(shown(r#"mk[1] = p, code(p:"a")."#));
    assert!(!shown("mk[1] = p."));
}

#[test]
fn rows_that_are_written_as_rules_become_one_rule() {
    let row =
        |i| format!("+port(p), +code(p:{i}), +size[p] = {i}.5. +lane(a, b) <- code(a:{i}), code(b:-1).");
    let program =
        accept(&format!("port(p), code(p:c) -> int(c). {}", Vec::from_iter((0..1000).map(row)).concat()));
    let printed = program.to_string();
    let rules = printed.lines().filter(|line| line.contains("$data") && line.contains(" <- "));
    expect![[r#"
        port(p), code[p] = _1, size[p] = _2 <- p = construct:1[_1], port$data(_1, _2).
        lane(a, b) <- code[a] = _1, code[b] = _2, lane$data(_1, _2)."#]]
    .assert_eq(&rules.unique().join("\n"));
    assert!(printed.contains("port$data(999, 999.5d).") && program.rules.len() < 10);
}

#[test]
fn mistakes() {
    check_errors(
        &[
            "a(x) -> . b(x) -> . p(x) <- a(x), b(x). q(x) <- a(x), a(y), x < y. a(1).",
            "a(x) -> . k(1). a(x) <- k(_). a(y).",
            "a(x), id(x:i) -> int(i). a(x), name(x:s) -> string(s). a(\"one\"). a(x) <- k(x), x > 0.5. k(0.5).",
            "a(x) -> b(x). b(x) -> a(x). lang:entity(`a). f[x] = y -> int(x), int(y). lang:constructor(`f).",
            "id(x:i) -> int(x), int(i). p(x) <- id(x, _) { x > 1 }.",
        ],
        expect![[r#"
            a(x) -> . b(x) -> . p(x) <- a(x), b(x). q(x) <- a(x), a(y), x < y. a(1).
              1:37: argument 1 of `b` is an entity of `b`, but this is an entity of `a`
                use an entity of `b` here, or change a.logic:1:11, which calls for one
              1:61: entities have no order
                compare them with `=` or `!=`, or compare their reference modes' values
              1:70: argument 1 of `a` is an entity of `a`, but this is an int
                use an entity of `a` here, or change a.logic:1:1, which calls for one
            a(x) -> . k(1). a(x) <- k(_). a(y).
              1:19: the entity `x` is not bound
                use it in a positive atom of the body, or create `x` with a constructor or a reference mode in the head
              1:33: the entity `y` is not bound
                add a body that binds it, or create `y` with a constructor or a reference mode in the head
            a(x), id(x:i) -> int(i). a(x), name(x:s) -> string(s). a("one"). a(x) <- k(x), x > 0.5. k(0.5).
              1:32: `a` cannot have another reference mode
                a type and its subtypes share one; declare this as a function
              1:58: argument 1 of `a` is an entity of `a`, but this is a string
                use an entity of `a` here, or change a.logic:1:1, which calls for one
              1:68: argument 1 of `a` is an entity of `a`, but this is a decimal
                use an entity of `a` here, or change a.logic:1:1, which calls for one
            a(x) -> b(x). b(x) -> a(x). lang:entity(`a). f[x] = y -> int(x), int(y). lang:constructor(`f).
              1:29: `a` is not declared as an entity type, or as a subtype of one
                write `a(x) -> .`, or `a(x) -> supertype(x).`
              1:74: `f` cannot be a constructor
                declare it as a function to an entity: `f[k] = e -> int(k), thing(e).`
            id(x:i) -> int(x), int(i). p(x) <- id(x, _) { x > 1 }.
              1:1: a reference mode links an entity with a primitive value
                declare it like `port(p), code(p:c) -> string(c).`
              1:45: a hierarchy has an atom with an argument before `{`, and only atoms inside
                write it like `+trip(t) { +crew[] = 4, +stop(1) }`
        "#]],
    );
}

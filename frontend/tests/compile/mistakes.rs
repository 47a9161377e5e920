//! Programs that parse and are wrong.

use corsac_frontend::compile;
use expect_test::expect;

use crate::{check_errors, source};

#[test]
fn every_error_is_reported_at_once_in_source_order() {
    let rules = r#"wins(x) <- move(x, y), !loses(y).
loses(x) <- wins(x), move(x).
pair(x, other) <- broken(x), move(x, "far").
"#;
    let data = "move(x, y) -> int(x), int(y).\nbroken(1, .\n";
    let errors = compile(&[source("rules.logic", rules), source("data.logic", data)]).unwrap_err();
    expect![[r#"
        rules.logic:1:25: error: recursion through negation: `wins` negates `loses`, which reads `wins`
         1 | wins(x) <- move(x, y), !loses(y).
           |                         ^^^^^^^^
           = help: a predicate must be complete before it is negated; remove one step of this cycle

        rules.logic:2:22: error: `move` takes 2 arguments, but is given 1
         2 | loses(x) <- wins(x), move(x).
           |                      ^^^^^^^
           = help: use the same number of arguments as at data.logic:1:1

        rules.logic:3:9: error: `other` is not bound
         3 | pair(x, other) <- broken(x), move(x, "far").
           |         ^^^^^
           = help: use `other` in a positive atom of the body, or set it with `other = ...`

        rules.logic:3:38: error: argument 2 of `move` is an int, but this is a string
         3 | pair(x, other) <- broken(x), move(x, "far").
           |                                      ^^^^^
           = help: use an int here, or change data.logic:1:1, which calls for one

        data.logic:2:11: error: expected a value, found `.`
         2 | broken(1, .
           |           ^
           = help: add a variable, a number or a string, or remove the symbol before this"#]]
    .assert_eq(&errors.to_string());
}

#[test]
fn predicates() {
    check_errors(
        &[
            "edge(1, 2). p(x) <- egde(x, _), egde(_, x).",
            "p(x) <- other(x), other(x, x).",
            "q(x) <- p(x, x). p(1). p().",
            "p(x) -> int(x). p(y) -> int(y). p(x) -> string(x).",
        ],
        expect![[r#"
            edge(1, 2). p(x) <- egde(x, _), egde(_, x).
              1:21: `egde` has no declaration, fact or rule
                did you mean `edge`?
            p(x) <- other(x), other(x, x).
              1:9: `other` has no declaration, fact or rule
                give it a fact or a rule, or declare it as an input: `other(x) -> int(x).`
            q(x) <- p(x, x). p(1). p().
              1:9: `p` takes 1 argument, but is given 2
                use the same number of arguments as at a.logic:1:18
              1:24: `p` takes 1 argument, but is given 0
                use the same number of arguments as at a.logic:1:18
            p(x) -> int(x). p(y) -> int(y). p(x) -> string(x).
              1:33: `p` is already declared with other types
                remove this declaration or the one at a.logic:1:1
        "#]],
    );
}

#[test]
fn types() {
    check_errors(
        &[
            r#"p(x) -> int(x). p("a"). p("b")."#,
            r#"q(x) <- p(x), x > 3, x < 9. p("a"). p("b")."#,
            r#"a(1). b("s"). p(x, x) <- a(x), b(x), b(x)."#,
            r#"b("s"). p(x * 2 - x) <- b(x)."#,
            r#"b("s"). b(1 + 2)."#,
            r#"b("s"). p(x) <- b(x), int(x)."#,
        ],
        expect![[r#"
            p(x) -> int(x). p("a"). p("b").
              1:19: argument 1 of `p` is an int, but this is a string
                use an int here, or change a.logic:1:1, which calls for one
              1:27: argument 1 of `p` is an int, but this is a string
                use an int here, or change a.logic:1:1, which calls for one
            q(x) <- p(x), x > 3, x < 9. p("a"). p("b").
              1:15: cannot compare a string with an int
                give both sides one type; the left is a string because of a.logic:1:31
            a(1). b("s"). p(x, x) <- a(x), b(x), b(x).
              1:34: argument 1 of `b` is a string, but this is an int
                use a string here, or change a.logic:1:9, which calls for one
            b("s"). p(x * 2 - x) <- b(x).
              1:11: `*` takes numbers, but this is a string
                convert or replace it; it is a string because of a.logic:1:3
            b("s"). b(1 + 2).
              1:11: argument 1 of `b` is a string, but this is an int
                use a string here, or change a.logic:1:3, which calls for one
            b("s"). p(x) <- b(x), int(x).
              1:27: this is a string, so it cannot be an int
                change or remove the type atom; this is a string because of a.logic:1:3
        "#]],
    );
}

#[test]
fn values() {
    check_errors(
        &[
            "p(x) -> uint[8](x). p(255). p(255 + 1). p(-1).",
            "p(1 / (2 - 2)).",
            "q(1). p(x) <- q(x), 0 < x % 0 < 2.",
        ],
        expect![[r#"
            p(x) -> uint[8](x). p(255). p(255 + 1). p(-1).
              1:31: 256 is out of range for argument 1 of `p`
                use a value from 0 to 255, or declare it as `int`
              1:43: -1 is out of range for argument 1 of `p`
                use a value from 0 to 255, or declare it as `int`
            p(1 / (2 - 2)).
              1:7: division by zero
                this never has a value; change the divisor
            q(1). p(x) <- q(x), 0 < x % 0 < 2.
              1:29: division by zero
                this never has a value; change the divisor
        "#]],
    );
}

#[test]
fn unbound_variables() {
    check_errors(
        &[
            "parent(tom, _).",
            "q(1). p(_) <- q(_).",
            "q(1). p(x) <- q(x), x < y.",
            "p(x) <- int(x).",
            "q(1). p(x) <- !q(x).",
            "e(1, 2). p(x) <- e(x, _), !e(x, z), !e(z, x).",
            "q(1). p(x) <- q(x), !(y > x).",
            "q(1). p(x, y) <- q(x), q(y) ; q(x).",
        ],
        expect![[r#"
            parent(tom, _).
              1:8: `tom` is a variable, and a fact has no body to bind it
                write `"tom"` for a string, or add a body with `<-`
              1:13: `_` is a variable, and a fact has no body to bind it
                `_` matches anything in a body's atom; here, write a value or a bound variable
            q(1). p(_) <- q(_).
              1:9: `_` is not bound
                `_` matches anything in a body's atom; here, write a value or a bound variable
            q(1). p(x) <- q(x), x < y.
              1:25: `y` is not bound
                use `y` in a positive atom of the body, or set it with `y = ...`
            p(x) <- int(x).
              1:3: `x` is not bound
                use `x` in a positive atom of the body, or set it with `x = ...`
            q(1). p(x) <- !q(x).
              1:9: `x` is not bound outside a negation
                use `x` in a positive atom too, or write `_` under `!` for any value
            e(1, 2). p(x) <- e(x, _), !e(x, z), !e(z, x).
              1:33: `z` is not bound outside a negation
                use `z` in a positive atom too, or write `_` under `!` for any value
            q(1). p(x) <- q(x), !(y > x).
              1:23: `y` is not bound
                use `y` in a positive atom of the body, or set it with `y = ...`
            q(1). p(x, y) <- q(x), q(y) ; q(x).
              1:12: `y` is not bound in every branch of a disjunction
                bind `y` in each branch, or outside the disjunction
        "#]],
    );
}

#[test]
fn only_the_causes_of_unbound_variables_are_blamed() {
    check_errors(
        &[
            "p(z + 1) <- z = y * 2, y = x + 1, z > 0.",
            "p(x, y) <- x = a, y = b.",
            "p(x) <- x = y + 1, y = x - 1.",
            "q(1). p(x) <- (q(x), y > 0 ; q(x)), !q(x + 1).",
        ],
        expect![[r#"
            p(z + 1) <- z = y * 2, y = x + 1, z > 0.
              1:28: `x` is not bound
                use `x` in a positive atom of the body, or set it with `x = ...`
            p(x, y) <- x = a, y = b.
              1:16: `a` is not bound
                use `a` in a positive atom of the body, or set it with `a = ...`
              1:23: `b` is not bound
                use `b` in a positive atom of the body, or set it with `b = ...`
            p(x) <- x = y + 1, y = x - 1.
              1:13: `y` is not bound
                use `y` in a positive atom of the body, or set it with `y = ...`
            q(1). p(x) <- (q(x), y > 0 ; q(x)), !q(x + 1).
              1:22: `y` is not bound
                use `y` in a positive atom of the body, or set it with `y = ...`
        "#]],
    );
}

#[test]
fn recursion_through_negation() {
    check_errors(
        &[
            "p() <- !p().",
            "a() <- b(). b() <- c() ; !(d() ; c()). c() <- !d(). d() <- a().",
            "a() <- !b(). b() <- a(). c() <- a(), !!c().",
        ],
        expect![[r#"
            p() <- !p().
              1:9: recursion through negation: `p` negates `p`
                a predicate must be complete before it is negated; remove one step of this cycle
            a() <- b(). b() <- c() ; !(d() ; c()). c() <- !d(). d() <- a().
              1:28: recursion through negation: `b` negates `d`, which reads `a`, which reads `b`
                a predicate must be complete before it is negated; remove one step of this cycle
            a() <- !b(). b() <- a(). c() <- a(), !!c().
              1:9: recursion through negation: `a` negates `b`, which reads `a`
                a predicate must be complete before it is negated; remove one step of this cycle
              1:40: recursion through negation: `c` negates `c`
                a predicate must be complete before it is negated; remove one step of this cycle
        "#]],
    );
}

#[test]
fn the_declaration_suggested_for_an_undefined_predicate_works() {
    let compile =
        |text: String| corsac_frontend::compile(&[corsac_frontend::Source { name: "p.logic".into(), text }]);
    for rule in ["p() <- e().", "p(x) <- e(x).", "p(x, y) <- e(x, y, _)."] {
        let message = compile(rule.into()).unwrap_err().to_string();
        let declaration = message.rsplit('`').nth(1).unwrap();
        assert!(compile(format!("{declaration} {rule}")).is_ok(), "{message}");
    }
}

//! Blocks, and names that are local.

use corsac_frontend::compile;
use expect_test::expect;

use crate::{check_errors, source};

#[test]
fn references_match_the_folders_of_the_sources() {
    let schema = "block(`schema) {
        export(`{ link(a, b) -> int(a), int(b). }), sealed(`{ hub(a) -> int(a). }),
        clauses(`{ link(1, 2). inner(1). hub(a) <- inner(a). /* } */ })
    } <--.";
    let routes = "block(`routes) {
        alias_all(`net:schema), alias(`net:schema, `s), alias(`rail:schema:link, `track),
        export(`{ reach(a) -> int(a). }),
        clauses(`{ inner(a) <- link(a, _), s:hub(a), schema:link(_, a). reach(a) <- inner(a), track(a). link(2, 3). })
    } <-- .";
    let rail = "block(`schema) { export(`{ link(a) -> int(a). }) } <-- .
        block(`later) { inactive(), clauses(`{ -link(1). }) } <-- .";
    let program = compile(&[
        source("work/app/net/schema.logic", schema),
        source("work/app/net/routes.logic", routes),
        source("work/app/rail/schema.logic", rail),
        source("work/app/main.logic", "answer(a) <- net:routes:reach(a)."),
    ])
    .unwrap();
    expect![[r#"
        net:schema:link(a, b) -> int(a), int(b).
        net:schema:link(1, 2).
        net:schema:link(2, 3).
        net:schema:hub(a) -> int(a).
        net:schema:inner(_1) -> int(_1). // inferred
        net:schema:inner(1).
        net:routes:reach(a) -> int(a).
        net:routes:inner(_1) -> int(_1). // inferred
        rail:schema:link(a) -> int(a).
        answer(_1) -> int(_1). // inferred

        // stratum 0: net:schema:hub
        net:schema:hub(a) <- net:schema:inner(a).

        // stratum 1: net:routes:inner
        net:routes:inner(a) <- net:schema:link(a, _1), net:schema:hub(a), net:schema:link(_2, a).

        // stratum 2: net:routes:reach
        net:routes:reach(a) <- net:routes:inner(a), rail:schema:link(a).

        // stratum 3: answer
        answer(a) <- net:routes:reach(a).
    "#]]
    .assert_eq(&program.to_string());
    assert_eq!(program.predicate("app:net:routes:reach"), program.predicate("net:routes:reach"));
    assert_eq!(program.predicate("other:net:routes:reach"), None);
}

#[test]
fn a_local_name_is_qualified_only_if_it_must_be() {
    let program = compile(&[source("a.logic", "_p(1). _q(1)."), source("b.logic", r#"_p("s")."#)]).unwrap();
    assert_eq!(Vec::from_iter(program.predicates.iter().map(|each| &each.name)), ["a:_p", "_q", "b:_p"]);
    let errors = compile(&[source("a.logic", "_p(1)."), source("b.logic", "q(x) <- _p(x).")]).unwrap_err();
    assert!(errors.to_string().contains("`_p` has no declaration"));
}

#[test]
fn mistakes() {
    check_errors(
        &[
            "block(`m) { sealed(`{ s(x) -> int(x). }), clauses(`{ p(1). }) } <-- . m:s(1). q(x) <- m:p(x), s(x).",
            "block(`m) { clauses(`{ p(1, . q(x) <- p(y). }) } <-- .",
            "block(`m) { rules(`{ p(1). }) } <-- . block(`n) { clauses(p(1)) } <-- .",
        ],
        expect![[r#"
            block(`m) { sealed(`{ s(x) -> int(x). }), clauses(`{ p(1). }) } <-- . m:s(1). q(x) <- m:p(x), s(x).
              1:71: `m:s` is sealed, so only its own block can add to it
                move this into that block, or declare the predicate under `export`
              1:87: `m:p` is not exported
                declare it in the `export` section of its block
              1:95: `s` has no declaration, fact or rule
                did you mean `m:s`?
            block(`m) { clauses(`{ p(1, . q(x) <- p(y). }) } <-- .
              1:29: expected a value, found `.`
                add a variable, a number or a string, or remove the symbol before this
              1:33: `x` is not bound
                use `x` in a positive atom of the body, or set it with `x = ...`
            block(`m) { rules(`{ p(1). }) } <-- . block(`n) { clauses(p(1)) } <-- .
              1:13: this is not a part of a block
                use `export`, `sealed` or `clauses` with `` `{ ... } ``, `alias`, `alias_all` or `inactive`
              1:59: expected `,` or `)`, found `p`
                close the open bracket, or add the missing `,`
        "#]],
    );
}

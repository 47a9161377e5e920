//! LogiQL that is not supported yet is refused by name.

use corsac_frontend::compile;
use expect_test::expect;

use crate::{refuse, source};

#[test]
fn each_feature_is_named_in_a_single_error() {
    let cases = [
        ("p(1.5).", "the type `decimal` is"),
        ("p(8e-3).", "the type `float` is"),
        ("p(8f).", "the type `float` is"),
        ("p(8q).", "the type `int128` is"),
        ("p(true).", "the type `boolean` is"),
        ("p(#12/01/1998#).", "the type `datetime` is"),
        ("p(x) -> float[64](x).", "the type `float` is"),
        ("p(x) -> datetime(x).", "the type `datetime` is"),
        (r#"p(s + " " + s) <- q(s). q(s) <- s = "a"."#, "string concatenation is"),
        ("f[1] = 2. p(x) <- f(x, _).", "functional predicates are"),
        ("f[x] = y -> int(x), int(y).", "functional predicates are"),
        ("f(1; 2).", "functional predicates are"),
        ("n[] = c <- agg<<c = count()>> p(_).", "aggregates are"),
        ("n[] += 1 <- p(_).", "aggregates are"),
        ("n[] max= x <- p(x).", "aggregates are"),
        ("r[i] = x <- seq <<>> p(x).", "sorting and series (`seq`, `list`, `series`) are"),
        ("trip(t) -> .", "entity types are"),
        ("lane(a) -> port(a).", "entity types and constraints are"),
        ("port(p), code(p:c) -> string(c).", "reference modes are"),
        ("q(p) <- code(p : 1).", "reference modes are"),
        ("q(p) <- code(p:-1).", "reference modes are"),
        ("p(x) -> x > 0.", "constraints are"),
        ("p(x, x) -> int(x).", "constraints are"),
        ("!p(x, x).", "constraints are"),
        ("-> p(1).", "constraints are"),
        ("lang:entity(`p).", "pragmas are"),
        ("block(`m) { clauses(`{ p(1). q(2). }) } <-- .", "modules are"),
        ("+trip(t) { +stop(1) }.", "hierarchical formulas are"),
        ("p(i) <- int:range(0, 9, 1, i).", "the built-in `int:range` is"),
        (r#"p(string:length["a"])."#, "the built-in `string:length` is"),
        ("q(1). p(n) <- q(n - 1).", "inverting arithmetic to bind `n` is"),
        ("-p(1).", "retractions and updates are"),
        ("^f[1] = 2.", "retractions and updates are"),
        ("p(x) <- +q(x).", "delta atoms in a body are"),
        ("p(x) <- q@prev(x).", "stage suffixes such as `@prev` are"),
        ("#include \"a.logic\"\np(1).", "preprocessor directives are"),
        (".decl e(x: number)\np(x) :- e(x).", "Soufflé's dialect is"),
    ];
    for (text, feature) in cases {
        let errors = refuse(text);
        assert!(errors.contains(&format!("{feature} not supported yet")), "{errors}");
        assert_eq!(errors.matches(": error: ").count(), 1, "{errors}");
    }
}

#[test]
fn a_dl_file_is_not_read_as_logiql() {
    let sources = [source("a.dl", "e(1).\n"), source("b.logic", "p(x) <- e(x).")];
    expect![[r#"
        a.dl:1:1: error: Soufflé's dialect is not supported yet
         1 | e(1).
           | ^
           = help: write LogiQL, such as `edge(x, y) -> int(x), int(y).`, in a `.logic` file"#]]
    .assert_eq(&compile(&sources).unwrap_err().to_string());
}

//! Programs at the stated limits compile on an ordinary thread, and larger ones are refused. The sizes are such
//! that quadratic or exponential work would not finish.

use corsac_frontend::Literal;
use itertools::Itertools;

use crate::{accept, refuse};

#[track_caller]
fn check_limit(limit: usize, message: &str, program: impl Fn(usize) -> String) {
    assert!(!accept(&program(limit)).to_string().is_empty());
    for size in [limit + 1, 50_000] {
        let errors = refuse(&program(size));
        assert!(errors.contains(message) && errors.len() < 1000, "{errors}");
    }
}

#[test]
fn brackets() {
    let message = "nested more than 100 deep";
    check_limit(100, message, |n| format!("p(x) <- {}x = 1{}.", "(".repeat(n), ")".repeat(n)));
    check_limit(100, message, |n| format!("p(x) <- x = {}1{}.", "int:mod[".repeat(n), ", 2]".repeat(n)));
    check_limit(100, message, |n| {
        format!("p(x) <- x = 1, {}x = 2{}.", "!(x = 3 ; ".repeat(n), ")".repeat(n))
    });
}

#[test]
fn braces() {
    let nest = |n: usize| format!("e(x) -> . +e(_) {}{}.", "{ +p(_) ".repeat(n - 1), "}".repeat(n - 1));
    assert!(refuse(&nest(100)).contains("is not bound"));
    assert!(refuse(&nest(101)).contains("nested more than 100 deep"));
}

#[test]
fn expansion_cannot_outgrow_a_rule() {
    let level =
        |i: usize| format!(r#"f{i}[x] = f{0}[f{0}[x]]. lang:derivationType[`f{i}] = "Derived"."#, i + 1);
    let last = r#"f40[x] = x * 2. lang:derivationType[`f40] = "Derived"."#;
    assert!(refuse(&format!("{} {last}", (0..40).map(level).join(" "))).contains("more than 1000 atoms"));
}

#[test]
fn unclosed_brackets_are_not_parsed_twice() {
    for open in ["(", "p(", "f[", "(1 + ", "!(a ; "] {
        assert!(refuse(&format!("p(x) <- {}.", open.repeat(100))).contains("found `.`"));
    }
}

#[test]
fn depth() {
    let message = "more than 200 deep";
    check_limit(200, message, |n| format!("p(x) <- x = 1{}.", " + 1".repeat(n)));
    check_limit(200, message, |n| format!("p(x) <- y = 1, x = {}y.", "-".repeat(n)));
    check_limit(200, message, |n| format!("q(). p() <- {}q().", "!".repeat(n)));
}

#[test]
fn arity() {
    check_limit(500, "more than 500 arguments", |n| format!("p({}).", (0..n).format(", ")));
}

#[test]
fn rule_size() {
    // Written backwards, so that each pass over the body binds only one variable.
    let chain = |n: usize| (0..n - 2).map(|i| format!("x{i} = x{} + 1", i + 1)).join(", ");
    check_limit(1000, "more than 1000 atoms", |n| format!("p(x0) <- {}, x{} = 0.", chain(n), n - 2));
}

#[test]
fn operators() {
    let rule = |n: usize| {
        let sums = (0..n)
            .chunks(100)
            .into_iter()
            .map(|ones| format!("x{} > 0", " + 1".repeat(ones.count())))
            .join(", ");
        format!("n(1). p(x) <- n(x), {sums}.")
    };
    accept(&rule(20_000));
    let hierarchy = format!("p(x) <- n(x{}) {{ {} }}.", " + 1".repeat(100), ["q()"; 201].join(", "));
    for text in [rule(20_001), hierarchy] {
        assert!(refuse(&text).contains("more than 20000 operators"));
    }
}

#[test]
fn name_length() {
    check_limit(200, "longer than 200 characters", |n| format!("{}().", "é".repeat(n)));
}

#[test]
fn clause_length() {
    let errors = refuse(&format!("p(\"{}\").", "a".repeat((16 << 20) - 5)));
    assert!(errors.contains("longer than 16 MiB") && errors.len() < 1000, "{errors}");
}

#[test]
fn sections() {
    let block =
        |n: usize| format!("block(`b) {{ {} clauses(`{{ p(1). }}) }} <-- .", "active(), ".repeat(n - 1));
    check_limit(1000, "more than 1000 sections", block);
}

#[test]
fn supertypes() {
    let subtype = |i: usize| format!("t{}(x) -> t{i}(x).", i + 1);
    let chain = |n| format!("t0(x) -> . {} lang:entity(`t{n}). +t{n}(x).", (0..n).map(subtype).join(" "));
    accept(&chain(100));
    for size in [101, 1000] {
        assert!(refuse(&chain(size)).contains("more than 100 supertypes"));
    }
}

#[test]
fn recursive_atoms() {
    let rule = |n, between| format!("p(1). p(x) <- {}.", (0..n).map(|_| "p(x)").join(between));
    accept(&rule(200, ", "));
    accept(&rule(300, " ; "));
    assert!(refuse(&rule(201, ", ")).contains("more than 200 atoms of its own recursion"));
}

#[test]
fn regular_expressions() {
    let rule = |expression: &str| format!("p() <- string:match(\"a\", \"{expression}\").");
    check_limit(1, "over 100000 bytes long", |n| rule(&format!("(?x){}", " ".repeat(99_995 + n))));
    assert!(refuse(&rule("((a{1000}){1000}){1000}")).contains("over 10 MiB once compiled"));
}

#[test]
fn expanded_predicates_wait_only_for_their_own_helpers() {
    let pair = |i| {
        format!(
            r#"g{i}[x] = f{i}[x] * 2. f{i}[x] = x + {i}. p(g{i}[1]).
               lang:derivationType[`f{i}] = "Derived", lang:derivationType[`g{i}] = "Derived"."#
        )
    };
    let program = accept(&(0..500).map(pair).join("\n"));
    assert_eq!(program.rules.len(), 500);
    program.rules.iter().for_each(|rule| rule.for_each_atom(|atom| panic!("{atom:?} is not expanded")));
}

#[test]
fn disjunctions_are_not_multiplied_out() {
    let body = (0..40).map(|i| format!("(e(x{i}, x{0}) ; e(x{0}, x{i}))", i + 1)).join(", ");
    let program = accept(&format!("e(1, 2). p(x0, x40) <- {body}."));
    let [rule] = &program.rules[..] else { panic!("one rule") };
    assert_eq!(rule.body.iter().filter(|literal| matches!(literal, Literal::Or(_))).count(), 40);
}

#[test]
fn nested_disjunctions_that_wait_for_their_surroundings() {
    // Each level is tried before and after the equation that follows it.
    let nest = |innermost: &str| {
        (0..90).rev().fold(innermost.to_owned(), |inner, i| format!("({inner} ; x{i} > 0), x{i} = {i}"))
    };
    let sum = (0..90).map(|i| format!("x{i}")).join(" + ");
    assert_eq!(accept(&format!("p() <- {}.", nest(&format!("{sum} > 0")))).rules.len(), 1);
    assert!(refuse(&format!("p() <- {}.", nest(&format!("{sum} > y")))).contains("`y` is not bound"));
}

#[test]
fn many_facts_on_one_line() {
    let text = (0..500_000).map(|i| format!("e({i}, \"s{}\").", i % 1000)).join(" ");
    assert_eq!(accept(&text).predicates[0].facts.len(), 500_000);
}

#[test]
fn a_long_chain_of_rules_on_one_line() {
    let chain = (0..10_000).map(|i| format!("p{i}(x) <- p{}(x).", i + 1)).join(" ");
    let program = accept(&format!("{chain} p10000(1)."));
    assert_eq!(program.strata.len(), 10_000);
    assert_eq!(program.rules[9_999].place.column, chain.rfind("p9999(x) <-").unwrap() + 1);
    assert!(refuse(&format!("{chain} p10000(1) <- !p0(1).")).contains("`p9999`, which reads `p10000`"));
}

#[test]
fn errors_beyond_the_first_five_hundred_are_counted() {
    let no_periods = (0..50_000).map(|i| format!("e({i})")).join("\n");
    let undefined = (0..50_000).map(|i| format!("p{i}(x) <- q{i}(x).")).join(" ");
    for text in [no_periods, undefined] {
        let errors = refuse(&text);
        assert_eq!(errors.matches(": error: ").count(), 500);
        assert!(errors.ends_with("and 49500 more; only the first 500 errors are shown"));
        assert!(errors.len() < 500 * 1000);
    }
}

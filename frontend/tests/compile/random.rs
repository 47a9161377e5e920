//! Seeded random text. Tests are debug builds, so whatever compiles has also passed the verifier.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::compile_text;

const TOKENS: &[&str] = &[
    "p", "q(x)", "x", "_", "?y", "int", "int:mod", "agg", "é", "1", "0", "0x", "1.5", "\"s\"", "\"",
    "\"\"\"", "\\", "\\u", "(", ")", "[", "]", "{", "}", ",", ";", ".", ":", "!", "<-", "->", "<<", "=", "<",
    "+", "-", "*", "/", "%", "#", "`", "//", "/*", "*/", " ", "\n", "\r", "\u{FEFF}", "\u{2028}",
];

fn expr() -> impl Strategy<Value = String> {
    let leaf = select(&["x", "x", "x", "y", "y", "z", "_", "1", "-2"][..]).prop_map(String::from);
    leaf.prop_recursive(2, 3, 2, |inner| {
        (inner.clone(), select(&["+", "-", "*", "/"][..]), inner)
            .prop_map(|(a, op, b)| format!("({a} {op} {b})"))
    })
}

fn atom() -> impl Strategy<Value = String> {
    (select(&["e", "e", "p", "q"][..]), expr(), expr()).prop_map(|(name, a, b)| format!("{name}({a}, {b})"))
}

/// The members of a conjunction.
fn body() -> impl Strategy<Value = Vec<String>> {
    let comparison =
        (expr(), select(&["=", "=", "<"][..]), expr()).prop_map(|(a, op, b)| format!("{a} {op} {b}"));
    let leaf =
        prop_oneof![4 => atom(), 2 => comparison, 1 => expr().prop_map(|value| format!("int({value})"))];
    let literal = leaf.prop_recursive(3, 8, 3, |inner| {
        let conjunction = vec(inner, 1..3).prop_map(|members| members.join(", "));
        prop_oneof![
            conjunction.clone().prop_map(|body| format!("!({body})")),
            vec(conjunction, 2..4).prop_map(|branches| format!("({})", branches.join(" ; "))),
        ]
    });
    vec(prop_oneof![literal, Just("e(x, y)".to_owned()), Just("e(y, z)".to_owned())], 1..5)
}

fn program(head: &str, body: &[String]) -> String {
    format!("e(1, 2). p(1, 2). q(1, 2). {head} <- {}.", body.join(", "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_compiles_or_gets_errors_with_a_place_and_help(tokens in vec(select(TOKENS), 0..25)) {
        if let Err(errors) = compile_text(&tokens.concat()) {
            let errors = errors.to_string();
            prop_assert!(errors.starts_with("a.logic:") && errors.contains("= help: "), "{errors}");
        }
    }

    #[test]
    fn the_printed_program_compiles_to_itself(head in atom(), body in body()) {
        if let Ok(first) = compile_text(&program(&head, &body)) {
            let printed = first.to_string();
            // A divisor that folds to zero may not be written so.
            prop_assume!(!printed.contains("/ 0"));
            prop_assert_eq!(compile_text(&printed)?.to_string(), printed.replace(" // inferred", ""));
        }
    }

    #[test]
    fn the_order_of_a_body_does_not_decide_whether_it_compiles(head in atom(), mut body in body()) {
        let forwards = compile_text(&program(&head, &body)).is_ok();
        body.reverse();
        prop_assert_eq!(compile_text(&program(&head, &body)).is_ok(), forwards);
    }
}

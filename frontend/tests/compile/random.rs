//! Seeded random text. Tests are debug builds, so whatever compiles has also passed the verifier.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::compile_text;

const TOKENS: &[&str] = &[
    "p",
    "q(x)",
    "x",
    "_",
    "?y",
    "int",
    "int:mod",
    "agg",
    "é",
    "1",
    "0",
    "0x",
    "1.5",
    "\"s\"",
    "\"",
    "\"\"\"",
    "\\",
    "\\u",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ";",
    ".",
    ":",
    "!",
    "<-",
    "->",
    "<<",
    "=",
    "<",
    "+",
    "-",
    "*",
    "/",
    "%",
    "#",
    "`",
    "//",
    "/*",
    "*/",
    " ",
    "\n",
    "\r",
    "\u{FEFF}",
    ">>",
    "+=",
    "min=",
    "seq",
    "lang:entity",
    "block(`m)",
    "clauses(`{",
    "f[x]",
    "true",
    "\u{2028}",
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

/// Predicates of every type and kind, for rules that may make any use of them.
const WORLD: &str = r#"
    port(p), code(p:c) -> string(c). sea(p) -> port(p). lang:entity(`sea).
    trip(t) -> . mk[p] = t -> port(p), trip(t). lang:constructor(`mk).
    i[k] = v -> int8(k), int(v). d[k] = v -> int(k), decimal(v). f[k] = v -> decimal(k), float(v).
    t[k] = v -> string(k), datetime(v). fee[p] = v -> port(p), int(v). lang:defaultValue[`fee] = 1.
    z[k] = v -> int(k), int(v). lang:defaultValue[`z] = 0.
    g[k] = k * 2 <- k > 0. lang:derivationType[`g] = "Derived".
    oi[k] = v -> int8(k), int8(v). od[k] = v -> decimal(k), decimal(v). op[k] = v -> sea(k), float(v).
"#;

fn any_value() -> impl Strategy<Value = String> {
    let leaves = &["x", "x", "x", "x", "y", "y", "y", "y", "w", "_", "1", "300", "0.5", "\"2000-01-01\""][..];
    let leaf = || select(leaves).prop_map(String::from);
    let function = select(&["i", "d", "z", "g", "fee", "t", "mk", "float:exp", "int:string:convert"][..]);
    prop_oneof![
        12 => leaf(),
        1 => (function, leaf()).prop_map(|(name, key)| format!("{name}[{key}]")),
        1 => (leaf(), select(&["+", "-", "*"][..]), leaf()).prop_map(|(a, op, b)| format!("{a} {op} {b}")),
    ]
}

fn any_body() -> impl Strategy<Value = String> {
    let functions = &["i", "i", "d", "d", "f", "z", "z", "g", "fee", "code", "mk", "t"][..];
    let atom = || {
        (select(functions), any_value(), any_value()).prop_map(|(name, a, b)| format!("{name}[{a}] = {b}"))
    };
    let comparison = (any_value(), select(&["=", "<", "!="][..]), any_value())
        .prop_map(|(a, op, b)| format!("{a} {op} {b}"));
    let literal = prop_oneof![
        3 => atom(),
        2 => comparison,
        1 => atom().prop_map(|atom| format!("!{atom}")),
        1 => (atom(), atom()).prop_map(|(a, b)| format!("({a} ; {b})")),
    ];
    (select(functions), vec(literal, 0..3))
        .prop_map(|(name, rest)| [vec![format!("{name}[x] = y")], rest].concat().join(", "))
}

fn any_clause() -> impl Strategy<Value = String> {
    let shapes = &[
        "H[K] = V <- B.",
        "H[K] = V.",
        "H[K] += V.",
        "H[K] += V <- B.",
        "H[K] max= V <- B.",
        "+H[K] = e, +trip(e) <- B.",
        "H[K] = e, mk[V] = e <- B.",
        "H[K] = n <- agg<<n = count()>> B.",
        "H[K] = n + x, u2[x] = m <- agg<<n = average(V), m = ambig(y)>> B.",
        "H[n] = V <- seq<<>> B.",
        "H[V] = n <- seq<<>> B.",
        "u3(K, n; V) <- seq<<>> B.",
        "H[x] = y, u3(x, y, n) <- list<<group-by(x)>> B.",
        "H[K] = n <- series<<n = runtotal[x](V)>> B.",
        "H[x] = n <- series<<n = runtotal[x](y) resets at z[K] = V>> B.",
        "B -> i[K] = V.",
        "!(B).",
    ][..];
    (select(shapes), select(&["u", "u", "oi", "od", "op"][..]), any_value(), any_value(), any_body())
        .prop_map(|(shape, head, key, value, body)| {
            shape.replace('H', head).replace('K', &key).replace('V', &value).replace('B', &body)
        })
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[test]
fn any_use_of_the_whole_language_lowers_soundly_or_gets_errors() {
    let accepted = Cell::new(0);
    let outcome = TestRunner::new(config(4000)).run(&vec(any_clause(), 1..3), |clauses| {
        let compiles = compile_text(&format!("{WORLD} {}", clauses.join("\n"))).is_ok();
        accepted.set(accepted.get() + usize::from(compiles));
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > 400, "only {} programs reached the verifier", accepted.get());
}

/// What comes before the body of a rule that may recurse through `min` and `max`, and the body's members.
fn recursive_rule() -> impl Strategy<Value = (&'static str, Vec<&'static str>)> {
    let heads = &[
        "lo[y] min= v <-",
        "lo[y] min= s <-",
        "lo[y] = m, h(y, m) <- agg<<m = min(s)>>",
        "lo[y] = m + 1, hi[x] = n <- agg<<m = min(v), n = max(w)>>",
        "hi[y] max= w - v <-",
        "od[y] = m <- agg<<m = min(v + w)>>",
        "h(y, s) <-",
        "h(y, v), two(v, v), oi[x] = y <-",
        "two(v, s) <-",
    ][..];
    let reads = &[
        "lo[x] = v",
        "h(x, v)",
        "h(x, v)",
        "two(v, _)",
        "(lo[x] = v ; h(y, v))",
        "v = 0 - hi[x]",
        "od[x] < 2, v = 1",
    ][..];
    let sums = &[
        "s = v",
        "s = v + w",
        "v = s - 1",
        "s = 2 * v + lo[y]",
        "(s = v + w ; s = w)",
        "(a = v + 1, s = a + 1 ; s = v + 1, s < 9)",
        "(two(s, _) ; h(y, a), (s = a + v ; s = a))",
    ][..];
    let tests =
        &["s < 9", "v < 0.5", "!(s > w)", "(v + 1 < w ; x = y)", "!i[y] = _", "s = w", "i[v] = _"][..];
    (select(heads), select(reads), select(sums), vec(select(tests), 0..2))
        .prop_map(|(head, read, sum, tests)| (head, [vec![read, "e(x, y, w)", sum], tests].concat()))
}

#[test]
fn any_recursion_through_min_lowers_soundly_or_gets_errors_in_either_order() {
    let accepted = Cell::new(0);
    let outcome = TestRunner::new(config(500)).run(&vec(recursive_rule(), 1..4), |mut rules| {
        let [forwards, backwards] = [(); 2].map(|()| {
            rules.reverse();
            rules.iter_mut().for_each(|(_, body)| body.reverse());
            let rules =
                Vec::from_iter(rules.iter().map(|(head, body)| format!("{head} {}.", body.join(", "))));
            let facts = "e(1, 2, 3). hi[1] = 0. h(1, 0). two(0, 0). lo[x] min= v <- h(x, v).";
            compile_text(&format!("{WORLD} {facts} {}", rules.join("\n"))).is_ok()
        });
        prop_assert_eq!(forwards, backwards);
        accepted.set(accepted.get() + usize::from(forwards));
        Ok(())
    });
    outcome.unwrap();
    assert!((150..450).contains(&accepted.get()), "{} programs reached the verifier", accepted.get());
}

/// The examples of the language reference, each cut before every token.
fn examples() -> Vec<Vec<&'static str>> {
    let blocks = include_str!("../../../docs/language.md").split("```logiql\n").skip(1);
    let texts = blocks.filter_map(|block| block.split("```").next());
    texts.map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()).collect()).collect()
}

#[test]
fn a_damaged_example_compiles_or_gets_the_same_errors_with_either_line_ending() {
    let (examples, accepted) = (examples(), Cell::new(0));
    let edits = vec((0..4, any::<[Index; 2]>()), 1..3);
    let outcome = TestRunner::new(config(1000)).run(&(any::<Index>(), edits), |(example, edits)| {
        let mut pieces = example.get(&examples).clone();
        for (kind, [at, other]) in edits {
            let (at, piece) = (at.index(pieces.len()), *other.get(&pieces));
            match kind {
                0 => drop(pieces.remove(at)),
                1 => pieces[at] = piece,
                2 => pieces.insert(at, piece),
                _ => pieces.insert(at, other.get::<&str>(TOKENS)),
            }
        }
        let text = pieces.concat().replace('\r', "");
        let [unix, windows] = [text.clone(), format!("\u{FEFF}{}", text.replace('\n', "\r\n"))]
            .map(|text| compile_text(&text).err().map(|errors| errors.to_string()));
        prop_assume!(!text.starts_with('\u{FEFF}'));
        prop_assert_eq!(&unix, &windows, "{}", text);
        match unix {
            Some(errors) => {
                prop_assert!(errors.starts_with("a.logic:") && errors.contains("= help: "), "{errors}")
            }
            None => accepted.set(accepted.get() + 1),
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > 100, "only {} programs reached the verifier", accepted.get());
}

proptest! {
    #![proptest_config(config(2000))]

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

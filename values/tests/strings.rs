//! Operations on text against ones on characters, and interning on many threads against one.

use corsac_values::Interner;
use corsac_values::text::{Pattern, length, like, substring};
use proptest::prelude::*;

fn plain_like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skip| plain_like(&text[skip..], rest)),
        [first, rest @ ..] => {
            text.first().is_some_and(|c| *first == '_' || c == first) && plain_like(&text[1..], rest)
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(20_000))]

    #[test]
    fn like_agrees_with_trying_every_split(text in "[aaéè🦊%]{0,6}", pattern in "[aé%]{0,5}|[aé%_]{0,6}") {
        let expected = plain_like(&Vec::from_iter(text.chars()), &Vec::from_iter(pattern.chars()));
        prop_assert_eq!(like(text.as_bytes(), pattern.as_bytes()), expected);
        prop_assert_eq!(Pattern::new(pattern.as_bytes()).matches(text.as_bytes()), expected);
    }

    #[test]
    fn strings_are_cut_in_code_points(text in "[aé€🦊]{0,5}", from in -1..7i64, count in prop_oneof![-1..7i64, Just(i64::MAX)]) {
        prop_assert_eq!(length(text.as_bytes()), text.chars().count() as i64);
        let is_valid = (0..=length(text.as_bytes())).contains(&from) && count >= 0;
        let expected = is_valid.then(|| String::from_iter(text.chars().skip(from as usize).take(count as usize)));
        prop_assert_eq!(substring(text.as_bytes(), from, count).map(|range| text[range].to_owned()), expected);
    }
}

#[test]
fn many_wildcards_do_not_make_like_slow() {
    assert!(!like(&[b'a'; 5000], format!("{}b", "%a_".repeat(200)).as_bytes()));
}

#[test]
fn codes_count_up_in_order_of_first_appearance() {
    let mut interner = Interner::default();
    assert_eq!(["b", "", "b", "ac"].map(|string| interner.intern(string.as_bytes())), [0, 1, 0, 2]);
    assert_eq!((interner.bytes(), interner.ends(), interner.len()), (&b"bac"[..], &[1, 1, 3][..], 3));
    assert_eq!((interner.find(b""), interner.find(b"a"), interner.get(2)), (Some(1), None, &b"ac"[..]));
}

#[test]
fn interning_in_bulk_is_interning_one_by_one() {
    let (mut bulk, mut single) = (Interner::default(), Interner::default());
    for (rows, distinct) in
        [(0, 1), (200_000, 7), (65_537, 1 << 40), (300_000, 90_000), (100, 50), (131_072, 100_000)]
    {
        let string = |row: u64| (row.wrapping_mul(0x9E37_79B9) % distinct).to_string().replace('0', "");
        let strings = Vec::from_iter((0..rows).map(string));
        let expected = Vec::from_iter(strings.iter().map(|string| single.intern(string.as_bytes())));
        assert!(bulk.intern_all(strings.len(), |row| strings[row].as_bytes()) == expected);
        assert!(bulk.bytes() == single.bytes() && bulk.ends() == single.ends());
        assert!((0..bulk.len() as i64).all(|code| bulk.find(bulk.get(code)) == Some(code)));
    }
}

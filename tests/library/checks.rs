//! Keys, constraints, and totals that have no value.

use corsac::{ErrorKind, Value};

use crate::{ITEMS, check_error, decimal, evaluate, open, printed, rows};

#[test]
fn a_repeated_assumed_key_is_an_error_only_for_a_function_that_gets_two_values() {
    // The repeat is next to its twin in rows that ascend, and far from it in rows that do not.
    for ids in [[1, 1, 2], [1, 2, 1]] {
        let with = |second: (i64, &str)| {
            let mut database = open(ITEMS);
            let mut repeats = [(10, "a"), second].into_iter();
            for id in ids {
                let (price, note) = if id == 1 { repeats.next().unwrap() } else { (5, "c") };
                database.insert("item", [[Value::Int(id), price.into(), note.into()]]).unwrap();
            }
            database
        };
        let mut equal = with((10, "a"));
        assert_eq!(evaluate(&mut equal, "sum"), rows([[15]]));
        assert_eq!(evaluate(&mut with((10, "a")), "lines"), rows([[2]]));
        assert_eq!(printed(&mut equal, "note"), "1\ta\n2\tc\n");

        let mut other_note = with((10, "b"));
        assert_eq!(evaluate(&mut other_note, "sum"), rows([[15]]));
        assert_eq!(evaluate(&mut with((10, "b")), "lines"), rows([[3]]));
        check_error(other_note.evaluate(&["note"]), ErrorKind::Data, "note[1] = \"a\"\n  note[1] = \"b\"");

        check_error(with((11, "a")).evaluate(&["sum"]), ErrorKind::Data, "price[1] = 10\n  price[1] = 11");
    }
}

#[test]
fn a_declared_key_may_repeat_only_in_equal_rows() {
    for keys in [["a", "a", "b"], ["a", "b", "a"]] {
        let mut database = open("weight[k] = w -> string(k), decimal(w). known(k) <- weight[k] = _.");
        database.insert("weight", keys.map(|key| [key.into(), decimal("1.5")])).unwrap();
        assert_eq!(evaluate(&mut database, "known"), rows([["a"], ["b"]]));
        assert_eq!(printed(&mut database, "weight"), "a\t1.5\nb\t1.5\n");
        database.insert("weight", [["b".into(), decimal("2")]]).unwrap();
        let message =
            "test.logic:1:1: `weight` has two values for one key\n  weight[\"b\"] = 1.5\n  weight[\"b\"] = 2";
        check_error(database.evaluate(&["weight"]), ErrorKind::Data, message);
        check_error(database.evaluate(&["known"]), ErrorKind::Data, message);
    }
}

#[test]
fn a_broken_constraint_is_shown_with_its_first_bindings_whatever_is_asked_for() {
    let mut database = open("toll(a, t) -> string(a), int(t).\ntoll(a, t) -> t >= 0.\nother(1).");
    database.insert("toll", [("ok", 1)]).unwrap();
    assert_eq!(evaluate(&mut database, "other"), rows([[1]]));
    database.insert("toll", (1..=8).map(|n| [format!("r{}", 9 - n).into(), Value::Int(-n)])).unwrap();
    for words in
        ["test.logic:2:1", "toll(a, t) -> t >= 0", "a = \"r1\", t = -8", "\"r5\", t = -4\n  and for 3 more"]
    {
        check_error(database.evaluate(&["other"]), ErrorKind::Data, words);
    }
    check_error(database.count("other"), ErrorKind::Usage, "evaluate it");
}

#[test]
fn a_total_with_no_value_drops_its_group_however_it_is_evaluated() {
    let mut database = open(
        "huge(1, 1e308f). huge(1, -1e308f). huge(2, 1f). huge(2, 2f).
         term(x, v) <- huge(x, w), v = w * 10f.
         other(1, 1). other(1, 2). other(2, 1). other(2, 2). other(3, 1).
         joined[] = s <- agg<<s = total(v)>> term(x, v), other(x, _).
         sum[x] = s, terms[x] = n <- agg<<s = total(v), n = count()>> term(x, v).",
    );
    assert_eq!(evaluate(&mut database, "joined"), Vec::<Vec<Value>>::new());
    assert_eq!(evaluate(&mut database, "terms"), rows([[2, 2]]));
}

#[test]
fn huge_values_that_a_join_drops_do_not_overflow_its_total() {
    let mut database = open(
        "big(1, 2.0). big(2, 2.0).
         big(3, 999999999999999999.000000000000000001). big(4, 999999999999999999.000000000000000001).
         small(1, 1). small(2, 1). small(1, 2). small(2, 2). small(3, 1).
         sum[] += v <- big(_, v), small(_, h), v = h * 2.",
    );
    assert_eq!(evaluate(&mut database, "sum"), rows([[Value::Decimal("12".parse().unwrap())]]));
}

//! Entities, their reference modes, and the predicates that they hide.

use corsac::{ErrorKind, Program, Value};

use crate::{PORTS, check_error, evaluate, open, printed, rows};

#[test]
fn entities_are_given_and_read_as_their_reference_modes() {
    let mut database = open(PORTS);
    assert_eq!(database.warnings().len(), 1, "{:?}", database.warnings());
    database.insert("lane", rows([["OSL", "KEL"], ["BGO", "OSL"]])).unwrap();
    assert_eq!(database.warnings(), []);
    assert_eq!(evaluate(&mut database, "back"), rows([["KEL", "OSL"], ["OSL", "BGO"]]));
    assert_eq!(printed(&mut database, "port"), "BGO\nKEL\nOSL\n");

    let trips = evaluate(&mut database, "trip").concat();
    assert!(matches!(&trips[..], [Value::Entity(a), Value::Entity(b)] if a < b), "{trips:?}");
    assert!(printed(&mut database, "trip").starts_with('#'));
    check_error(database.insert("trip", [&trips[..1]]), ErrorKind::Usage, "no reference mode");
}

#[test]
fn a_default_value_does_not_make_an_input_derived() {
    let text =
        format!("{PORTS} fee[p] = n -> port(p), int(n). lang:defaultValue[`fee] = 7. due[p] = 2 * fee[p].");
    let program = Program::from_text("test.logic", &text).unwrap();
    assert_eq!(["fee", "due"].map(|name| program.predicate(name).unwrap().is_derived()), [false, true]);

    let mut database = open(&text);
    database.insert("lane", rows([["OSL", "KEL"]])).unwrap();
    let warnings = database.warnings();
    assert!(matches!(&warnings[..], [one] if one.to_string().contains("only its default")), "{warnings:?}");
    database.insert("fee", [("OSL", 1)]).unwrap();
    assert_eq!(database.warnings(), []);
    assert_eq!(printed(&mut database, "due"), "KEL\t14\nOSL\t2\n");
}

#[test]
fn failed_checks_name_entities_by_their_reference_modes() {
    let mut database = open(&format!("{PORTS} next[a] = b <- lane(a, b)."));
    database.insert("lane", rows([["OSL", "KEL"], ["OSL", "BGO"]])).unwrap();
    let tuples = "next[\"OSL\"] = \"BGO\"\n  next[\"OSL\"] = \"KEL\"";
    check_error(database.evaluate(&["next"]), ErrorKind::Data, tuples);
    assert_eq!(evaluate(&mut database, "back").len(), 2);
    database.insert("lane", rows([["KEL", "KEL"]])).unwrap();
    check_error(database.evaluate(&["back"]), ErrorKind::Data, "it fails for a = \"KEL\"");
}

#[test]
fn hidden_predicates_are_invisible() {
    let program = Program::from_text("test.logic", PORTS).unwrap();
    let roles = Vec::from_iter(program.predicates().map(|p| (p.name(), p.is_derived(), p.is_output())));
    let inputs = ["port", "code", "lane"].map(|name| (name, false, false));
    assert_eq!(roles, [inputs, ["trip", "make_trip", "back"].map(|name| (name, true, true))].concat());

    let mut database = open(PORTS);
    database.insert("lane", rows([["OSL", "KEL"]])).unwrap();
    let report = database.evaluate(&["back"]).unwrap();
    assert!(report.rows.contains(&("back".into(), 1)), "{report:?}");
    assert!(report.rows.iter().all(|(name, _)| program.predicate(name).is_ok()), "{report:?}");
}

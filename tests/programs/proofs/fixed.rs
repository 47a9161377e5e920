//! Proofs of the kinds and sizes that chance would not reach.

use corsac::{Database, Device, Proof, Transaction};
use itertools::Itertools;

use crate::case::Case;
use crate::transactions::options;

fn open(case: Case) -> Database {
    case.load(options(Device::Cpu, 1 << 16)).unwrap()
}

/// Each step, with the line of its rule and its premises.
fn outline(proof: &Proof) -> Vec<String> {
    let line = |step: &corsac::Step| match &step.rule {
        None => step.to_string(),
        Some(place) => {
            let premises = step.premises.iter().map(|&at| proof.steps()[at].to_string()).sorted().join(", ");
            format!("{step} <-{}- {premises}", place.line)
        }
    };
    proof.steps().iter().map(line).sorted().collect()
}

#[test]
fn a_chain_of_five_thousand_steps() {
    let text = "next(x, y) -> int(x), int(y). reached(0).\nreached(y) <- reached(x), next(x, y).";
    let mut database = open(Case::new(text).given("next", (0..5000).map(|x| [x, x + 1])));
    let proof = database.why("reached", (5000,)).unwrap().unwrap();
    let steps = (0..5000).flat_map(|x| {
        let next = format!("next({x}, {})", x + 1);
        [format!("reached({}) <-2- {next}, reached({x})", x + 1), next]
    });
    assert!(outline(&proof) == steps.chain(["reached(0)".into()]).sorted().collect_vec());
    assert_eq!(proof.height(), 5000);
    assert_eq!(proof.to_string().matches("(input)").count(), 5001);

    database.commit(Transaction::new().insert("next", [(2, 4999)])).unwrap();
    assert_eq!(database.why("reached", (5000,)).unwrap().unwrap().height(), 4);
}

#[test]
fn a_shortest_path_rests_on_its_own_edges() {
    let text = "edge(x, y, w) -> int(x), int(y), int(w). start(1).
        far[x] min= 0 <- start(x).
        far[y] min= far[x] + w <- edge(x, y, w).";
    // There is a dearer way with fewer edges, one as cheap with more, and a cycle that costs nothing.
    let edges = [[1, 4, 9], [1, 2, 2], [2, 4, 3], [1, 3, 1], [3, 5, 1], [5, 4, 3], [4, 4, 0]];
    let mut database = open(Case::new(text).given("edge", edges));
    let expected = [
        "edge(1, 2, 2)",
        "edge(2, 4, 3)",
        "far[1] = 0 <-2- start(1)",
        "far[2] = 2 <-3- edge(1, 2, 2), far[1] = 0",
        "far[4] = 5 <-3- edge(2, 4, 3), far[2] = 2",
        "start(1)",
    ];
    assert_eq!(outline(&database.why("far", (4, 5)).unwrap().unwrap()), expected);
    assert!(database.why("far", (4, 9)).unwrap().is_none());

    database.commit(Transaction::new().retract("edge", [(2, 4, 3), (3, 5, 1)])).unwrap();
    let expected = [
        "edge(1, 4, 9)",
        "far[1] = 0 <-2- start(1)",
        "far[4] = 9 <-3- edge(1, 4, 9), far[1] = 0",
        "start(1)",
    ];
    assert_eq!(outline(&database.why("far", (4, 9)).unwrap().unwrap()), expected);
    assert!(database.why("far", (4, 5)).unwrap().is_none());
}

#[test]
fn entities_are_shown_by_their_reference_modes() {
    let text = r#"port(p), code(p:c) -> string(c). lane(a, b) -> port(a), port(b). lane("AMS", "OSL").
        sails(a, b) <- lane(a, b).
        sails(a, c) <- sails(a, b), lane(b, c), !lane(c, a)."#;
    let mut database = open(Case::new(text));
    database
        .commit(Transaction::new().insert("lane", [("OSL", "RIX")]).execute(r#"+lane("RIX", "HEL")."#))
        .unwrap();
    let proof = database.why("sails", ("AMS", "HEL")).unwrap().unwrap();
    let expected = [
        r#"lane("AMS", "OSL")"#,
        r#"lane("OSL", "RIX")"#,
        r#"lane("RIX", "HEL")"#,
        r#"sails("AMS", "HEL") <-3- lane("RIX", "HEL"), sails("AMS", "RIX")"#,
        r#"sails("AMS", "OSL") <-2- lane("AMS", "OSL")"#,
        r#"sails("AMS", "RIX") <-3- lane("OSL", "RIX"), sails("AMS", "OSL")"#,
    ];
    assert_eq!(outline(&proof), expected);
    assert_eq!(proof.steps()[0].conditions, [r#"!lane("HEL", "AMS")"#]);
    assert!(database.why("sails", ("AMS", "nowhere")).unwrap().is_none());

    database.commit(Transaction::new().retract("lane", [("AMS", "OSL")])).unwrap();
    assert!(database.why("sails", ("AMS", "HEL")).unwrap().is_none());
}

#[test]
fn a_rule_that_creates_an_entity_by_its_reference_mode_is_its_reason() {
    let text = r#"person(p), name(p:n) -> string(n). hired(n) -> string(n). hired("Ada").
        person(p), name(p:n), staff(p) <- hired(n).
        badge(n) <- staff(p), name(p:n)."#;
    let proof = open(Case::new(text)).why("badge", ("Ada",)).unwrap().unwrap();
    let expected = [
        r#"badge("Ada") <-3- name["Ada"] = "Ada", staff("Ada")"#,
        r#"hired("Ada")"#,
        r#"name["Ada"] = "Ada" <-2- hired("Ada")"#,
        r#"staff("Ada") <-2- hired("Ada")"#,
    ];
    assert_eq!(outline(&proof), expected);
}

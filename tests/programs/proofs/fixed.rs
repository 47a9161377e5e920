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

#[test]
fn a_helper_of_a_recursion_is_a_step_of_its_own() {
    let text = "edge(x, y, w) -> int(x), int(y), int(w). start(1).
        offer(x, 0) <- start(x).
        offer(y, far[x] + w) <- edge(x, y, w).
        far[y] min= d <- offer(y, d).";
    let mut database = open(Case::new(text).given("edge", [[1, 2, 2], [2, 1, 1]]));
    let expected = [
        "edge(1, 2, 2)",
        "far[1] = 0 <-4- offer(1, 0)",
        "far[2] = 2 <-4- offer(2, 2)",
        "offer(1, 0) <-2- start(1)",
        "offer(2, 2) <-3- edge(1, 2, 2), far[1] = 0",
        "start(1)",
    ];
    assert_eq!(outline(&database.why("far", (2, 2)).unwrap().unwrap()), expected);
    database.commit(Transaction::new().insert("edge", [(2, 3, 1)])).unwrap();
    assert_eq!(outline(&database.why("far", (2, 2)).unwrap().unwrap()), expected);
}

#[test]
fn an_infinite_helper_is_not_evaluated_for_a_proof() {
    let text = "edge(x, y, w) -> int(x), int(y), int(w). start(1).
        far[x] min= 0 <- start(x).
        walk(e + w, y) <- far[x] = e, start(x), edge(x, y, w).
        walk(e + w, y) <- walk(e, x), edge(x, y, w).
        far[y] min= d <- walk(d, y).";
    let mut database = open(Case::new(text).given("edge", [[1, 2, 2], [2, 3, 1], [3, 2, 1]]));
    let expected = [
        "edge(1, 2, 2)",
        "edge(2, 3, 1)",
        "far[1] = 0 <-2- start(1)",
        "far[3] = 3 <-5- walk(3, 3)",
        "start(1)",
        "walk(2, 2) <-3- edge(1, 2, 2), far[1] = 0, start(1)",
        "walk(3, 3) <-4- edge(2, 3, 1), walk(2, 2)",
    ];
    assert_eq!(outline(&database.why("far", (3, 3)).unwrap().unwrap()), expected);
}

#[test]
fn each_extreme_rests_on_one_binding_unless_its_rule_has_a_total() {
    let text = "p(1). p(2). p(3). shut(x) -> int(x).
        low[] = a, high[] = b <- agg<<a = min(x), b = max(x)>> p(x), !shut(x).
        least[] = a, sum[] = b <- agg<<a = min(x), b = total(x)>> p(x).";
    let mut database = open(Case::new(text));
    let proof = database.why("low", (1,)).unwrap().unwrap();
    assert_eq!(outline(&proof), ["low[] = 1 <-2- p(1), p(3)", "p(1)", "p(3)"]);
    assert_eq!(proof.steps()[0].conditions, ["!shut(1)", "!shut(3)"]);
    let proof = database.why("least", (1,)).unwrap().unwrap();
    assert_eq!(outline(&proof), ["least[] = 1 <-3- p(1), p(2), p(3)", "p(1)", "p(2)", "p(3)"]);
}

#[test]
fn a_default_value_rests_on_nothing_being_stored() {
    let text = r#"port(p), code(p:c) -> string(c). port("A"). fee["B"] = 7.
        fee[p] = v -> port(p), int(v). lang:defaultValue[`fee] = 0.
        toll[k] = v -> int(k), int(v). lang:defaultValue[`toll] = 5. road(1).
        due(k, toll[k]) <- road(k)."#;
    let mut database = open(Case::new(text));
    let proof = database.why("fee", ("A", 0)).unwrap().unwrap();
    assert_eq!(outline(&proof), [r#"fee["A"] = 0 <-2- port("A")"#, r#"port("A")"#]);
    assert_eq!(proof.steps()[0].conditions, [r#"!fee["A"] = _"#]);
    assert_eq!(outline(&database.why("fee", ("B", 7)).unwrap().unwrap()), [r#"fee["B"] = 7"#]);

    let proof = database.why("due", (1, 5)).unwrap().unwrap();
    assert_eq!(outline(&proof), ["due(1, 5) <-4- road(1)", "road(1)"]);
    assert_eq!(proof.steps()[0].conditions, ["!toll[1] = _"]);
}

#[test]
fn the_negations_that_the_front_end_adds_are_not_shown() {
    let text = "whole(2). part(2.5d). low[] = v -> decimal(v).
        low[] min= x <- whole(x).
        low[] min= x <- part(x).
        found(1) <- low[] < 3.0d.";
    let proof = open(Case::new(text)).why("found", (1,)).unwrap().unwrap();
    assert!(proof.steps().iter().all(|step| step.conditions.is_empty()), "{proof}");
}

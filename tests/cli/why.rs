//! `corsac why`.

use crate::{ENDLESS, Folder};

#[test]
fn a_proof_is_printed_as_a_tree_or_as_a_graph() {
    let folder = Folder::new();
    let expected = "\
        path(1, 10)  by tc.logic:4:5\n\
        ├─ path(1, 2)  by tc.logic:3:5\n\
        │  └─ edge(1, 2)  (input)\n\
        └─ edge(2, 10)  (input)\n";
    assert_eq!(folder.corsac("why tc.logic -F in --fact path(1,10)").success(), expected);
    let graph = folder.corsac("why tc.logic -F in --fact path(1,10) --dot").success();
    assert!(graph.starts_with("digraph proof {") && graph.ends_with("}\n"), "{graph}");
}

#[test]
fn a_fact_that_does_not_hold_gives_status_1() {
    Folder::new().corsac("why tc.logic -F in --fact path(10,1)").check(1, &["`path(10,1)` does not hold"]);
}

#[test]
fn what_is_no_fact_of_the_program_is_refused() {
    for fact in ["path(1,y)", "path(1)", "pth(1,2)", "path(1,"] {
        let outcome = Folder::new().corsac(&format!("why tc.logic -F in --fact {fact}"));
        assert!(matches!(outcome.status, Some(1 | 2)) && outcome.stderr.contains("error"), "{fact}");
    }
}

#[test]
fn the_time_limit_holds() {
    let folder = Folder::new().with("n.logic", ENDLESS);
    folder.corsac("why n.logic --fact n(3) --timeout 200ms").check(3, &["out of time"]);
}

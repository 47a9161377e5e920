//! Checks a proof step by step, with nothing from the engine.

use itertools::Itertools;

use super::inference::{Fact, Inference};
use crate::syntax::atoms;

#[derive(Clone)]
pub struct Claim {
    pub fact: Fact,
    /// The number of its rule, unless it is given.
    pub rule: Option<usize>,
    pub premises: Vec<usize>,
}

/// The height of a proof of `fact`, or the first thing that is wrong with it.
pub fn check(inference: &Inference, fact: &Fact, proof: &[Claim]) -> Result<usize, String> {
    if proof.first().map(|it| &it.fact) != Some(fact) {
        return Err("it proves another fact".into());
    } else if proof.iter().map(|it| &it.fact).sorted().dedup().count() < proof.len() {
        return Err("it has a fact twice".into());
    } else if !(1..proof.len()).eq(proof.iter().flat_map(|it| it.premises.clone()).sorted().dedup()) {
        return Err("its premises are not all the steps after the first".into());
    }
    let height = height(proof).ok_or("it has a cycle")?;
    for claim in proof {
        let (name, row) = &claim.fact;
        check_step(inference, claim, proof)
            .map_err(|fault| format!("{name}({}) {fault}", row.iter().format(", ")))?;
    }
    Ok(height)
}

fn check_step(inference: &Inference, claim: &Claim, proof: &[Claim]) -> Result<(), &'static str> {
    let (Claim { fact, rule, premises }, state) = (claim, inference.state);
    if !state.model.contains(&fact.0, &fact.1) {
        return Err("does not hold");
    }
    let Some(number) = *rule else {
        let is_given =
            state.program.predicates.iter().any(|it| it.name == fact.0 && it.inputs.contains(&fact.1));
        return if is_given && premises.is_empty() { Ok(()) } else { Err("is not given") };
    };
    let rule = inference.rules.get(number).ok_or("names no rule")?;
    if !inference
        .conclusions(number, &inference.assuming(premises.iter().map(|&at| &proof[at].fact)))
        .contains(fact)
    {
        return Err("does not follow");
    } else if rule.grouping.is_none() && premises.len() > atoms(&rule.body).count() {
        return Err("has more premises than its rule has atoms");
    }
    Ok(())
}

/// There is none if some steps wait for each other.
fn height(proof: &[Claim]) -> Option<usize> {
    let mut heights = vec![None; proof.len()];
    while heights[0].is_none() {
        let before = heights.clone();
        for (at, claim) in proof.iter().enumerate().rev() {
            let highest =
                claim.premises.iter().try_fold(0, |highest: usize, &it| Some(highest.max(heights[it]?)));
            heights[at] = highest.map(|highest| highest + usize::from(claim.rule.is_some()));
        }
        if heights == before {
            return None;
        }
    }
    heights.into_iter().collect::<Option<Vec<_>>>().map(|heights| heights[0])
}

#[test]
fn a_damaged_proof_is_rejected() {
    use crate::case::int_row;
    use crate::history::State;
    use crate::oracle::Fuel;
    use crate::syntax::{Fold, Grouping, Kind, Literal, Predicate, Program, Rule, Variable};
    use crate::value::Type;

    let relation = |name, arity| Predicate::new(name, vec![Type::Int; arity], Kind::Relation);
    let edge = Predicate {
        inputs: [[1, 2], [2, 3], [1, 3], [3, 4], [2, 2]].map(int_row).into(),
        ..relation("edge", 2)
    };
    let (shut, path) =
        (Predicate { inputs: vec![int_row([1, 3])], ..relation("shut", 2) }, relation("path", 2));
    let sum = Predicate { kind: Kind::Function(1), ..relation("sum", 2) };
    let [x, y, z] = [0, 1, 2].map(|number| Variable { number, ty: Type::Int });
    let read = |predicate: &Predicate, terms: [Variable; 2]| Literal::Atom(predicate.atom(terms));
    let first = Rule::new(
        vec![path.atom([x, y])],
        vec![read(&edge, [x, y]), Literal::Not(vec![read(&shut, [x, y])])],
    );
    let further = Rule::new(vec![path.atom([x, z])], vec![read(&path, [x, y]), read(&edge, [y, z])]);
    let grouping = Some(Grouping::Accumulate(Fold::Total));
    let total = Rule { heads: vec![sum.atom([x, y])], body: vec![read(&path, [x, y])], grouping };
    let layers = vec![vec![first, further], vec![total]];
    let program = Program { predicates: vec![edge, shut, path, sum], layers, ..Program::default() };
    let state = State::of(program, &mut Fuel(usize::MAX)).unwrap();
    let inference = Inference::new(&state);

    let claim = |name: &str, row: [i64; 2], rule, premises: &[usize]| Claim {
        fact: (name.into(), int_row(row)),
        rule,
        premises: premises.into(),
    };
    let edge = |row| claim("edge", row, None, &[]);
    let path = |row, rule, premises: &[usize]| claim("path", row, Some(rule), premises);
    let verdict = |proof: &[Claim]| check(&inference, &proof[0].fact, proof);
    assert_eq!(
        verdict(&[path([1, 3], 1, &[1, 2]), path([1, 2], 0, &[3]), edge([2, 3]), edge([1, 2])]),
        Ok(2)
    );
    assert_eq!(inference.heights()[&("sum".into(), int_row([1, 9]))], 4);
    let damaged: [(&[Claim], _); 9] = [
        (&[path([1, 2], 1, &[1]), edge([1, 2])], "does not follow"),
        (&[path([1, 2], 0, &[1]), edge([2, 3])], "does not follow"),
        (&[path([1, 2], 0, &[])], "does not follow"),
        // The negation fails.
        (&[path([1, 3], 0, &[1]), edge([1, 3])], "does not follow"),
        // The group is not whole.
        (&[claim("sum", [2, 9], Some(2), &[1]), path([2, 3], 0, &[2]), edge([2, 3])], "does not follow"),
        (&[claim("path", [1, 2], None, &[])], "is not given"),
        (&[path([4, 1], 0, &[1]), edge([4, 1])], "does not hold"),
        (&[path([1, 3], 1, &[1, 2]), path([1, 2], 1, &[1, 3]), edge([2, 3]), edge([2, 2])], "cycle"),
        (&[path([1, 2], 0, &[1]), edge([1, 2]), edge([3, 4])], "not all the steps"),
    ];
    for (at, (proof, fault)) in damaged.into_iter().enumerate() {
        assert!(verdict(proof).is_err_and(|it| it.contains(fault)), "{at}: {:?}", verdict(proof));
    }
}

//! Orders the kernels of each block so that little is in memory at once.
//!
//! ```text
//! build a[0]                        build a[0]
//! build b[0]                        pipeline ... probe a[0]
//! pipeline ... probe a[0]    =>     build b[0]
//! pipeline ... probe b[0]           pipeline ... probe b[0]
//! ```
//!
//! This is list scheduling. Of the kernels whose inputs are ready, one that drains scratch memory goes
//! first, and one that only fills memory for later goes last. Ties keep their order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::{Kernel, Program, VariableId};

pub(crate) fn schedule(mut program: Program) -> Program {
    for at in 0..program.blocks.len() {
        let kernels = std::mem::take(&mut program.blocks[at].kernels);
        let order = order(&program, &kernels);
        let mut kernels = Vec::from_iter(kernels.into_iter().map(Some));
        program.blocks[at].kernels = order.into_iter().filter_map(|next| kernels[next].take()).collect();
    }
    program
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Fills,
    Neutral,
    Drains,
}

fn urgency(program: &Program, kernel: &Kernel) -> Urgency {
    match kernel {
        Kernel::Build(_) | Kernel::MergeMatch { .. } => Urgency::Fills,
        _ if program.reads(kernel).into_iter().any(|read| program.is_scratch(read)) => Urgency::Drains,
        _ => Urgency::Neutral,
    }
}

fn order(program: &Program, kernels: &[Kernel]) -> Vec<usize> {
    let followers = followers(program, kernels);
    let mut waits_for = vec![0; kernels.len()];
    followers.iter().flatten().for_each(|&follower| waits_for[follower] += 1);
    let candidate = |at: usize| (urgency(program, &kernels[at]), Reverse(at));
    let mut ready = BinaryHeap::from_iter((0..kernels.len()).filter(|&at| waits_for[at] == 0).map(candidate));
    let mut order = Vec::new();
    while let Some((_, Reverse(next))) = ready.pop() {
        order.push(next);
        for &follower in &followers[next] {
            waits_for[follower] -= 1;
            if waits_for[follower] == 0 {
                ready.push(candidate(follower));
            }
        }
    }
    order
}

/// For each kernel, the later ones that share a variable with it which one of the two writes.
fn followers(program: &Program, kernels: &[Kernel]) -> Vec<Vec<usize>> {
    let mut followers = vec![Vec::new(); kernels.len()];
    let mut writer: HashMap<VariableId, usize> = HashMap::new();
    let mut readers: HashMap<VariableId, Vec<usize>> = HashMap::new();
    for (at, kernel) in kernels.iter().enumerate() {
        let writes = program.writes(kernel);
        for variable in program.mentions(kernel) {
            if let Some(&earlier) = writer.get(&variable) {
                followers[earlier].push(at);
            }
            let readers = readers.entry(variable).or_default();
            if writes.contains(&variable) {
                readers.drain(..).for_each(|earlier| followers[earlier].push(at));
                writer.insert(variable, at);
            } else {
                readers.push(at);
            }
        }
    }
    followers
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use crate::{Home, Version};

    #[test]
    fn a_build_waits_and_scratch_is_drained_at_once() {
        let mut program = closure();
        let other = program.declare("other".into(), log(3, Home::Scratch));
        let kernels = [
            Kernel::Build(EDGE_INDEX),
            project(EDGE, &[0, 1]),
            join(EDGE, Version::Full, JOINED, None),
            join(EDGE, Version::Full, other, None),
            project(JOINED, &[0, 2]),
            project(other, &[0, 2]),
        ];
        assert_eq!(order(&program, &kernels), [1, 0, 2, 4, 3, 5]);
    }
}

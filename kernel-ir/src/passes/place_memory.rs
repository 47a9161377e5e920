//! Allocates each variable just before its first use, and frees it as soon as it is dead.
//!
//! ```text
//!                              allocate joined
//! pipeline ... emit joined     pipeline ... emit joined
//! pipeline over joined     =>  pipeline over joined
//!                              free joined
//! ```
//!
//! A scratch variable never leaves its block. Any other is live wherever a path leads to a use of it: the
//! first block allocates it, and it is freed after its last use or on leaving the loop that used it. Logs
//! of the store are never freed. Runs last, since it depends on the order of the kernels.

use std::collections::{BTreeSet, HashMap};

use crate::{BlockId, Home, Kernel, Program, VariableId, VariableKind};

type Variables = BTreeSet<VariableId>;

pub(crate) fn place_memory(mut program: Program) -> Program {
    let live_in = live_on_entry(&program);
    let live_out = Vec::from_iter((0..program.blocks.len()).map(|at| live_on_exit(&program, &live_in, at)));
    for at in 0..program.blocks.len() {
        let arrivals = (0..program.blocks.len())
            .filter(|&from| program.blocks[from].terminator.successors().contains(&BlockId(at)));
        let held = arrivals.flat_map(|from| live_out[from].iter().copied()).collect();
        let kernels = std::mem::take(&mut program.blocks[at].kernels);
        program.blocks[at].kernels = place_in_block(&program, kernels, held, &live_out[at], at == 0);
    }
    program
}

fn home(program: &Program, variable: VariableId) -> Option<Home> {
    match &program[variable].kind {
        VariableKind::Log(log) => Some(log.home),
        _ => None,
    }
}

/// The variables of a kernel that this pass is responsible for: all but the inputs.
fn managed(program: &Program, kernel: &Kernel) -> Vec<VariableId> {
    let mut variables = program.mentions(kernel);
    variables.retain(|&variable| !matches!(home(program, variable), Some(Home::Input(_))));
    variables
}

fn live_on_entry(program: &Program) -> Vec<Variables> {
    let used = program.blocks.iter().map(|block| {
        let variables = block.kernels.iter().flat_map(|kernel| managed(program, kernel));
        variables.filter(|&variable| !program.is_scratch(variable)).collect()
    });
    let mut live_in: Vec<Variables> = used.collect();
    loop {
        let before: usize = live_in.iter().map(Variables::len).sum();
        for at in (0..program.blocks.len()).rev() {
            let later = live_on_exit(program, &live_in, at);
            live_in[at].extend(later);
        }
        if live_in.iter().map(Variables::len).sum::<usize>() == before {
            return live_in;
        }
    }
}

/// Outputs are live to the end, where the store takes them.
fn live_on_exit(program: &Program, live_in: &[Variables], at: usize) -> Variables {
    let next = program.blocks[at].terminator.successors();
    let all = (0..program.variables.len()).map(VariableId);
    let outputs = all.filter(|&variable| matches!(home(program, variable), Some(Home::Output(_))));
    next.iter().flat_map(|next| live_in[next.0].iter().copied()).chain(outputs).collect()
}

/// `held` is what is allocated when the block starts.
fn place_in_block(
    program: &Program,
    kernels: Vec<Kernel>,
    mut held: Variables,
    live_out: &Variables,
    first_block: bool,
) -> Vec<Kernel> {
    let uses = Vec::from_iter(kernels.iter().map(|kernel| managed(program, kernel)));
    let last_use: HashMap<_, _> =
        uses.iter().enumerate().flat_map(|(at, used)| used.iter().map(move |&used| (used, at))).collect();
    let dead = held.iter().filter(|held| !last_use.contains_key(held) && !live_out.contains(held));
    let mut placed = Vec::from_iter(dead.copied().map(Kernel::Free));
    for (at, (kernel, used)) in kernels.into_iter().zip(uses).enumerate() {
        placed.extend(used.iter().copied().filter(|&used| held.insert(used)).map(Kernel::Allocate));
        placed.push(kernel);
        let dead = used.into_iter().filter(|used| last_use[used] == at && !live_out.contains(used));
        placed.extend(dead.map(Kernel::Free));
    }
    if first_block {
        placed.extend(live_out.difference(&held).copied().map(Kernel::Allocate));
    }
    placed
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::testing::closure;
    use crate::{Pass, finish};

    #[test]
    fn scratch_lives_for_a_round_and_an_index_for_the_loop() {
        expect![[r#"
            input edge(0..=9, 0..=9) sorted
            index edge[0] of edge from [0] to [1]
            output path(0..=9, 0..=9)
            set path{} of path
            scratch joined(0..=9, 0..=9, 0..=9)
            block0:
              allocate path
              allocate path{}
              pipeline over edge
                r0 = load edge.0
                r1 = load edge.1
                emit path(r0, r1) if new in path{}
              allocate edge[0]
              build edge[0]
              jump block1
            block1:
              advance path
              if delta(path) block2 else block3
            block2:
              allocate joined
              pipeline over path.delta
                r0 = load path.0
                r1 = load path.1
                probe edge[0](r1)
                r2 = load edge[0].1
                emit joined(r0, r1, r2)
              pipeline over joined
                r0 = load joined.0
                r1 = load joined.2
                emit path(r0, r1) if new in path{}
              free joined
              jump block1
            block3:
              free edge[0]
              free path{}
              return
        "#]]
        .assert_eq(&finish(closure(), &[Pass::Fusion, Pass::Waves]).to_string());
    }
}

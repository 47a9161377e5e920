//! Moves the one reader of a scratch log into the wave that writes it, as in GPL's segments.
//!
//! ```text
//! pipeline ... emit cut            build edge[1]
//! build edge[1]              =>    wave, handing over cut in tiles
//! pipeline over cut                  pipeline ... emit cut
//!                                    pipeline over cut
//! ```
//!
//! The log becomes a **channel**. Its reader takes each tile while its writers make the next, and they wait if it falls
//! behind, so it is never whole in memory. Runs after `gather`.

use crate::{Home, Kernel, Pipeline, Program, Step, VariableId, Version, Wave};

/// How many kernels back a pipeline looks for its writers.
const WINDOW: usize = 16;

pub(crate) fn segment(mut program: Program) -> Program {
    let body = program.main_loop().map(|(_, body)| body.0);
    for at in 0..program.blocks.len() {
        let kernels = std::mem::take(&mut program.blocks[at].kernels);
        let mut uses =
            Uses { readers: vec![0; program.variables.len()], writers: vec![0; program.variables.len()] };
        for kernel in kernels.iter().flat_map(singly) {
            program.reads(&kernel).into_iter().for_each(|read| uses.readers[read.0] += 1);
            program.writes(&kernel).into_iter().for_each(|written| uses.writers[written.0] += 1);
        }
        let mut placed = Vec::new();
        for mut kernel in kernels {
            let mut stays =
                |reader: &Pipeline| join(&program, &uses, body == Some(at), &mut placed, reader).is_none();
            let is_left = match &mut kernel {
                Kernel::Pipeline(pipeline) => stays(pipeline),
                Kernel::Wave(Wave { pipelines, .. }) => {
                    pipelines.retain(stays);
                    !pipelines.is_empty()
                }
                _ => true,
            };
            placed.extend(is_left.then_some(kernel));
        }
        program.blocks[at].kernels = placed;
    }
    program
}

/// For each variable, how many pipelines and other kernels of a block use it.
struct Uses {
    readers: Vec<usize>,
    writers: Vec<usize>,
}

fn singly(kernel: &Kernel) -> Vec<Kernel> {
    match kernel {
        Kernel::Wave(wave) => wave.pipelines.iter().cloned().map(Kernel::Pipeline).collect(),
        other => vec![other.clone()],
    }
}

/// Adds `reader` to the wave that writes its source, if it can run that early.
fn join(
    program: &Program,
    uses: &Uses,
    in_loop: bool,
    placed: &mut [Kernel],
    reader: &Pipeline,
) -> Option<()> {
    let (channel, Version::Full) = reader.source? else { return None };
    // An outgoing log is left whole, since the set of a log that has freed rows cannot become a bit matrix.
    let may_stream = program.log_of(channel).1.home == Home::Scratch;
    (may_stream && uses.readers[channel.0] == 1 && program.needs_whole(reader).is_empty()).then_some(())?;
    // A lookup needs every row, and so does a set of tuples that are too wide to hold themselves.
    let looks_into =
        |step: &Step| step.variable().is_some_and(|it| it != channel && program.log_of(it).0 == channel);
    (!reader.steps.iter().any(looks_into)).then_some(())?;
    let writes = |pipeline: &&Pipeline| pipeline.emits().any(|(log, _)| log == channel);
    let writers = |at: usize| placed[at].pipelines().iter().filter(writes);
    let first = (0..placed.len()).rev().take(WINDOW).find(|&at| writers(at).next().is_some())?;
    let is_plain = |writer: &Pipeline| !program.needs_whole(writer).contains(&channel);
    (writers(first).filter(|writer| is_plain(writer)).count() == uses.writers[channel.0]).then_some(())?;

    // The rows that a round adds to a result wait for the next.
    let feeds = |writer: &Kernel, reader: &Kernel| {
        let is_awaited = |it: &VariableId| {
            *it != channel && (writer.pipelines().is_empty() || !in_loop || !program.is_result(*it))
        };
        let reads = program.reads(reader);
        program.writes(writer).into_iter().filter(is_awaited).any(|written| reads.contains(&written))
    };
    let (moving, mut builds) = (Kernel::Pipeline(reader.clone()), Vec::new());
    for (at, kernel) in placed.iter().enumerate().skip(first) {
        let is_ready = || !placed[first..at].iter().any(|earlier| feeds(earlier, kernel));
        match kernel {
            _ if feeds(&moving, kernel) => return None,
            _ if !feeds(kernel, &moving) => {}
            Kernel::Build(_) if is_ready() => builds.push(at),
            _ => return None,
        }
    }
    let mut channels = placed[first].channels().to_vec();
    channels.push(channel);
    let pipelines = [placed[first].pipelines(), moving.pipelines()].concat();
    placed[first] = Kernel::Wave(Wave { pipelines, channels, repeats: false });
    for (moved, at) in builds.into_iter().enumerate() {
        placed[first + moved..=at].rotate_right(1);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Home;
    use crate::testing::*;

    /// The number of pipelines and the channels of each kernel of the loop.
    fn segments(program: Program) -> Vec<(usize, Vec<VariableId>)> {
        segment(program).blocks[2]
            .kernels
            .iter()
            .map(|it| (it.pipelines().len(), it.channels().to_vec()))
            .collect()
    }

    #[test]
    fn a_chain_of_cuts_becomes_one_wave_after_its_builds() {
        let mut program = closure();
        let next = program.declare("next".into(), log(3, Home::Scratch));
        program.blocks[2].kernels = vec![
            copy(PATH, JOINED),
            Kernel::Build(EDGE_INDEX),
            join_edge(JOINED, Version::Full, next),
            project(next, &[0, 2]),
        ];
        assert_eq!(segments(program), [(0, vec![]), (3, vec![JOINED, next])]);
    }

    #[test]
    fn a_log_with_two_readers_is_no_channel() {
        let mut program = closure();
        program.blocks[2].kernels.push(project(JOINED, &[2, 0]));
        assert_eq!(segments(program), [(1, vec![]), (1, vec![]), (1, vec![])]);
    }

    #[test]
    fn nor_is_one_that_an_earlier_kernel_writes_too() {
        let mut program = closure();
        program.blocks[2].kernels.insert(0, copy(PATH, JOINED));
        assert_eq!(segments(program), [(1, vec![]), (1, vec![]), (1, vec![])]);
    }

    fn join_edge(from: VariableId, version: Version, log: VariableId) -> Kernel {
        crate::testing::join(from, version, log, None)
    }

    fn copy(from: VariableId, log: VariableId) -> Kernel {
        let (mut pipeline, tuple) = scan(from, Version::Delta, &[0, 1, 1]);
        pipeline.steps.push(Step::Emit { log, set: None, tuple });
        Kernel::Pipeline(pipeline)
    }
}

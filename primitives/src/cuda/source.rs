//! Puts functors into their skeletons, which gives the source of a kernel.

use std::collections::BTreeSet;

use corsac_kernel_ir::{Kernel, Local, Pipeline, Program, Wave};
use itertools::Itertools;

use super::WARP;
use super::generate::functor;
use super::shape::{Shape, Skeleton};

/// A wave with more steps than this would take too long to compile as one kernel.
const MAX_REPEATED_STEPS: usize = 1024;

/// The source of every CUDA kernel that may be launched for a kernel of a program, each with a few words on it.
pub fn sources(program: &Program, kernel: &Kernel) -> Vec<(String, String)> {
    let alone = |it| {
        (
            format!("pipeline {}; {}", program.describe_source(it), program.footprint(it)),
            pipeline(program, it),
        )
    };
    let whole = match kernel {
        Kernel::Wave(Wave { pipelines, repeats: true, .. }) => {
            rounds(program, pipelines).map(|it| ("small rounds".into(), it))
        }
        Kernel::Local(it) => Some((program.describe_local(it), local(program, it))),
        _ => None,
    };
    kernel.pipelines().iter().map(alone).chain(whole).collect()
}

fn includes<'a>(skeleton: &'static str, shapes: impl IntoIterator<Item = Shape<'a>>) -> String {
    let headers = BTreeSet::from_iter(shapes.into_iter().flat_map(Shape::headers));
    [skeleton].into_iter().chain(headers).map(|header| format!("#include \"{header}\"\n")).join("")
}

/// The kernel `pipeline`.
pub(super) fn pipeline(program: &Program, pipeline: &Pipeline) -> String {
    let shape = Shape { program, pipeline, skeleton: Skeleton::Pipeline };
    format!("{}{}\nPIPELINE_KERNEL(Functor, Arguments)\n", includes("pipeline.cuh", [shape]), functor(shape))
}

/// The functors of a loop, each in a namespace, and the members of `Loop` that hold their arguments.
fn functors(
    header: &'static str,
    program: &Program,
    pipelines: &[Pipeline],
    skeleton: Skeleton,
) -> [String; 2] {
    let shapes = || pipelines.iter().map(|pipeline| Shape { program, pipeline, skeleton });
    let spaces =
        shapes().enumerate().map(|(at, shape)| format!("\nnamespace p{at} {{{}}}\n", functor(shape)));
    let arguments = (0..pipelines.len()).map(|at| format!("  p{at}::Arguments a{at};\n"));
    [format!("{}{}", includes(header, shapes()), spaces.format("")), arguments.collect()]
}

/// The kernel `rounds`, unless the wave is too large for one.
pub(super) fn rounds(program: &Program, pipelines: &[Pipeline]) -> Option<String> {
    let (count, steps) = (pipelines.len(), pipelines.iter().map(|it| it.steps.len()).sum::<usize>());
    (count as u64 <= WARP && steps <= MAX_REPEATED_STEPS).then_some(())?;
    let [functors, arguments] = functors("rounds.cuh", program, pipelines, Skeleton::Rounds);
    let visits =
        (0..count).map(|at| format!("    visit({at}, p{at}::Functor{{schedules[{at}], a{at}}});\n")).join("");
    Some(format!(
        "{functors}
struct Loop {{
  Schedule schedules[{count}];
{arguments}
  INLINE u32 pipelines() const {{ return {count}; }}
  template <class Visit> INLINE void each(Visit visit) const {{
{visits}  }}
}};

ROUNDS_KERNEL(Loop)
"
    ))
}

/// The kernel `local`.
pub(super) fn local(program: &Program, local: &Local) -> String {
    let [functors, arguments] = functors("local.cuh", program, &local.pipelines, Skeleton::Local(local));
    let (names, count, members) = (local.members[0].part.len(), local.members.len(), local.members.iter());
    let members =
        members.enumerate().map(|(at, it)| format!("  Member<{names}, {}> m{at};\n", it.rest.len())).join("");
    let member_visits = (0..count).map(|at| format!(" visit({at}, m{at});")).join("");
    let sources = local.pipelines.iter().filter_map(|pipeline| local.position(pipeline.source?.0));
    let visits = sources
        .enumerate()
        .map(|(at, source)| format!("    visit({source}, p{at}::Functor{{part(), a{at}}});\n"))
        .join("");
    format!(
        "{functors}
struct Loop : FixedLoop<{names}, {count}> {{
{members}{arguments}
  template <class Visit> INLINE void each_member(Visit visit) const {{{member_visits} }}
  template <class Visit> INLINE void each(Visit visit) const {{
{visits}  }}
}};

LOCAL_KERNEL(Loop)
"
    )
}

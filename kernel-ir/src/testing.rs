//! A small program for the tests of this crate to take apart.

use crate::*;

pub const EDGE: VariableId = VariableId(0);
pub const EDGE_INDEX: VariableId = VariableId(1);
pub const PATH: VariableId = VariableId(2);
pub const PATH_SET: VariableId = VariableId(3);
pub const JOINED: VariableId = VariableId(4);
pub const NODE: Domain = Domain::range(0, 9);

pub fn log(arity: usize, home: Home) -> VariableKind {
    VariableKind::Log(Log {
        columns: vec![NODE; arity],
        home,
        sorted: matches!(home, Home::Input(_)),
        pinned: false,
    })
}

/// A pipeline that has loaded `columns` of a log.
pub fn scan(from: VariableId, version: Version, columns: &[usize]) -> (Pipeline, Vec<Register>) {
    let mut pipeline = Pipeline::new(Some((from, version)), Origin(0));
    let loads = columns.iter().map(|&column| pipeline.compute(NODE, |to| Step::Load { to, from, column }));
    let registers = loads.collect();
    (pipeline, registers)
}

/// Copies `columns` of a log into `path`.
pub fn project(from: VariableId, columns: &[usize]) -> Kernel {
    let (mut pipeline, tuple) = scan(from, Version::Full, columns);
    pipeline.steps.push(Step::Emit { log: PATH, set: Some(PATH_SET), tuple });
    Kernel::Pipeline(pipeline)
}

/// `log(x, y, z) <- from(x, y), edge(y, z).`
pub fn join(from: VariableId, version: Version, log: VariableId, set: Option<VariableId>) -> Kernel {
    let (mut pipeline, mut tuple) = scan(from, version, &[0, 1]);
    pipeline.steps.push(Step::Probe { index: EDGE_INDEX, version: Version::Full, key: vec![tuple[1]] });
    tuple.push(pipeline.compute(NODE, |to| Step::Load { to, from: EDGE_INDEX, column: 1 }));
    pipeline.steps.push(Step::Emit { log, set, tuple });
    Kernel::Pipeline(pipeline)
}

/// Transitive closure, one kernel for each operator.
pub fn closure() -> Program {
    let mut program = Program::default();
    let index =
        Index { log: EDGE, key: vec![0], payload: vec![1], growing: false, unique: false, searched: false };
    program.declare("edge".into(), log(2, Home::Input(RelationId(0))));
    program.declare("edge[0]".into(), VariableKind::Index(index));
    program.declare("path".into(), log(2, Home::Output(RelationId(1))));
    program.declare("path{}".into(), VariableKind::Set(PATH));
    program.declare("joined".into(), log(3, Home::Scratch));
    let again = Terminator::IfDelta { logs: vec![PATH], then: BlockId(2), otherwise: BlockId(3) };
    let blocks = [
        (vec![Kernel::Build(EDGE_INDEX), project(EDGE, &[0, 1])], Terminator::Jump(BlockId(1))),
        (vec![Kernel::Advance(PATH)], again),
        (
            vec![join(PATH, Version::Delta, JOINED, None), project(JOINED, &[0, 2])],
            Terminator::Jump(BlockId(1)),
        ),
        (vec![], Terminator::Return),
    ];
    program.blocks = blocks.map(|(kernels, terminator)| Block { kernels, terminator }).into();
    program
}

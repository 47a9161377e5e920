//! The Kernel IR as text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::{
    BinaryOp, Domain, Home, Kernel, Pipeline, Program, Register, Step, Terminator, Translation, VariableId,
    VariableKind, Version,
};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kernels = self.blocks.iter().flat_map(|block| &block.kernels);
        for variable in BTreeSet::from_iter(kernels.flat_map(|kernel| self.mentions(kernel))) {
            self.write_variable(f, variable)?;
        }
        for (at, block) in self.blocks.iter().enumerate() {
            writeln!(f, "block{at}:")?;
            for kernel in &block.kernels {
                self.write_kernel(f, kernel)?;
            }
            match &block.terminator {
                Terminator::Jump(next) => writeln!(f, "  jump block{}", next.0)?,
                Terminator::IfDelta { logs, then, otherwise } => {
                    let logs = logs.iter().map(|log| &self[*log].name).format(", ");
                    writeln!(f, "  if delta({logs}) block{} else block{}", then.0, otherwise.0)?;
                }
                Terminator::Return => writeln!(f, "  return")?,
            }
        }
        Ok(())
    }
}

impl Program {
    fn write_variable(&self, f: &mut Formatter<'_>, variable: VariableId) -> fmt::Result {
        let name = &self[variable].name;
        match &self[variable].kind {
            VariableKind::Log(log) => {
                let home = match log.home {
                    Home::Input(_) => "input",
                    Home::Output(_) => "output",
                    Home::Scratch => "scratch",
                };
                let sorted = if log.sorted { " sorted" } else { "" };
                writeln!(f, "{home} {name}({}){sorted}", log.columns.iter().format(", "))
            }
            VariableKind::Set(log) => writeln!(f, "set {name} of {}", self[*log].name),
            VariableKind::Index(index) => {
                let (key, payload) = (&index.key, &index.payload);
                let growing = if index.growing { " growing" } else { "" };
                writeln!(f, "index {name} of {} from {key:?} to {payload:?}{growing}", self[index.log].name)
            }
        }
    }

    fn write_kernel(&self, f: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
        let name = |variable: &VariableId| &self[*variable].name;
        match kernel {
            Kernel::Allocate(variable) => writeln!(f, "  allocate {}", name(variable)),
            Kernel::Free(variable) => writeln!(f, "  free {}", name(variable)),
            Kernel::Advance(variable) => writeln!(f, "  advance {}", name(variable)),
            Kernel::Build(variable) => writeln!(f, "  build {}", name(variable)),
            Kernel::MergeMatch { left, right, key, matches } => {
                let [left, right, matches] = [left, right, matches].map(name);
                writeln!(f, "  merge-match {left} with {right} on {:?} into {matches}", 0..*key)
            }
            Kernel::Pipeline(pipeline) => {
                writeln!(f, "  pipeline {}", self.describe_source(pipeline))?;
                pipeline.steps.iter().try_for_each(|step| writeln!(f, "    {}", self.describe_step(step)))
            }
        }
    }

    /// What a pipeline scans, as the printer writes it.
    pub fn describe_source(&self, pipeline: &Pipeline) -> String {
        match pipeline.source {
            Some((log, version)) => format!("over {}{version}", self[log].name),
            None => "once".to_owned(),
        }
    }

    pub(crate) fn describe_step(&self, step: &Step) -> String {
        let name = |variable: &VariableId| &self[*variable].name;
        let list = |registers: &[Register]| registers.iter().join(", ");
        match step {
            Step::Load { to, from, column } => format!("{to} = load {}.{column}", name(from)),
            Step::Constant { to, value } => format!("{to} = {value}"),
            Step::Binary { to, op, left, right } => format!("{to} = {left} {op} {right}"),
            Step::Not { to, from } => format!("{to} = not {from}"),
            Step::Translate { to, by, from } => match by {
                Translation::Decode(dictionary) => format!("{to} = decode d{} {from}", dictionary.0),
                Translation::Encode(dictionary) => format!("{to} = encode d{} {from}", dictionary.0),
                Translation::Rank => format!("{to} = rank {from}"),
            },
            Step::Contains { to, set, tuple } => format!("{to} = contains {}({})", name(set), list(tuple)),
            Step::Exists { to, index, version, key } => {
                format!("{to} = exists {}{version}({})", name(index), list(key))
            }
            Step::Filter { condition } => format!("filter {condition}"),
            Step::Probe { index, version, key } => format!("probe {}{version}({})", name(index), list(key)),
            Step::Range { log, first, end } => format!("range {}[{first}..{end}]", name(log)),
            Step::Emit { log, set: None, tuple } => format!("emit {}({})", name(log), list(tuple)),
            Step::Emit { log, set: Some(set), tuple } => {
                format!("emit {}({}) if new in {}", name(log), list(tuple), name(set))
            }
        }
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

/// A suffix for the name of a log. The full version needs none.
impl Display for Version {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Old => ".old",
            Self::Delta => ".delta",
            Self::Full => "",
        })
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.dictionary {
            Some(dictionary) => write!(f, "d{}[{}..={}]", dictionary.0, self.min, self.max),
            None if *self == Self::FULL => f.write_str("any"),
            None if *self == Self::ROWS => f.write_str("row"),
            None => write!(f, "{}..={}", self.min, self.max),
        }
    }
}

impl Display for BinaryOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::And => "and",
            Self::Or => "or",
        })
    }
}

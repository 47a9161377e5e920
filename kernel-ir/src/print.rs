//! The Kernel IR as text. The alternate form, `{:#}`, adds notes on how each pipeline was fused.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::{
    BinaryOp, Block, Coding, Departure, Domain, Home, Kernel, Local, Pipeline, Program, Register, Slots,
    Sort, Step, Terminator, Translation, VariableId, VariableKind, Version, Wave,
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
                self.write_kernel(f, block, kernel)?;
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
                    Home::Working(_) => "working",
                    Home::Cache => "cache",
                    Home::Scratch => "scratch",
                    Home::Outgoing => "outgoing",
                };
                let sorted = if log.sorted { " sorted" } else { "" };
                writeln!(f, "{home} {name}({}){sorted}", log.columns.iter().format(", "))
            }
            VariableKind::Set(log) => writeln!(f, "set {name} of {}", self[*log].name),
            VariableKind::Index(index) => {
                let (key, payload) = (&index.key, &index.payload);
                let growing = if index.growing { " growing" } else { "" };
                let unique = if index.unique { " unique" } else { "" };
                let searched = if index.searched { " searched" } else { "" };
                let log = &self[index.log].name;
                writeln!(f, "index {name} of {log} from {key:?} to {payload:?}{growing}{unique}{searched}")
            }
            VariableKind::Groups(groups) => {
                write!(f, "groups {name} of {} by {:?}", self[groups.log].name, groups.folds)?;
                match groups.slots {
                    Slots::Dense(slots) => writeln!(f, " in {slots} slots"),
                    Slots::Hashed(_) => writeln!(f, " hashed"),
                }
            }
        }
    }

    fn write_kernel(&self, f: &mut Formatter<'_>, block: &Block, kernel: &Kernel) -> fmt::Result {
        let name = |variable: &VariableId| &self[*variable].name;
        match kernel {
            Kernel::Allocate(variable) => writeln!(f, "  allocate {}", name(variable)),
            Kernel::Free(variable) => writeln!(f, "  free {}", name(variable)),
            Kernel::Advance(variable) => writeln!(f, "  advance {}", name(variable)),
            Kernel::Forget(variable) => writeln!(f, "  forget the old rows of {}", name(variable)),
            Kernel::Build(variable) => writeln!(f, "  build {}", name(variable)),
            Kernel::MergeMatch { left, right, key, matches } => {
                let [left, right, matches] = [left, right, matches].map(name);
                writeln!(f, "  merge-match {left} with {right} on {:?} into {matches}", 0..*key)
            }
            Kernel::Close(groups) => writeln!(f, "  close {}", name(groups)),
            Kernel::Sort(Sort { from, to, by_bytes, limit }) => {
                let first = limit.map_or(String::new(), |limit| format!("the first {limit} of "));
                write!(f, "  sort {first}{} into {}", name(from), name(to))?;
                if by_bytes.is_empty() {
                    writeln!(f)
                } else {
                    writeln!(f, ", ranking {by_bytes:?} on the host")
                }
            }
            Kernel::Host { procedure, inputs, outputs } => {
                writeln!(f, "  call {procedure:?} on the host for {} into {}", name(inputs), name(outputs))
            }
            Kernel::Choose { from, to, domains } => {
                writeln!(f, "  choose by {domains:?} on the host from {} into {}", name(from), name(to))
            }
            Kernel::Exchange(exchange) => exchange.routes.iter().try_for_each(|route| match &route.from {
                Departure::Parts(parts) => {
                    let parts = parts.iter().map(|(peer, log)| format!("{} to worker {peer}, ", name(log)));
                    writeln!(f, "  exchange {}receiving {}", parts.format(""), name(&route.to))
                }
                Departure::Divided { log, column, shared } => {
                    let verb = if *shared { "keep a share of" } else { "exchange" };
                    writeln!(
                        f,
                        "  {verb} {}, divided on the host by {column}, into {}",
                        name(log),
                        name(&route.to)
                    )
                }
            }),
            Kernel::CheckKeys { log, keys, last } => {
                let when = if *last { "" } else { " if it has doubled" };
                writeln!(f, "  check keys {:?} of {}{when}", 0..*keys, name(log))
            }
            Kernel::Pipeline(pipeline) => self.write_pipeline(f, block, "  ", pipeline),
            Kernel::Wave(Wave { pipelines, channels, repeats }) => {
                match &channels[..] {
                    [] if *repeats => writeln!(f, "  wave, repeated on the device while it is small")?,
                    [] => writeln!(f, "  wave")?,
                    _ => writeln!(
                        f,
                        "  wave, handing over {} in tiles",
                        channels.iter().map(name).format(", ")
                    )?,
                }
                pipelines.iter().try_for_each(|pipeline| self.write_pipeline(f, block, "    ", pipeline))
            }
            Kernel::Local(local) => writeln!(f, "  {}", self.describe_local(local)),
        }
    }

    fn write_pipeline(
        &self,
        f: &mut Formatter<'_>,
        block: &Block,
        indent: &str,
        pipeline: &Pipeline,
    ) -> fmt::Result {
        writeln!(f, "{indent}pipeline {}", self.describe_source(pipeline))?;
        if f.alternate() {
            writeln!(f, "{indent}  // {}", self.describe_group(pipeline))?;
        }
        let mut inner = "";
        for step in &pipeline.steps {
            match step {
                Step::Rejoin => inner = "",
                _ => writeln!(f, "{indent}  {inner}{}", self.describe_step(step))?,
            }
            if *step == Step::Branch {
                inner = "  ";
            }
        }
        if f.alternate() {
            writeln!(f, "{indent}  // ends: {}", self.describe_end(block, pipeline))?;
        }
        Ok(())
    }

    /// How a loop splits, as the printer writes it.
    pub fn describe_local(&self, local: &Local) -> String {
        let members =
            local.members.iter().map(|member| format!("{}{:?}", self[member.log].name, member.part));
        format!("local fixpoints by {}, if the parts suit", members.format(", "))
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
            },
            Step::Contains { to, set, tuple } => format!("{to} = contains {}({})", name(set), list(tuple)),
            Step::Exists { to, index, version, key } => {
                format!("{to} = exists {}{version}({})", name(index), list(key))
            }
            Step::Count { to, index, version, key } => {
                format!("{to} = count {}{version}({})", name(index), list(key))
            }
            Step::Slot { to, groups, key } => format!("{to} = slot {}[{key}]", name(groups)),
            Step::Improve { groups, key, log, tuple } => {
                format!("emit {}({}) if it improves {}[{key}]", name(log), list(tuple), name(groups))
            }
            Step::Tally => "tally".to_owned(),
            Step::Branch => "branch".to_owned(),
            Step::Rejoin => "rejoin".to_owned(),
            Step::Position { to } => format!("{to} = position"),
            Step::Call { to, function, arguments } => format!("{to} = {function:?}({})", list(arguments)),
            Step::Find { to, index, key } => format!("{to} = find {}({})", name(index), list(key)),
            Step::Fetch { to, from, column, row } => format!("{to} = fetch {}.{column} at {row}", name(from)),
            Step::Require { condition } => format!("require {condition}"),
            Step::Fold { groups, key, values } => format!("fold {}[{key}]({})", name(groups), list(values)),
            Step::Filter { condition } => format!("filter {condition}"),
            Step::Probe { index, version, key } => format!("probe {}{version}({})", name(index), list(key)),
            Step::Range { log, first, end } => {
                format!("range {}[{first}..{end}]", log.as_ref().map_or("", |log| name(log)))
            }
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
            Self::New => ".new",
        })
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.coding {
            Coding::Dictionary(dictionary) => write!(f, "d{}[{}..={}]", dictionary.0, self.min, self.max),
            Coding::Boxed => f.write_str("boxed"),
            _ if *self == Self::FULL => f.write_str("any"),
            _ if *self == Self::ROWS => f.write_str("row"),
            _ if *self == Self::CODES => f.write_str("code"),
            Coding::PLAIN => write!(f, "{}..={}", self.min, self.max),
            Coding::Scaled(unit) => write!(f, "({}..={})*{unit:e}", self.min, self.max),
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
            Self::Least => "min",
            Self::Greatest => "max",
            Self::ShiftRight => ">>",
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::And => "and",
            Self::Or => "or",
        })
    }
}

//! Why a fact holds: as data, as text and as a graph.

use std::collections::VecDeque;
use std::fmt::{self, Display, Formatter};

use corsac_frontend as frontend;
use corsac_live as live;

use crate::Value;

/// The text of a proof starts a new tree below this depth, so that its lines stay short.
const MAX_INDENT: usize = 24;

/// How a fact follows from input facts, as [`why`](crate::Database::why) finds it.
///
/// It is a tree, in which a fact that is used twice is one step. It displays as that tree, for people: the form of the text
/// may change between versions.
#[derive(Clone, Debug)]
pub struct Proof {
    steps: Vec<Step>,
}

/// One fact of a [`Proof`]. It displays as LogiQL would state it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The name of its predicate.
    pub predicate: String,
    /// Its values.
    pub row: Vec<Value>,
    /// The rule that derives it. An input fact has none.
    pub rule: Option<Place>,
    /// The facts that the rule reads, as positions in [`Proof::steps`]. A rule with a total, a count or an average has
    /// those of its whole group. Any other has those of one binding for each of its minima and maxima, or for its position in
    /// a sequence.
    pub premises: Vec<usize>,
    /// The rule's negations, with the values for which they hold. The text is for people. A default value has one such as
    /// `!fee["A"] = _`, which says that nothing is stored for its keys.
    pub conditions: Vec<String>,
    text: String,
}

/// Where a clause starts. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The path or the name of the source.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
}

impl Proof {
    pub(crate) fn new(program: &frontend::Program, steps: Vec<live::Step>) -> Self {
        let step = |live::Step { predicate, row, place, premises, conditions }| Step {
            predicate: program[predicate].name.clone(),
            text: program[predicate].display_fact(&row),
            row: row.into_iter().map(Value::from_inner).collect(),
            rule: place.map(|frontend::Place { file, line, column }| Place {
                file: String::from(&*file),
                line,
                column,
            }),
            premises,
            conditions,
        };
        Self { steps: steps.into_iter().map(step).collect() }
    }

    /// Each of its facts once, starting with the one that it proves.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The most rules on any way from the fact to an input fact. No proof of the fact has fewer.
    ///
    /// There is one exception. A helper of a recursion through `min` or `max` that computes values in a recursion of its own
    /// may be infinite. Until it has been evaluated in full, proofs use only its best rows.
    pub fn height(&self) -> usize {
        let (mut heights, mut pending) = (vec![None; self.steps.len()], vec![(0, false)]);
        while let Some((at, premises_known)) = pending.pop() {
            let Step { rule, premises, .. } = &self.steps[at];
            if premises_known {
                let highest = premises.iter().filter_map(|&premise| heights[premise]).max();
                heights[at] = Some(highest.unwrap_or(0) + usize::from(rule.is_some()));
            } else if heights[at].is_none() {
                pending.push((at, true));
                pending.extend(premises.iter().map(|&premise| (premise, false)));
            }
        }
        heights[0].unwrap_or(0)
    }

    /// A graph in Graphviz's DOT language, with an arrow from each premise to what it supports.
    pub fn to_dot(&self) -> String {
        let quoted = |text: &dyn Display| text.to_string().replace('\\', "\\\\").replace('"', "\\\"");
        let mut lines = vec!["digraph proof {".to_owned(), "  rankdir=BT;".to_owned()];
        for (at, step) in self.steps.iter().enumerate() {
            lines.push(match &step.rule {
                Some(place) => format!("  n{at} [label=\"{}\\n{}\"];", quoted(step), quoted(place)),
                None => format!("  n{at} [label=\"{}\", shape=box];", quoted(step)),
            });
            lines.extend(step.premises.iter().map(|premise| format!("  n{premise} -> n{at};")));
            for (number, condition) in step.conditions.iter().enumerate() {
                lines.push(format!(
                    "  n{at}_{number} [label=\"{}\", shape=box, style=dashed];",
                    quoted(condition)
                ));
                lines.push(format!("  n{at}_{number} -> n{at} [style=dashed];"));
            }
        }
        lines.join("\n") + "\n}\n"
    }
}

/// What a line of the tree shows.
enum Line<'a> {
    Step(usize),
    Condition(&'a str),
}

impl Display for Proof {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut is_shown, mut trees) = (vec![false; self.steps.len()], VecDeque::from([0]));
        let mut separator = "";
        while let Some(root) = trees.pop_front() {
            if is_shown[root] {
                continue;
            }
            // Each line, with whether it and each line that it is under is the last of its siblings.
            let mut pending = vec![(Line::Step(root), Vec::<bool>::new())];
            while let Some((line, lasts)) = pending.pop() {
                f.write_str(std::mem::replace(&mut separator, "\n"))?;
                for (depth, &is_last) in (1..).zip(&lasts) {
                    f.write_str(
                        [["│  ", "   "], ["├─ ", "└─ "]][usize::from(depth == lasts.len())]
                            [usize::from(is_last)],
                    )?;
                }
                let at = match line {
                    Line::Step(at) => at,
                    Line::Condition(text) => {
                        f.write_str(text)?;
                        continue;
                    }
                };
                let step = &self.steps[at];
                match &step.rule {
                    None => write!(f, "{step}  (input)")?,
                    Some(_) if is_shown[at] => write!(f, "{step}  (as above)")?,
                    Some(_) if lasts.len() == MAX_INDENT => {
                        trees.push_back(at);
                        write!(f, "{step}  (see below)")?;
                    }
                    Some(place) => {
                        is_shown[at] = true;
                        write!(f, "{step}  by {place}")?;
                        let lines = step.premises.iter().copied().map(Line::Step);
                        let lines = lines.chain(step.conditions.iter().map(|text| Line::Condition(text)));
                        pending.extend(
                            lines
                                .rev()
                                .enumerate()
                                .map(|(rank, line)| (line, [&lasts[..], &[rank == 0]].concat())),
                        );
                    }
                }
            }
            separator = "\n\n";
        }
        Ok(())
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

//! Cuts a pipeline at its expansions, and finds the registers that cross each cut.

use std::ops::Range;

use crate::{Pipeline, Register};

/// Steps that run once for each row of the source, or once for each match of one expansion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// Its steps. In every stage but the last, the final one is the expansion that feeds the next.
    pub steps: Range<usize>,
    /// The registers of earlier stages that this stage or a later one reads. Together with a range of
    /// matches, they are all that it takes to resume work here.
    pub carried: Vec<Register>,
}

impl Pipeline {
    /// For each register, the steps before which it is live: from just after its write to its last read.
    pub fn lifetimes(&self) -> Vec<Range<usize>> {
        let mut lifetimes = vec![0..0; self.registers.len()];
        for (at, step) in self.steps.iter().enumerate() {
            for input in step.inputs() {
                lifetimes[input.0].end = at + 1;
            }
            if let Some(output) = step.output() {
                lifetimes[output.0] = at + 1..at + 1;
            }
        }
        lifetimes
    }

    /// The stages, from the source on. There is always at least one.
    pub fn stages(&self) -> Vec<Stage> {
        let lifetimes = self.lifetimes();
        let cuts = self.steps.iter().enumerate().filter(|(_, step)| step.expands()).map(|(at, _)| at + 1);
        let mut start = 0;
        let stage = |end| {
            let steps = std::mem::replace(&mut start, end)..end;
            let live = (0..lifetimes.len()).filter(|&register| lifetimes[register].contains(&steps.start));
            Stage { carried: live.map(Register).collect(), steps }
        };
        cuts.chain([self.steps.len()]).map(stage).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::closure;
    use crate::{Register, Stage, finish};

    #[test]
    fn a_join_key_is_not_carried_past_its_probe() {
        let program = finish(closure(), &[]);
        let stages = program.pipelines().last().unwrap().stages();
        let expected =
            [Stage { steps: 0..3, carried: vec![] }, Stage { steps: 3..5, carried: vec![Register(0)] }];
        assert_eq!(stages, expected);
    }
}

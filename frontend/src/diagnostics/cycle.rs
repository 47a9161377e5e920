//! A cycle of predicates, as an error shows it.

use std::fmt;

use itertools::Itertools;

/// Each predicate depends on the next, and the last on the first. The first step is the one at fault.
#[derive(Debug, PartialEq)]
pub struct Cycle(pub Vec<(String, Dependency)>);

/// How a head depends on a predicate of its body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dependency {
    Read,
    Negation,
    Aggregate,
    /// An aggregate that only takes minima and maxima.
    Extreme,
    Sort,
    /// The predicate has a default value, which is known to apply only once the rest is complete.
    Default,
}

impl Dependency {
    /// As a verb, as a noun and as a participle.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Read => ["reads", "a rule", "read"],
            Self::Negation => ["negates", "negation", "negated"],
            Self::Aggregate | Self::Extreme => ["aggregates", "an aggregate", "aggregated"],
            Self::Sort => ["sorts", "sorting", "sorted"],
            Self::Default => ["reads the default of", "a default value", "given its default"],
        }
    }
}

impl Cycle {
    pub fn obstacle(&self) -> &'static str {
        self.0[0].1.words()[1]
    }

    pub fn treatment(&self) -> &'static str {
        self.0[0].1.words()[2]
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.0.iter().circular_tuple_windows();
        let steps = steps.map(|((_, dependency), (next, _))| format!("{} `{next}`", dependency.words()[0]));
        write!(f, "`{}` {}", self.0[0].0, steps.format(", which "))
    }
}

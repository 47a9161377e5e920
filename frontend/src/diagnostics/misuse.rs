//! The ways in which a recursion through `min` or `max` can depend on the order in which its values are found.

/// What a rule does with a value that may still improve.
#[derive(Debug, PartialEq)]
pub enum Misuse {
    BothExtremes,
    Compared,
    Factor,
    Key,
    Matched,
    Months,
    Negated,
    Operation(String),
    Opposed,
    Reversed,
}

impl Misuse {
    /// What follows "this rule".
    pub fn describe(&self, source: &str) -> String {
        let value = format!("an improving value of `{source}`");
        match self {
            Self::BothExtremes => "gives one function both `min` and `max`".into(),
            Self::Compared => format!("compares {value} in a way that a better one may fail"),
            Self::Factor => format!("multiplies {value} by something other than a positive constant"),
            Self::Key => format!("uses {value} as a key"),
            Self::Matched => format!("joins or equates {value} with another value"),
            Self::Months => format!("adds months or years with {value}"),
            Self::Negated => format!("computes with {value} under a negation"),
            Self::Operation(name) => format!("puts {value} through `{name}`"),
            Self::Opposed => format!("mixes {value} with one that moves the other way"),
            Self::Reversed => format!("turns {value} into one that gets worse"),
        }
    }

    pub fn help(&self) -> &'static str {
        match self {
            Self::BothExtremes => "use one function for the least value, and another for the greatest",
            Self::Compared => "bound a minimum only from above, and a maximum only from below",
            Self::Key | Self::Matched => {
                "do that in a rule outside the recursion, which sees the final values"
            }
            Self::Months => "add days, or a shorter unit",
            Self::Negated => "compute it outside the `!`, or write the opposite comparison",
            Self::Factor | Self::Operation(_) | Self::Opposed | Self::Reversed => {
                "until it is final, it may only be copied, added to, put through a built-in `min` or `max`, \
                 or multiplied by a positive constant"
            }
        }
    }
}

//! Regular expressions, which match in time linear in the text.

use std::cell::RefCell;

use regex::{Error, Regex, RegexBuilder};

use crate::TooLarge;

/// The most bytes in an expression. Parsing one can take 500 times as many.
pub const MAX_LENGTH: usize = 100_000;
/// The most bytes in a compiled expression.
pub const MAX_COMPILED: usize = 10 << 20;

/// Whether an expression cannot be used just because of its size.
pub fn is_too_large(expression: &str) -> bool {
    matches!(compile(expression), Err(Error::CompiledTooBig(_)))
}

/// An expression that is not well formed matches nothing.
pub(crate) fn matches_whole(text: &str, expression: &str) -> Result<bool, TooLarge> {
    thread_local! {
        static LAST: RefCell<Option<(String, Result<Regex, Error>)>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| {
        last.take_if(|(source, _)| source != expression);
        let (_, regex) = last.get_or_insert_with(|| (expression.to_owned(), compile(expression)));
        match regex {
            Ok(regex) => Ok(regex.is_match(text)),
            Err(Error::CompiledTooBig(_)) => {
                Err(TooLarge("a regular expression is over 100,000 bytes, or 10 MiB compiled"))
            }
            Err(_) => Ok(false),
        }
    })
}

fn compile(expression: &str) -> Result<Regex, Error> {
    if expression.len() > MAX_LENGTH {
        return Err(Error::CompiledTooBig(MAX_LENGTH));
    }
    let build = |expression: &str| RegexBuilder::new(expression).size_limit(MAX_COMPILED).build();
    // Checked alone first, since `a)(b` is well formed inside the brackets. The line break, which `(?x)` makes mean
    // nothing, ends any comment.
    build(expression)?;
    build(&format!("\\A(?:{expression}(?x)\n)\\z"))
}

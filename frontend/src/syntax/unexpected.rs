//! Puts a failure of the parser into words.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::is_word_character;
use super::tree::Rule;
use crate::diagnostics::{Fault, Feature, Limit, Mistake};
use crate::source::Span;

/// What the parser was looking for.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Clause,
    Formula,
    Value,
    CloseRound,
    CloseSquare,
    CloseCurly,
    /// Something between `<<` and `>>`.
    Grouping,
    Section,
    /// The clause could have ended here, or gone on to a body.
    EndOfHead,
    EndOfBody,
}

pub fn explain(text: &str, clause: Span, error: &Error<Rule>) -> Fault {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let goal = match &error.variant {
        ErrorVariant::ParsingError { .. } if at == 0 => Goal::Clause,
        ErrorVariant::ParsingError { positives, .. } => Goal::of(positives),
        // The parser gives up by itself on a thread whose stack is unusually small.
        ErrorVariant::CustomError { .. } => return Mistake::TooLarge(Limit::Stack).at(clause),
    };
    let (before, rest) = text.split_at(at);
    let token = first_token(rest);
    let mistake = if let Some(feature) = feature_at(before.trim_end(), token, rest, goal) {
        Mistake::Unsupported(feature)
    } else if rest.is_empty() && matches!(goal, Goal::EndOfHead | Goal::EndOfBody) {
        Mistake::MissingPeriod
    } else {
        let (expected, help) = goal.describe();
        let help = translate(before.trim_end(), token, goal).unwrap_or(help);
        Mistake::Unexpected { expected, found: quote(token), help }
    };
    mistake.at(clause.part(at, at + token.len()))
}

impl Goal {
    fn of(attempts: &[Rule]) -> Goal {
        let tried = |rules: &[Rule]| rules.iter().any(|rule| attempts.contains(rule));
        if tried(&[Rule::formula, Rule::conjunction, Rule::unit, Rule::not]) {
            Goal::Formula
        } else if tried(&[Rule::close_angle, Rule::assignment, Rule::equals]) {
            Goal::Grouping
        } else if tried(&[Rule::section, Rule::logic]) || attempts == [Rule::quoted] {
            Goal::Section
        } else if tried(&[Rule::sum, Rule::product, Rule::factor, Rule::reference]) {
            Goal::Value
        } else if tried(&[Rule::close_round]) {
            Goal::CloseRound
        } else if tried(&[Rule::close_square]) {
            Goal::CloseSquare
        } else if tried(&[Rule::close_curly]) {
            Goal::CloseCurly
        } else if tried(&[Rule::derives]) {
            Goal::EndOfHead
        } else {
            Goal::EndOfBody
        }
    }

    /// What was expected, and the likeliest remedy.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Goal::Clause => ("a fact, a rule or a declaration", "remove this; a clause starts with an atom"),
            Goal::Formula => ("an atom or a comparison", "add one, or remove the symbol before this"),
            Goal::Value => {
                ("a value", "add a variable, a number or a string, or remove the symbol before this")
            }
            Goal::CloseRound => ("`,` or `)`", "close the open bracket, or add the missing `,`"),
            Goal::CloseSquare => ("`,` or `]`", "close the open bracket, or add the missing `,`"),
            Goal::CloseCurly => ("`,` or `}`", "close the open brace, or add the missing `,`"),
            Goal::Grouping => {
                ("`variable = aggregate(...)` or `>>`", "write it like `agg<<n = count(), s = total(v)>>`")
            }
            Goal::Section => (
                "a part of a block",
                "write it like ``block(`m) { export(`{ ... }), clauses(`{ ... }) } <-- .``",
            ),
            Goal::EndOfHead => {
                ("`.`, `,`, `<-` or `->`", "end the clause with `.`, or start its body with `<-`")
            }
            Goal::EndOfBody => ("`,`, `;` or `.`", "join conditions with `,`, and end the clause with `.`"),
        }
    }
}

fn first_token(text: &str) -> &str {
    const SYMBOLS: [&str; 13] =
        ["<-", "->", ":-", "<<", "<=", ">=", "!=", "==", "=<", "=>", "<>", ">>", "\\+"];
    let word = text.find(|c| !is_word_character(c)).unwrap_or(text.len());
    let symbol = SYMBOLS.iter().find(|&symbol| text.starts_with(symbol)).map_or(0, |symbol| symbol.len());
    &text[..text.ceil_char_boundary(word.max(symbol).max(1))]
}

fn quote(token: &str) -> String {
    const LONGEST: usize = 30;
    match token.chars().next() {
        None => "the end of the clause".into(),
        Some('"') => "a string".into(),
        // Invisible characters are the hardest to find.
        Some(c) if !c.is_ascii_graphic() && !c.is_alphanumeric() => {
            format!("the character U+{:04X}", c as u32)
        }
        Some(_) if token.len() > LONGEST => format!("`{}…`", &token[..token.floor_char_boundary(LONGEST)]),
        Some(_) => format!("`{token}`"),
    }
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c| !is_word_character(c)).next().unwrap_or_default()
}

/// The feature outside the grammar that `token`, at the start of `rest`, belongs to.
fn feature_at(before: &str, token: &str, rest: &str, goal: Goal) -> Option<Feature> {
    let after = &rest[token.len()..];
    Some(match token {
        "<" if last_word(before).starts_with("rnd_") => Feature::RandomSeries,
        "<<" | "<" if last_word(before) == "linear_recursion" => Feature::LinearRecursion,
        "<<" if last_word(before) == "list_to_seq" => Feature::ListToSequence,
        "#" if ["include", "define", "undef", "if", "else", "endif"]
            .iter()
            .any(|word| after.starts_with(word)) =>
        {
            Feature::Preprocessor
        }
        "." if goal == Goal::Clause && !after.is_empty() => Feature::Souffle,
        _ => return None,
    })
}

/// Advice for a spelling that comes from another language.
fn translate(before: &str, token: &str, goal: Goal) -> Option<&'static str> {
    Some(match token {
        "==" => "write `=` for equality",
        "<>" | "\\" => "write `!=` for inequality",
        "=<" => "write `<=`",
        "=>" => "write `>=` for a comparison, or `->` for a declaration",
        "&" | "and" => "write `,` for a conjunction",
        "|" | "or" => "write `;` for a disjunction",
        "\\+" | "~" => "write `!` for a negation",
        "'" | "`" => "write strings in double quotes",
        "#" | "%" if goal == Goal::Clause => "start a comment with `//`",
        ")" | "]" if matches!(goal, Goal::EndOfHead | Goal::EndOfBody) => {
            "remove it: no bracket is open here"
        }
        "<-" if goal == Goal::EndOfBody => "end the previous clause with `.`, or write `< -` to compare",
        _ if last_word(before) == "not" => "write `!` for a negation",
        _ => return None,
    })
}

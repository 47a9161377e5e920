//! Just enough of LogiQL's lexical rules to find where a clause ends. They must agree with the compiler's.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// White space within a line, or a comment.
    Blank,
    LineBreak,
    String,
    /// A string that its line leaves open, which no later line can mend.
    BrokenString,
    /// A comment or a long string that is still open at the end of the text.
    Open,
    /// One that is no decimal point.
    Period,
    Other(char),
}

/// Each token, after its offset.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, Token)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (token, length) = first_token(&text[at..])?;
        at += length;
        Some((at - length, token))
    })
}

/// The tokens that no bracket encloses, apart from the brackets themselves.
pub fn outer_tokens(text: &str) -> impl Iterator<Item = (usize, Token)> {
    let mut depth = 0_usize;
    tokens(text).filter(move |(_, token)| {
        match token {
            Token::Other('(' | '[' | '{') => depth += 1,
            Token::Other(')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => return depth == 0,
        }
        false
    })
}

/// The text from its first token that is no white space or comment.
pub fn skip_blanks(text: &str) -> &str {
    let first = tokens(text).find(|(_, token)| !matches!(token, Token::Blank | Token::LineBreak));
    first.map_or("", |(at, _)| &text[at..])
}

/// The length of the clause that starts the text, if it is finished. With `ends_with_line`, it needs no period.
pub fn clause_length(text: &str, ends_with_line: bool) -> Option<usize> {
    let (mut brackets, mut braces) = (0_usize, 0_usize);
    for (at, token) in tokens(text) {
        match token {
            Token::Other('(' | '[') => brackets += 1,
            Token::Other(')' | ']') => brackets = brackets.saturating_sub(1),
            Token::Other('{') => braces += 1,
            Token::Other('}') => braces = braces.saturating_sub(1),
            // Only a module's braces can hold a period. Within other brackets it shows a mistake, which should not wait.
            Token::Period if braces == 0 => return Some(at + 1),
            Token::LineBreak if ends_with_line && brackets + braces == 0 => return Some(at),
            Token::BrokenString => return Some(at + line_length(&text[at..])),
            _ => {}
        }
    }
    None
}

pub fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

pub fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | ':')
}

/// The name that starts the text, which may be empty, and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it| !is_name_part(it)).unwrap_or(text.len()))
}

fn first_token(text: &str) -> Option<(Token, usize)> {
    let (first, open) = (text.chars().next()?, (Token::Open, text.len()));
    Some(match text.as_bytes() {
        [b'\n', ..] => (Token::LineBreak, 1),
        [b'/', b'/', ..] => (Token::Blank, line_length(text)),
        [b'/', b'*', ..] => text[2..].find("*/").map_or(open, |length| (Token::Blank, length + 4)),
        [b'"', b'"', b'"', ..] => {
            string_length(text, r#"""""#).map_or(open, |length| (Token::String, length))
        }
        [b'"', ..] => match string_length(text, "\"").filter(|&length| !text[..length].contains('\n')) {
            Some(length) => (Token::String, length),
            None => (Token::BrokenString, line_length(text)),
        },
        [b'.', b'0'..=b'9', ..] => (Token::Other('.'), 1),
        [b'.', ..] => (Token::Period, 1),
        _ if first.is_ascii_whitespace() => (Token::Blank, 1),
        _ => (Token::Other(first), first.len_utf8()),
    })
}

fn string_length(text: &str, quote: &str) -> Option<usize> {
    let mut at = quote.len();
    loop {
        match text.as_bytes().get(at..)? {
            rest if rest.starts_with(quote.as_bytes()) => return Some(at + quote.len()),
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}

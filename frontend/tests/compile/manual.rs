//! The examples in the language reference do what it says.

use crate::{accept, refuse};

/// The fenced blocks of the reference, each with its language.
fn blocks() -> Vec<(&'static str, &'static str)> {
    let fenced = include_str!("../../../docs/language.md").split("```").skip(1).step_by(2);
    fenced.map(|block| block.split_once('\n').expect("a fence ends its line")).collect()
}

#[test]
fn examples_compile_unless_their_errors_follow() {
    let blocks = blocks();
    assert!(blocks.iter().any(|&(language, _)| language == "logiql"));
    for (index, &(_, text)) in blocks.iter().enumerate().filter(|(_, (language, _))| *language == "logiql") {
        match blocks.get(index + 1) {
            Some(&("text", errors)) => assert_eq!(refuse(text), errors.trim_end()),
            _ => assert!(!accept(text).predicates.is_empty()),
        }
    }
}

//! Program text, and positions in it.

use std::sync::Arc;

use crate::Place;

/// One file of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What messages call it, usually its path. Its extension selects the dialect.
    pub name: String,
    /// Its contents.
    pub text: String,
}

/// A range of bytes in one source. Spans order as the text does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub source: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.source == inner.source && self.start <= inner.start && inner.end <= self.end
    }

    /// The part of this span between two offsets from its start.
    pub fn part(self, start: usize, end: usize) -> Span {
        Span { start: self.start + start, end: self.start + end, ..self }
    }
}

/// The sources of a program, indexed so that finding a [`Place`] takes constant time however long the lines are.
pub(crate) struct SourceMap<'a> {
    files: Vec<File<'a>>,
}

pub(crate) struct File<'a> {
    pub name: Arc<str>,
    /// Without its byte-order mark.
    pub text: &'a str,
    /// The position at every multiple of [`STRIDE`] bytes.
    checkpoints: Vec<Position>,
}

const STRIDE: usize = 256;

#[derive(Clone, Copy)]
struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, bytes: &[u8]) -> Position {
        bytes.iter().fold(self, |at, byte| match byte {
            b'\n' => Position { line: at.line + 1, column: 1 },
            // The later bytes of a UTF-8 character.
            0x80..=0xBF => at,
            _ => Position { column: at.column + 1, ..at },
        })
    }
}

impl<'a> File<'a> {
    fn new(source: &'a Source) -> Self {
        let text = source.text.strip_prefix('\u{FEFF}').unwrap_or(&source.text);
        let mut at = Position { line: 1, column: 1 };
        let mut checkpoints = vec![at];
        for chunk in text.as_bytes().chunks_exact(STRIDE) {
            at = at.after(chunk);
            checkpoints.push(at);
        }
        File { name: source.name.as_str().into(), text, checkpoints }
    }
}

impl<'a> SourceMap<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        SourceMap { files: sources.iter().map(File::new).collect() }
    }

    /// Indexed by [`Span::source`].
    pub fn files(&self) -> &[File<'a>] {
        &self.files
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.files[span.source].text[span.start..span.end]
    }

    /// Where `span` starts.
    pub fn place(&self, span: Span) -> Place {
        let file = &self.files[span.source];
        let checkpoint = span.start / STRIDE;
        let rest = &file.text.as_bytes()[checkpoint * STRIDE..span.start];
        let Position { line, column } = file.checkpoints[checkpoint].after(rest);
        Place { file: file.name.clone(), line, column }
    }
}

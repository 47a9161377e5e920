//! Reads text files on all threads.
//!
//! The top of a file is read first, since it may have comments and a header. The rest is cut into parts, each
//! of which is read from its first line on. That line may be inside a quoted value, so a part counts only if
//! the one before it stopped just there. Otherwise it is read again from the right place. Compressed text
//! cannot be entered in the middle, so it is all one part.

mod doubt;
mod gather;
mod input;
mod marks;
mod record;
mod rows;

use rayon::prelude::*;

pub(crate) use self::input::BYTE_ORDER_MARK;
use self::input::{Input, line_start};
use self::rows::{Part, Rows};
use crate::source::Request;
use crate::{Contents, Error, Format, Place};

const PART_BYTES: u64 = 4 << 20;
const MAX_WARNINGS: usize = 5;

pub(crate) fn read(request: Request, format: Format) -> Result<Contents, Error> {
    read_in_parts(request, format, PART_BYTES)
}

fn read_in_parts(request: Request, format: Format, part_bytes: u64) -> Result<Contents, Error> {
    let Request { path, storage, .. } = request;
    let is_gzip = storage.is_gzip().map_err(|error| Error::reading(path, error))?;
    let top_end = if is_gzip || storage.size() <= part_bytes { u64::MAX } else { 0 };
    let top = Rows::new(request, format, Input::whole(request, is_gzip)?, None).read_until(top_end)?;
    let order = top.order.clone();
    let read_part =
        |start, end| Rows::new(request, format, Input::at(storage, start), Some(&order)).read_until(end);
    let guess = |&from: &u64| {
        let end = from + part_bytes;
        (end, line_start(storage, from, end).ok().map(|start| (start, read_part(start, end))))
    };
    let cuts = Vec::from_iter((top.next.unwrap_or(u64::MAX)..storage.size()).step_by(part_bytes as usize));
    let guesses: Vec<_> = cuts.par_iter().with_max_len(1).map(guess).collect();

    let mut joined = Joined { request, contents: Contents::default(), lines: 0 };
    let mut next = joined.append(Ok(top))?;
    // The last entry is for a file that is longer than it was said to be.
    for (end, guessed) in guesses.into_iter().chain([(u64::MAX, None)]) {
        let Some(start) = next else { break };
        next = joined.append(match guessed {
            Some((guessed_start, part)) if guessed_start == start => part,
            _ => read_part(start, end),
        })?;
    }
    Ok(joined.contents)
}

/// The parts so far.
struct Joined<'a> {
    request: Request<'a>,
    contents: Contents,
    lines: u64,
}

impl Joined<'_> {
    /// Numbers the part's lines from the top of the file, and returns where the next part starts.
    fn append(&mut self, mut part: Result<Part, Error>) -> Result<Option<u64>, Error> {
        if let Err(Error::Data { place: Place::Line(line), .. }) = &mut part {
            *line += self.lines;
        }
        let (part, path) = (part?, self.request.path.display());
        let warnings =
            part.warnings.iter().map(|(line, text)| format!("{path}:{}: {text}", self.lines + line));
        self.contents.warnings.extend(warnings);
        self.contents.warnings.truncate(MAX_WARNINGS);
        self.contents.batches.extend(part.batches);
        self.lines += part.lines;
        Ok(part.next)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use corsac_values::{Type, Value};
    use proptest::prelude::*;

    use super::*;
    use crate::storage::Storage;
    use crate::{Column, from_batch};

    type Outcome = Result<(Vec<Vec<Value>>, Vec<String>), String>;

    fn outcome(text: &str, format: Format, width: usize, part_bytes: u64) -> Outcome {
        let column = |name: &str, ty| Column { name: Some(name.into()), ty, range: None };
        let all = [column("at", Type::Int), column("a", Type::String), column("b", Type::String)];
        let columns = &all[usize::from(!format.has_offsets())..=width];
        let (storage, wanted) = (Storage::drain(text.as_bytes()).unwrap(), Vec::from_iter(0..columns.len()));
        let request = Request { path: Path::new("f"), storage: &storage, columns, wanted: &wanted };
        let contents = read_in_parts(request, format, part_bytes).map_err(|error| error.to_string())?;
        let rows = contents.batches.iter().flat_map(|batch| {
            let columns = from_batch(batch).unwrap();
            (0..batch.num_rows()).map(move |row| columns.iter().map(|column| column.get(row)).collect())
        });
        Ok((rows.collect(), contents.warnings))
    }

    /// Lines that are mostly right, with blank ones, headers, escapes and quoted line breaks among them.
    fn file() -> impl Strategy<Value = (Format, usize, String)> {
        let delimited = Format::Delimited { delimiter: b';', header: true, offsets: true };
        let formats = prop::sample::select(vec![Format::Tsv, Format::Csv, Format::Tbl, delimited]);
        (formats, 1..=2usize).prop_flat_map(|(format, width)| {
            let separator = char::from(format.separator()).to_string();
            let cell = match format {
                Format::Tsv | Format::Tbl => "[ab\\\\\"]{0,2}|x{70}",
                _ => "[ab]{0,2}|\"([a,;\n]|\"\"){0,6}\"",
            };
            let row = prop::collection::vec(cell, width).prop_map(move |cells| cells.join(&separator));
            let line = prop_oneof![150 => row, 20 => "\r?", 1 => "[a\",\t|\r]{1,3}"];
            let text = (prop::collection::vec(line, 0..70), "\r?\n", "\n{0,2}");
            (Just(format), Just(width), text.prop_map(|(lines, end, last)| lines.join(&end) + &last))
        })
    }

    proptest! {
        #[test]
        fn where_a_file_is_cut_changes_nothing((format, width, text) in file(), part_bytes in 1..40u64) {
            prop_assert_eq!(outcome(&text, format, width, part_bytes), outcome(&text, format, width, PART_BYTES));
        }
    }
}

//! Reads `.facts` files, a small buffer at a time.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};
use std::ops::Range;

use super::decimal::{SLACK, decimal};
use super::naturals::{BEHIND, naturals};
use super::notation::Store;
use crate::diagnostic::{Diagnostic, Error, Place, Span};
use crate::lang::{Kind, Numeric, Transfer, Word};

const BUFFER_BYTES: usize = 64 << 10;
const MAX_ROW_BYTES: usize = 64 << 20;

pub struct Reader<'a, 'p> {
    /// For errors.
    pub file: &'a str,
    pub format: &'a Transfer,
    pub columns: &'a [Kind],
    pub store: &'a mut Store<'p>,
    pub rows: &'a mut Vec<Word>,
}

/// What is wrong with a row, and which of its bytes show that.
struct Flaw(Range<usize>, String);

/// A field's place in its row, and its text.
type Field<'t> = (Range<usize>, Cow<'t, str>);

/// Symbols that have yet to be interned, and their places in the rows.
#[derive(Default)]
struct Names<'t>(Vec<&'t str>, Vec<usize>);

impl Reader<'_, '_> {
    /// The source starts at line `first`. `size` is how many bytes to expect, or 0.
    pub fn read_from(
        &mut self,
        first: usize,
        mut source: impl Read,
        size: usize,
    ) -> Result<(), Error> {
        let (mut buffer, mut filled, mut line) = (vec![0; BUFFER_BYTES + SLACK], 0, first);
        loop {
            let room = buffer.len() - SLACK;
            let count = match source.read(&mut buffer[filled..room]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => {
                    return Err(Error::plain(format!("cannot read `{}`: {error}", self.file)));
                }
                Ok(count) => count,
            };
            filled += count;
            if count == 0 && filled > 0 && buffer[filled - 1] != b'\n' {
                buffer[filled] = b'\n';
                filled += 1;
            }
            let end = memchr::memrchr(b'\n', &buffer[..filled]).map_or(0, |last| last + 1);
            let (is_first, before) = (line == first, self.rows.len());
            let done = self.lines(&buffer, end, &mut line, count == 0)?;
            if count == 0 {
                return Ok(());
            }
            if is_first && size > done && done > BUFFER_BYTES / 2 {
                // Growing would copy the rows, while spare room is never touched.
                let _ =
                    self.rows.try_reserve((size / done + 1) * (self.rows.len() - before) * 5 / 4);
            }
            buffer.copy_within(done..filled, 0);
            filled -= done;
            if filled >= MAX_ROW_BYTES {
                let message = format!(
                    "line {line} of `{}` is longer than 64 MiB, which is the limit",
                    self.file
                );
                return Err(Error::plain(message));
            }
            if filled + 1 >= room {
                buffer.resize(2 * buffer.len(), 0);
            }
        }
    }

    /// Reads the rows before `end`, and returns where the first unfinished one starts.
    fn lines(
        &mut self,
        bytes: &[u8],
        end: usize,
        line: &mut usize,
        is_last: bool,
    ) -> Result<usize, Error> {
        let is_marked = *line == 1 && bytes[..end].starts_with("\u{feff}".as_bytes());
        let mut at = if is_marked { 3 } else { 0 };
        if *line == 1 && self.format.has_header && end > 0 {
            (at, *line) = (memchr::memchr(b'\n', bytes).map_or(end, |last| last + 1), 2);
        }
        let delimiter = self.plain_delimiter();
        let has_symbols = self.columns.contains(&Kind::Symbol);
        let text = has_symbols.then(|| str::from_utf8(&bytes[..end]).ok()).flatten().unwrap_or("");
        let is_integer =
            |kind: &Kind| matches!(kind, Kind::Number(Numeric::Signed | Numeric::Unsigned));
        let (mut in_bulk, mut names) =
            (delimiter.filter(|_| self.columns.iter().all(is_integer)), Names::default());
        while at < end {
            if let Some(delimiter) = in_bulk.take_if(|_| at >= BEHIND) {
                let before = self.rows.len();
                at = naturals(bytes, [at, end], self.columns.len(), delimiter, self.rows);
                *line += (self.rows.len() - before) / self.columns.len();
                continue;
            }
            let (before, named) = (self.rows.len(), names.0.len());
            if let Some(next) = delimiter
                .and_then(|delimiter| self.plain_row((bytes, text), at, delimiter, &mut names))
            {
                (at, *line) = (next, *line + 1);
                continue;
            }
            self.rows.truncate(before);
            names.0.truncate(named);
            names.1.truncate(named);
            self.intern(&mut names);
            let Some(length) = self.row_length(&bytes[at..end]).or(is_last.then_some(end - at - 1))
            else {
                break;
            };
            let row = &bytes[at..at + length];
            let row = row.strip_suffix(b"\r").unwrap_or(row);
            self.any_row(row).map_err(|Flaw(range, message)| {
                let (text, span) =
                    (String::from_utf8_lossy(row), Span::new(range.start, range.end));
                Diagnostic { message, places: vec![Place::in_line(self.file, *line, &text, span)] }
            })?;
            *line += 1 + memchr::memchr_iter(b'\n', row).count();
            at += length + 1;
        }
        self.intern(&mut names);
        Ok(at)
    }

    fn intern(&mut self, Names(names, places): &mut Names) {
        let mut places = places.drain(..);
        self.store.symbols.intern_all(names, |symbol| {
            self.rows[places.next().expect("each has one")] = symbol.word()
        });
        names.clear();
    }

    /// The delimiter, if [`Self::plain_row`] understands the format.
    fn plain_delimiter(&self) -> Option<u8> {
        let &[delimiter] = self.format.delimiter.as_bytes() else { return None };
        let is_plain = !self.format.is_quoted
            && self.format.fields.is_none()
            && !self.columns.is_empty()
            && !delimiter.is_ascii_digit()
            && delimiter != b'-';
        is_plain.then_some(delimiter)
    }

    /// Reads a row of integers and symbols, and returns where the next one starts. It gives up on
    /// anything unusual. `text` is the same as `bytes`, if that is needed and is valid.
    #[inline]
    fn plain_row<'t>(
        &mut self,
        (bytes, text): (&[u8], &'t str),
        mut at: usize,
        delimiter: u8,
        names: &mut Names<'t>,
    ) -> Option<usize> {
        let mut stop = delimiter;
        for kind in self.columns {
            if stop != delimiter {
                return None;
            }
            let (word, end) = match kind {
                Kind::Number(Numeric::Signed) => decimal(bytes, at)
                    .and_then(|(value, end)| Some((value.try_into().ok()?, end)))?,
                Kind::Number(Numeric::Unsigned) => {
                    let (value, end) = decimal(bytes, at)?;
                    (u32::try_from(value).ok()?.cast_signed(), end)
                }
                Kind::Symbol => {
                    let end = at + memchr::memchr3(delimiter, b'\n', b'\r', &bytes[at..])?;
                    let symbol = text
                        .get(at..end)
                        .filter(|symbol| delimiter != b',' || !symbol.contains('['))?;
                    names.0.push(symbol);
                    names.1.push(self.rows.len());
                    (0, end)
                }
                _ => return None,
            };
            self.rows.push(word);
            (stop, at) = (bytes[end], end + 1);
        }
        match stop {
            b'\n' => Some(at),
            b'\r' if bytes[at] == b'\n' => Some(at + 1),
            _ => None,
        }
    }

    /// Up to the first line break that is not within a quoted field.
    fn row_length(&self, bytes: &[u8]) -> Option<usize> {
        if !self.format.is_quoted {
            return memchr::memchr(b'\n', bytes);
        }
        let (mut is_open, mut closed) = (false, None);
        memchr::memchr2_iter(b'\n', b'"', bytes).find(|&at| {
            let starts_field = at == 0 || bytes[..at].ends_with(self.format.delimiter.as_bytes());
            match bytes[at] {
                b'\n' => return !is_open,
                _ if is_open => (is_open, closed) = (false, Some(at + 1)),
                _ => is_open = starts_field || closed == Some(at),
            }
            false
        })
    }

    fn any_row(&mut self, row: &[u8]) -> Result<(), Flaw> {
        let row = str::from_utf8(row).map_err(|error| {
            Flaw(error.valid_up_to()..error.valid_up_to(), "this is not UTF-8 text".into())
        })?;
        match self.columns {
            [] => self.rows.push(0),
            [Kind::Symbol] if self.format.fields.is_none() => {}
            _ if row.trim_ascii().is_empty() && !row.contains(&self.format.delimiter) => {
                return Ok(());
            }
            _ => {}
        }
        let fields = self.fields(row)?;
        for (column, &kind) in self.columns.iter().enumerate() {
            let (index, name) = (
                self.format.fields.as_ref().map_or(column, |all| all[column]),
                &self.format.names[column],
            );
            let Some((range, text)) = fields.get(index) else {
                let (count, delimiter) = (fields.len(), &self.format.delimiter);
                let message = format!(
                    "the column `{name}` is missing: this row has {count} field(s), between {delimiter:?}"
                );
                return Err(Flaw(row.len()..row.len(), message));
            };
            let word = self.store.parse(text, kind);
            self.rows.push(word.map_err(|wanted| {
                Flaw(range.clone(), format!("expected {wanted} in the column `{name}`"))
            })?);
        }
        Ok(())
    }

    fn fields<'t>(&self, row: &'t str) -> Result<Vec<Field<'t>>, Flaw> {
        let (delimiter, mut fields, mut start) = (self.format.delimiter.as_str(), Vec::new(), 0);
        while let Some(rest) = row.get(start..) {
            let flaw = |at: usize, message: &str| Flaw(start + at..start + at, message.into());
            let (length, text) = if self.format.is_quoted && rest.starts_with('"') {
                let (length, text) =
                    quoted(rest).ok_or_else(|| flaw(0, "this quote is never closed"))?;
                if length < rest.len() && !rest[length..].starts_with(delimiter) {
                    return Err(flaw(length, "expected a delimiter after the closing quote"));
                }
                (length, text.into())
            } else {
                let nests = !self.format.is_quoted && delimiter.contains(',');
                let length = unquoted(rest, delimiter, nests)
                    .ok_or_else(|| flaw(0, "a `[` is never closed"))?;
                if let Some(at) = rest[..length].find('\r') {
                    return Err(flaw(
                        at,
                        "a carriage return within a row; lines end in LF or CR LF",
                    ));
                }
                (length, rest[..length].into())
            };
            fields.push((start..start + length, text));
            start += length + delimiter.len();
        }
        Ok(fields)
    }
}

/// The length of the quoted field that `rest` starts with, and its text.
fn quoted(rest: &str) -> Option<(usize, String)> {
    let mut end = 0;
    while rest[end..].starts_with('"') {
        end += 2 + rest[end + 1..].find('"')?;
    }
    Some((end, rest[1..end - 1].replace("\"\"", "\"")))
}

/// If the field `nests`, a delimiter within a record does not end it.
fn unquoted(rest: &str, delimiter: &str, nests: bool) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, byte) in rest.bytes().enumerate() {
        match byte {
            _ if depth == 0 && rest.as_bytes()[at..].starts_with(delimiter.as_bytes()) => {
                return Some(at);
            }
            b'[' if nests => depth += 1,
            b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (depth == 0).then_some(rest.len())
}

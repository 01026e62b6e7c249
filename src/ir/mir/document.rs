//! The YAML round a function's body. It is read by lines, since the writer needs their places.

use crate::diagnostic::{Fault, Span};
use crate::ir::Attribute;

#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub start: usize,
    pub indent: usize,
    /// Without the white space at either end.
    pub text: &'t str,
    /// Where the next line starts.
    pub next: usize,
}

impl<'t> Line<'t> {
    pub fn span(&self) -> Span {
        Span::new(self.start + self.indent, self.start + self.indent + self.text.len())
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty() || self.text.starts_with('#')
    }

    /// The two sides of `key: value`, without a comment.
    fn field(&self) -> Option<(&'t str, &'t str)> {
        let colon = self.text.bytes().position(|byte| byte == b':')?;
        let value = &self.text[colon + 1..];
        let is_quoted = value.trim_ascii_start().starts_with(['\'', '"']);
        let comment = value.find('#').filter(|&at| !is_quoted && value[..at].ends_with(' '));
        Some((&self.text[..colon], value[..comment.unwrap_or(value.len())].trim_ascii()))
    }
}

pub fn lines(text: &str, within: Span) -> impl Iterator<Item = Line<'_>> {
    const MARK: &str = "\u{feff}";
    let mut start = within.start as usize;
    start += if start == 0 && text.starts_with(MARK) { MARK.len() } else { 0 };
    std::iter::from_fn(move || {
        let rest = text.get(start..within.end as usize).filter(|rest| !rest.is_empty())?;
        let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        let ending = if rest.as_bytes()[end..].starts_with(b"\r\n") { 2 } else { 1 };
        let content = rest[..end].trim_ascii_start();
        let next = start + rest.len().min(end + ending);
        let line =
            Line { start, indent: end - content.len(), text: content.trim_ascii_end(), next };
        start = next;
        Some(line)
    })
}

/// The lines that are not indented and not blank. It passes over the others quickly.
pub fn outer_lines(text: &str, within: Span) -> impl Iterator<Item = Line<'_>> {
    let (bytes, start) = (within.of(text).as_bytes(), within.start as usize);
    let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).map(|end| end + 1);
    let starts = [0]
        .into_iter()
        .chain(breaks)
        .filter(|&at| bytes.get(at).is_some_and(|&first| first > b' '));
    let first = move |at| lines(text, Span::new(start + at, within.end as usize)).next();
    starts.filter_map(first).filter(|line| !line.is_blank())
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn span_of(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Span::new(start, start + part.len())
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or(inside('"')).unwrap_or(value)
}

/// The parts of a function's document that the writer keeps true.
#[derive(Default)]
pub struct Frame {
    pub name: Span,
    /// All that comes before the line of `body:`.
    pub heading: Span,
    pub(super) body: Span,
    /// The values of these fields: from after the colon to the end of their last line.
    pub(super) registers: Option<Span>,
    pub(super) stack: Option<Span>,
    pub(super) is_ssa: Option<Span>,
    pub(super) no_phis: Option<Span>,
    pub(super) tracks_liveness: bool,
    pub(super) has_funclets: bool,
    /// `llc` wrote it in full, so a block without `successors:` has none.
    pub(super) is_complete: bool,
    pub(super) free_register: u32,
    pub(super) free_slot: u32,
    /// For each block, unless it is the rest of one after a call that can throw.
    pub(super) headers: Vec<Option<Header>>,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The line of `bb.1:`, or of the `successors:` after it.
    pub last_line: Span,
    /// What follows `liveins:`.
    pub live_ins: Option<Span>,
}

impl Frame {
    pub(super) fn new(text: &str, document: Span) -> Result<Self, Fault> {
        let empty = Span { start: document.end, ..document };
        let mut frame = Self { heading: document, body: empty, ..Self::default() };
        let first = lines(text, document).find(|line| !line.is_blank());
        if let Some(line) = first.filter(|line| line.indent > 0 || line.text.starts_with('-')) {
            return Err(Fault::new(line.span(), "expected a field in the first column"));
        }
        let mut fields =
            outer_lines(text, document).filter(|line| !line.text.starts_with('-')).peekable();
        while let Some(line) = fields.next() {
            let end = fields.peek().map_or(document.end as usize, |next| next.start);
            frame.field(text, line, end)?;
        }
        if frame.name.start == frame.name.end {
            let start = Span { end: document.start, ..document };
            return Err(Fault::new(start, "this function has no `name:`"));
        }
        Ok(frame)
    }

    /// The field starts on `line`, and the next one at `end`.
    fn field(&mut self, text: &str, line: Line, end: usize) -> Result<(), Fault> {
        let Some((key, value)) = line.field() else {
            return Err(Fault::new(line.span(), "expected a field such as `name: f`"));
        };
        let rest = || {
            let last =
                lines(text, Span::new(line.start, end)).filter(|line| !line.is_blank()).last()?;
            Some(Span { start: span_of(text, key).end + 1, ..last.span() })
        };
        match key {
            "name" => self.name = span_of(text, unquoted(value)),
            "registers" => self.registers = rest(),
            "stack" => self.stack = rest(),
            "isSSA" => self.is_ssa = Some(span_of(text, value)),
            "noPhis" => self.no_phis = Some(span_of(text, value)),
            "tracksRegLiveness" => self.tracks_liveness = value == "true",
            "hasEHFunclets" => self.has_funclets = value == "true",
            "failedISel" => self.is_complete = true,
            "body" if value.starts_with('|') || unquoted(value).is_empty() => {
                self.heading.end = line.start as u32;
                self.body = Span::new(line.next, end);
            }
            "body" => return Err(Fault::new(line.span(), "expected `body: |`")),
            _ => {}
        }
        Ok(())
    }
}

/// For each map in a list, its `id` and the value of `key`.
pub fn entries<'t>(list: &'t str, key: &str) -> Vec<(&'t str, &'t str)> {
    let mut found = Vec::new();
    // In a map written over several lines, a dash opens the next; in any other, a brace does.
    let opener = if list.contains('{') { '{' } else { '-' };
    let starts = list.match_indices(opener).map(|(at, _)| at);
    let mut starts =
        starts.filter(|&at| opener == '{' || list[at + 1..].starts_with(' ')).peekable();
    while let Some(start) = starts.next() {
        let map = &list[start + 1..starts.peek().copied().unwrap_or(list.len())];
        let value = |wanted: &str| {
            let mut fields = map.split([',', '\n', '\r', '}']);
            let value =
                fields.find_map(|field| field.trim_ascii().strip_prefix(wanted)?.strip_prefix(':'));
            value.map(|value| unquoted(value.trim_ascii()))
        };
        found.extend(value("id").map(|id| (id, value(key).unwrap_or(""))));
    }
    found
}

pub fn properties(text: &str, heading: Span) -> impl Iterator<Item = Attribute<'_>> {
    let mut in_list = false;
    lines(text, heading).filter(|line| !line.is_blank()).filter_map(move |line| {
        in_list = line.text.starts_with('-') || in_list && line.indent > 0;
        let (key, value) = (!in_list).then(|| line.field()).flatten()?;
        (!value.is_empty()).then(|| Attribute { key, value: unquoted(value) })
    })
}

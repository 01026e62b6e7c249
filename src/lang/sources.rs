//! The text of every file that was read, so that spans can be shown.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, Error, Fault, Span};

/// Past this many mistakes, the rest are more noise than help.
pub const MAX_FAULTS: usize = 50;

/// The files' texts end to end, so that a span also says which file it is in.
#[derive(Default)]
pub struct Sources {
    pub text: String,
    files: Vec<(String, Range<usize>)>,
    /// Each token that the preprocessor added to the text, and the one that it came from.
    expansions: Vec<(Span, Span)>,
    /// Where the prelude ends.
    pub(super) prelude: u32,
}

impl Sources {
    /// Returns where the file starts.
    pub(super) fn add_file(&mut self, name: String, text: &str) -> usize {
        let base = self.text.len();
        self.text.push_str(text);
        self.files.push((name, base..self.text.len()));
        self.text.push('\n');
        base
    }

    pub(super) fn add_token(&mut self, token: &str, is_spaced: bool, origin: Span) -> Span {
        if is_spaced {
            self.text.push(' ');
        }
        let span = Span::new(self.text.len(), self.text.len() + token.len());
        self.text.push_str(token);
        self.expansions.push((span, origin));
        span
    }

    /// The name of each file that was read, as often as it was.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(name, _)| name.as_str())
    }

    /// Where the author wrote this, which for a macro's text is the use of the macro.
    fn written(&self, span: Span) -> Span {
        let origin = |at: u32| {
            let next = self.expansions.partition_point(|(token, _)| token.end <= at);
            self.expansions.get(next).filter(|(token, _)| token.start <= at).map(|found| found.1)
        };
        let last = origin(span.end.saturating_sub(1));
        origin(span.start).map_or(span, |first| first.to(last.unwrap_or(first)))
    }

    /// Whether the span is in the file that was given, and not in one that it includes.
    pub(super) fn is_in_root(&self, span: Span) -> bool {
        let root = self.files.iter().find(|(_, range)| range.start >= self.prelude as usize);
        root.is_some_and(|(_, range)| range.contains(&(self.written(span).start as usize)))
    }

    /// The name and text of the span's file, and the span within that text.
    pub fn locate(&self, span: Span) -> (&str, &str, Span) {
        let Range { start, end } = self.written(span).range();
        let file = self.files.iter().rfind(|(_, range)| range.start <= start);
        let (name, range) = file.expect("a span lies in a file");
        let within = Span::new(start - range.start, end.clamp(start, range.end) - range.start);
        (name, &self.text[range.clone()], within)
    }

    pub fn error(&self, faults: Vec<Fault>) -> Error {
        Error { diagnostics: self.diagnostics(faults) }
    }

    /// In the order of the text, with one for each place.
    pub fn diagnostics(&self, faults: Vec<Fault>) -> Vec<Diagnostic> {
        let mut faults: Vec<_> = faults.into_iter().flat_map(Fault::each).collect();
        faults.sort_by_key(|fault| self.written(fault.span()).start);
        faults.dedup_by_key(|fault| self.written(fault.span()));
        let shown = faults.into_iter().take(MAX_FAULTS);
        shown.map(|fault| fault.locate(|span| self.locate(span))).collect()
    }
}

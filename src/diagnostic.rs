//! Mistakes in an input, and where they are.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in some text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.range()]
    }
}

/// A mistake whose spans are not yet tied to a file. Boxed, since readers return it everywhere.
#[derive(Clone, Debug)]
pub struct Fault(Box<(String, Vec<(Span, String)>)>);

impl Fault {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), vec![(span, String::new())])))
    }

    /// Marks a further place that is involved.
    pub fn and(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.1.push((span, label.into()));
        self
    }

    pub fn span(&self) -> Span {
        self.0.1[0].0
    }

    pub fn message(&self) -> &str {
        &self.0.0
    }

    /// `find` gives a span's file name, that file's text, and the span within that text.
    pub fn locate<'a>(self, find: impl Fn(Span) -> (&'a str, &'a str, Span)) -> Diagnostic {
        let (message, marks) = *self.0;
        let place = |(span, label)| {
            let (file, text, span) = find(span);
            Place::new(file, text, span, label)
        };
        Diagnostic { message, places: marks.into_iter().map(place).collect() }
    }

    pub fn in_file(self, file: &str, text: &str) -> Diagnostic {
        self.locate(|span| (file, text, span))
    }
}

/// A marked stretch of one line of a file.
#[derive(Clone, Debug)]
pub struct Place {
    /// The name under which the file was given.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    excerpt: String,
    mark: Range<usize>,
    label: String,
}

impl Place {
    fn new(file: &str, text: &str, span: Span, label: String) -> Self {
        // The end of the file is shown after its last word, not on an empty line.
        let start = (span.start as usize).min(text.trim_end().len());
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |end| start + end);
        let end = (span.end as usize).clamp(start, line_end);
        Self {
            file: file.to_owned(),
            line: 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count(),
            column: 1 + text[line_start..start].chars().count(),
            excerpt: text[line_start..line_end].to_owned(),
            mark: start - line_start..end - line_start,
            label,
        }
    }
}

/// One mistake: its cause, and each place involved, the main one first.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// Empty when the mistake lies in no file's text, as with a missing file.
    pub places: Vec<Place>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippets = self.places.iter().enumerate().map(|(index, place)| {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let label = Some(&place.label).filter(|label| !label.is_empty());
            Snippet::source(&place.excerpt)
                .path(&place.file)
                .line_start(place.line)
                .annotation(kind.span(place.mark.clone()).label(label))
        });
        let report = [Level::ERROR.primary_title(&self.message).elements(snippets)];
        f.write_str(&Renderer::plain().render(&report))
    }
}

/// Everything that was found wrong with a rule file or a module.
#[derive(Clone, Debug)]
pub struct Error {
    /// At least one, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(crate) fn plain(message: String) -> Self {
        Diagnostic { message, places: Vec::new() }.into()
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use itertools::Itertools;
        write!(f, "{}", self.diagnostics.iter().format("\n\n"))
    }
}

impl std::error::Error for Error {}

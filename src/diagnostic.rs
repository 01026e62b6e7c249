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

    /// A macro can put `last` before this, and then it is left out.
    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: if last.end < self.start { self.end } else { last.end } }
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
pub struct Fault(Box<Mistake>);

#[derive(Clone, Debug)]
struct Mistake {
    message: String,
    marks: Vec<(Span, String)>,
    /// Other mistakes in the same item.
    more: Vec<Fault>,
}

impl Fault {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        let marks = vec![(span, String::new())];
        Self(Box::new(Mistake { message: message.into(), marks, more: Vec::new() }))
    }

    /// Goes through all the results, and fails with all of their faults as one.
    pub fn gather(results: impl IntoIterator<Item = Result<(), Fault>>) -> Result<(), Fault> {
        let mut faults = results.into_iter().filter_map(Result::err);
        let Some(mut first) = faults.next() else { return Ok(()) };
        first.0.more.extend(faults.flat_map(Fault::each));
        Err(first)
    }

    /// Undoes [`Fault::gather`].
    pub fn each(mut self) -> impl Iterator<Item = Fault> {
        let more = std::mem::take(&mut self.0.more);
        std::iter::once(self).chain(more)
    }

    /// Asks whether the closest of the `known` names was meant, if one is close to `name`.
    pub fn suggest<'a>(mut self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let (reach, lower) = ((name.len() / 3).min(3), name.to_lowercase());
        let near = known.into_iter().filter(|&other| {
            other != name && other.len() < 100 && other.len().abs_diff(name.len()) <= reach
        });
        let ranked = near.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
        if let Some((_, meant)) = ranked.min().filter(|&(distance, _)| distance <= reach) {
            self.0.message += &format!("; did you mean `{meant}`?");
        }
        self
    }

    /// Marks a further place that is involved.
    pub fn and(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.marks.push((span, label.into()));
        self
    }

    pub fn span(&self) -> Span {
        self.0.marks[0].0
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// `find` gives a span's file name, that file's text, and the span within that text.
    pub fn locate<'a>(self, find: impl Fn(Span) -> (&'a str, &'a str, Span)) -> Diagnostic {
        let Mistake { message, marks, .. } = *self.0;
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
    /// A stretch of a line of a file that is never held whole.
    pub(crate) fn in_line(file: &str, line: usize, text: &str, span: Span) -> Self {
        let place = Self::at(file, text, span.range(), String::new());
        Self { line: line + place.line - 1, ..place }
    }

    fn new(file: &str, text: &str, span: Span, label: String) -> Self {
        // The end of the file is shown after its last word, not on an empty line.
        let start = (span.start as usize).min(text.trim_end().len());
        Self::at(file, text, start..span.end as usize, label)
    }

    fn at(file: &str, text: &str, Range { start, end }: Range<usize>, label: String) -> Self {
        let line_start = text[..start].rfind(['\r', '\n']).map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |end| start + end);
        let end = end.clamp(start, line_end);
        let breaks = memchr::memchr2_iter(b'\r', b'\n', &text.as_bytes()[..start]);
        Self {
            file: file.to_owned(),
            line: 1 + breaks.filter(|&at| !text[at..].starts_with("\r\n")).count(),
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

impl Diagnostic {
    /// As it is displayed, but headed `warning`.
    pub fn as_warning(&self) -> String {
        self.render(Level::WARNING)
    }

    fn render(&self, level: Level) -> String {
        let snippets = self.places.iter().enumerate().map(|(index, place)| {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let label = Some(&place.label).filter(|label| !label.is_empty());
            Snippet::source(&place.excerpt)
                .path(&place.file)
                .line_start(place.line)
                .annotation(kind.span(place.mark.clone()).label(label))
        });
        Renderer::plain().render(&[level.primary_title(&self.message).elements(snippets)])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Level::ERROR))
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

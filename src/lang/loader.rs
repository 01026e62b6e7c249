//! Follows `.include`, and keeps the text of every file so that spans can be shown.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use super::ast::{Item, Text};
use super::parser::parse;
use crate::diagnostic::{Error, Fault, Span};

/// How much text a rule file and all that it includes may have.
const MAX_BYTES: usize = 16 << 20;
const MAX_INCLUDE_DEPTH: usize = 100;
/// Past this many mistakes, the rest are more noise than help.
const MAX_FAULTS: usize = 50;

/// The text of a shipped rule file, by its path within the library.
pub type Library = fn(&Path) -> Option<&'static str>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Disk(PathBuf),
    Library(PathBuf),
    /// Text from memory, which can include only the library.
    Named(String),
}

impl Origin {
    fn name(&self) -> String {
        match self {
            Origin::Disk(path) => path.display().to_string(),
            Origin::Library(path) => format!("<passlog>/{}", path.display()),
            Origin::Named(name) => name.clone(),
        }
    }

    /// The same for all paths to one file.
    fn identity(&self) -> Origin {
        match self {
            Origin::Disk(path) => {
                Origin::Disk(path.canonicalize().unwrap_or_else(|_| path.clone()))
            }
            other => other.clone(),
        }
    }
}

/// The files' texts end to end, so that a span also says which file it is in.
#[derive(Default)]
pub struct Sources {
    pub text: String,
    files: Vec<(String, Range<usize>)>,
    /// Where the prelude ends.
    pub(super) prelude: u32,
}

impl Sources {
    pub fn locate(&self, span: Span) -> (&str, &str, Span) {
        let (name, range) = self
            .files
            .iter()
            .rfind(|(_, range)| range.start <= span.start as usize)
            .expect("a span lies in a file");
        let within = Span::new(span.start as usize - range.start, span.end as usize - range.start);
        (name, &self.text[range.clone()], within)
    }

    pub fn error(&self, mut faults: Vec<Fault>) -> Error {
        faults.sort_by_key(|fault| fault.span().start);
        faults.dedup_by(|a, b| a.span() == b.span());
        let shown = faults.into_iter().take(MAX_FAULTS);
        Error { diagnostics: shown.map(|fault| fault.locate(|span| self.locate(span))).collect() }
    }
}

pub fn load(
    sources: &mut Sources,
    root: Origin,
    text: String,
    prelude: Option<&str>,
    library: Library,
) -> Result<Vec<Item>, Vec<Fault>> {
    let mut loader = Loader {
        sources,
        library,
        items: Vec::new(),
        faults: Vec::new(),
        seen: Vec::new(),
        open: Vec::new(),
    };
    if let Some(prelude) = prelude {
        loader.file(&Origin::Library("facts".into()), prelude);
        loader.sources.prelude = loader.sources.text.len() as u32;
    }
    loader.file(&root, &text);
    if loader.faults.is_empty() { Ok(loader.items) } else { Err(loader.faults) }
}

struct Loader<'a> {
    sources: &'a mut Sources,
    library: Library,
    items: Vec<Item>,
    faults: Vec<Fault>,
    seen: Vec<Origin>,
    /// The files whose includes are being followed.
    open: Vec<Origin>,
}

impl Loader<'_> {
    fn file(&mut self, origin: &Origin, text: &str) {
        let base = self.sources.text.len();
        let fits = base + text.len() <= MAX_BYTES;
        self.sources.text.push_str(if fits { text } else { "" });
        self.sources.files.push((origin.name(), base..self.sources.text.len()));
        self.sources.text.push('\n');
        if !fits {
            return self.faults.push(Fault::new(
                Span::new(base, base),
                "the rules are larger than 16 MiB, which is the limit",
            ));
        }
        self.seen.push(origin.identity());
        self.open.push(origin.identity());
        for item in parse(text, base, &mut self.faults) {
            match item {
                Item::Include(path) => {
                    if let Err(cause) = self.include(origin, &path) {
                        self.faults.push(Fault::new(path.span, cause));
                    }
                }
                item => self.items.push(item),
            }
        }
        self.open.pop();
    }

    fn include(&mut self, from: &Origin, path: &Text) -> Result<(), String> {
        let (origin, text) = self.find(from, Path::new(&path.text))?;
        if self.open.contains(&origin.identity()) {
            return Err(format!("`{}` includes itself, by way of this line", origin.name()));
        }
        if self.open.len() == MAX_INCLUDE_DEPTH {
            return Err(format!(
                "includes are nested more than {MAX_INCLUDE_DEPTH} deep, which is the limit"
            ));
        }
        if !self.seen.contains(&origin.identity()) {
            self.file(&origin, &text);
        }
        Ok(())
    }

    /// Looks beside the including file, then in the library.
    fn find(&self, from: &Origin, path: &Path) -> Result<(Origin, String), String> {
        let shipped = |path: &Path| {
            let path = without_dots(path);
            (self.library)(&path).map(|text| (Origin::Library(path), text.to_owned()))
        };
        let beside = |file: &Path| file.parent().unwrap_or(file).join(path);
        let found = match from {
            Origin::Disk(file) if beside(file).is_file() => {
                let text = std::fs::read_to_string(beside(file));
                Some((
                    Origin::Disk(beside(file)),
                    text.map_err(|error| format!("cannot read `{}`: {error}", path.display()))?,
                ))
            }
            Origin::Library(file) => shipped(&beside(file)),
            _ => None,
        };
        found.or_else(|| shipped(path)).ok_or_else(|| {
            format!("there is no `{}` beside this file or among the shipped rules", path.display())
        })
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            other => plain.push(other),
        }
    }
    plain
}

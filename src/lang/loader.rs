//! Makes one list of tokens from a file and all that it includes, as the C preprocessor would.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::Dialect;
use super::conditions::Conditions;
use super::lexer::{Token, tokens, unquote};
use super::macros::Macros;
use super::sources::Sources;
use crate::diagnostic::{Fault, Span};

/// How much text a rule file and all that it includes may have.
const MAX_BYTES: usize = 16 << 20;
const MAX_INCLUDE_DEPTH: usize = 100;
const MAX_INCLUDES: usize = 10_000;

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

/// Reads no more than shows that the file is past the limit. Bytes that are not UTF-8, as in an old
/// comment, become U+FFFD, which no string may have.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}

/// Each file's tokens are followed by an `End`. After a fault, some files may be missing.
pub fn load(
    sources: &mut Sources,
    root: Origin,
    text: String,
    prelude: Option<&str>,
    library: Library,
) -> (Vec<(Token, Span)>, Vec<Fault>) {
    let mut loader = Loader {
        sources,
        library,
        dialect: Dialect::of(prelude),
        macros: Macros::default(),
        // Room that is never touched is free, while each growth faults in fresh pages.
        tokens: Vec::with_capacity(1 << 16),
        faults: Vec::new(),
        once: Vec::new(),
        open: Vec::new(),
        includes: 0,
    };
    let mut loaded = Ok(());
    if let Some(prelude) = prelude {
        loaded = loader.file(&Origin::Library("facts".into()), prelude);
        loader.sources.prelude = loader.sources.text.len() as u32;
    }
    if let Err(fault) = loaded.and_then(|()| loader.file(&root, &text)) {
        loader.faults.push(fault);
        loader.tokens.clear();
    }
    (loader.tokens, loader.faults)
}

/// Its methods fail only where there is no going on, and note other mistakes in `faults`.
struct Loader<'a> {
    sources: &'a mut Sources,
    library: Library,
    dialect: Dialect,
    macros: Macros,
    tokens: Vec<(Token, Span)>,
    faults: Vec<Fault>,
    /// The files that are not to be read again.
    once: Vec<Origin>,
    /// The files whose includes are being followed.
    open: Vec<Origin>,
    includes: usize,
}

impl Loader<'_> {
    fn file(&mut self, origin: &Origin, text: &str) -> Result<(), Fault> {
        let fits = self.sources.text.len() + text.len() <= MAX_BYTES;
        let base = self.sources.add_file(origin.name(), if fits { text } else { "" });
        if !fits {
            let message = "the rules are larger than 16 MiB, which is the limit";
            return Err(Fault::new(Span::new(base, base), message));
        }
        self.open.push(origin.identity());
        if self.dialect == Dialect::Rules {
            self.once.push(origin.identity());
        }
        let (all, mut conditions) = (tokens(text, base), Conditions::default());
        let mut rest = &all[..];
        while !rest.is_empty() {
            let found = (0..rest.len()).find_map(|at| Some((at, self.directive(&rest[at..])?)));
            let (start, length) = found.unwrap_or((rest.len(), 0));
            if conditions.is_active() {
                self.macros.expand(&rest[..start], self.sources, &mut self.tokens)?;
            }
            if let [(first, _), words @ ..] = &rest[start..start + length] {
                if *first == Token::Hash {
                    self.macros.predefine();
                }
                self.obey(origin, words, &mut conditions)?;
            }
            rest = &rest[start + length..];
        }
        self.open.pop();
        conditions.finish()
    }

    /// If a directive of the preprocessor starts here, how many tokens it has.
    #[inline]
    fn directive(&self, tokens: &[(Token, Span)]) -> Option<usize> {
        let text = &self.sources.text;
        match tokens {
            [(Token::Hash, _), ..] => {
                let is_last = |pair: &[(Token, Span)]| {
                    let gap = &text[pair[0].1.end as usize..pair[1].1.start as usize];
                    pair[1].0 == Token::End || ends_line(gap)
                };
                tokens.windows(2).position(is_last).map(|last| last + 1)
            }
            [(Token::Mark, dot), (Token::Name, name), rest @ ..]
                if text.as_bytes()[dot.start as usize] == b'.' =>
            {
                let strings = rest.iter().take_while(|next| next.0 == Token::String).count();
                match name.of(text) {
                    "include" if strings > 0 => Some(2 + strings),
                    "once" if dot.end == name.start && rest[0].1.of(text) != "(" => Some(2),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn obey(
        &mut self,
        from: &Origin,
        words: &[(Token, Span)],
        conditions: &mut Conditions,
    ) -> Result<(), Fault> {
        let &[(_, name), ref rest @ ..] = words else { return Ok(()) };
        let text = &self.sources.text;
        if conditions.follow(name, rest, text, &mut self.macros)? || !conditions.is_active() {
            return Ok(());
        }
        let line = name.to(words[words.len() - 1].1);
        match (name.of(text), rest) {
            ("include", [(Token::String, first), ..]) => {
                let mut path = String::new();
                let mut strings = rest.iter().take_while(|next| next.0 == Token::String);
                strings.try_for_each(|next| unquote(text, next.1, &mut path))?;
                self.include(from, Path::new(&path), *first)?;
            }
            ("include", _) => return Err(Fault::new(line, "expected a path in double quotes")),
            ("define", [(Token::Name, name), rest @ ..]) => {
                self.macros.define(*name, rest, text)?
            }
            ("undef", [(Token::Name, name)]) => self.macros.forget(name.of(text)),
            ("define" | "undef", _) => return Err(Fault::new(line, "expected a macro's name")),
            ("once", _) => self.once.push(from.identity()),
            ("pragma", [(_, word)]) if word.of(text) == "once" => self.once.push(from.identity()),
            ("pragma" | "warning" | "line", _) => {}
            ("error", _) => self.faults.push(Fault::new(line, format!("#{}", line.of(text)))),
            (other, _) => {
                let message = format!("`#{other}` is not a directive; a comment starts with `//`");
                self.faults.push(Fault::new(name, message));
            }
        }
        Ok(())
    }

    fn include(&mut self, from: &Origin, path: &Path, span: Span) -> Result<(), Fault> {
        let (origin, text) = match self.find(from, path) {
            Ok(found) => found,
            Err(cause) => {
                self.faults.push(Fault::new(span, cause));
                return Ok(());
            }
        };
        self.includes += 1;
        let (identity, is_deep) = (origin.identity(), self.open.len() == MAX_INCLUDE_DEPTH);
        // In C, a guard may end the cycle.
        let cause = if self.open.contains(&identity) && (is_deep || self.dialect == Dialect::Rules)
        {
            format!("`{}` includes itself, by way of this line", origin.name())
        } else if is_deep {
            format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep, which is the limit")
        } else if self.includes > MAX_INCLUDES {
            format!("more than {MAX_INCLUDES} includes, which is the limit")
        } else if self.once.contains(&identity) {
            return Ok(());
        } else {
            return self.file(&origin, &text);
        };
        Err(Fault::new(span, cause))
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
                let text = read(&beside(file));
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

/// Whether the space between two tokens has a line break that is not escaped or in a `/* */`.
fn ends_line(mut gap: &str) -> bool {
    loop {
        gap = gap.trim_start_matches([' ', '\t']);
        gap = match gap.as_bytes() {
            [b'\\', b'\r', b'\n', ..] => &gap[3..],
            [b'\\', ..] => &gap[2..],
            [b'/', b'*', ..] => gap[2..].split_once("*/").map_or("", |(_, after)| after),
            rest => return !rest.is_empty(),
        };
    }
}

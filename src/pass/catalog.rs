//! What is shipped, as its own comments describe it.

use itertools::Itertools;

use super::{ANALYSES, shipped};
use crate::explain::declaration;
use crate::facts::SCHEMA;

/// A shipped rule file, or the schema of the input relations.
#[derive(Clone, Debug)]
pub struct Entry {
    /// What it is for.
    pub kind: EntryKind,
    /// What `-p`, `-a` or `.include` takes.
    pub name: &'static str,
    /// Its first comment.
    pub about: String,
    /// Each relation, operation and term that it declares, with the comment just above that.
    pub declarations: Vec<(&'static str, String)>,
}

/// The kinds of [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    /// For [`Pass::shipped`](super::Pass::shipped).
    Pass,
    /// For [`Pass::shipped_analysis`](super::Pass::shipped_analysis).
    Analysis,
    /// For `.include`.
    Library,
    /// The relations that every rule file can read.
    Facts,
}

impl Entry {
    /// The names in the [`catalog`], which are far quicker to get.
    pub fn names() -> impl Iterator<Item = &'static str> {
        files().map(|(_, name, _)| name)
    }
}

/// All that is shipped, by kind and then by name.
pub fn catalog() -> Vec<Entry> {
    files().map(|(kind, name, text)| entry(kind, name, text)).collect()
}

fn files() -> impl Iterator<Item = (EntryKind, &'static str, &'static str)> {
    let file = |&(path, text): &(&'static str, &'static str)| match shipped::parts(path) {
        ("", stem) => Some((EntryKind::Pass, stem, text)),
        (ANALYSES, stem) => Some((EntryKind::Analysis, stem, text)),
        _ => path.starts_with("lib/").then_some((EntryKind::Library, path, text)),
    };
    shipped::FILES.iter().filter_map(file).chain([(EntryKind::Facts, "facts", SCHEMA)]).sorted()
}

fn entry(kind: EntryKind, name: &'static str, text: &'static str) -> Entry {
    let (mut about, mut comment, mut declarations) = (None, Vec::new(), Vec::new());
    let mut rest = text;
    for line in text.split_inclusive('\n') {
        if let Some(words) = line.trim_end().strip_prefix("//") {
            comment.push(words.strip_prefix(' ').unwrap_or(words));
        } else {
            let comment = std::mem::take(&mut comment).join("\n");
            about.get_or_insert_with(|| comment.clone());
            if [".decl ", ".op ", ".term "].iter().any(|word| line.starts_with(word)) {
                declarations.push((declaration(rest), comment));
            }
        }
        rest = &rest[line.len()..];
    }
    Entry { kind, name, about: about.unwrap_or_default(), declarations }
}

//! The rule files of `rules/`, embedded.

use std::path::Path;

/// Each one's path within `rules/`, and its text.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

pub fn text(path: &Path) -> Option<&'static str> {
    FILES.iter().find(|(known, _)| Path::new(known) == path).map(|&(_, text)| text)
}

/// The rule files directly in a folder. Folders within it hold their parts, and libraries.
pub fn names(folder: &str) -> Vec<&'static str> {
    let all = FILES.iter().map(|(path, _)| parts(path));
    all.filter(|&(within, _)| within == folder).map(|(_, stem)| stem).collect()
}

/// The folder of one of the paths, and its file's name without `.dl`.
pub fn parts(path: &str) -> (&str, &str) {
    let path = path.trim_end_matches(".dl");
    path.rsplit_once('/').unwrap_or(("", path))
}

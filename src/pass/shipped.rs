//! The files of `rules/`, embedded.

use std::path::Path;

use include_dir::{Dir, include_dir};

static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

pub fn text(path: &Path) -> Option<&'static str> {
    RULES.get_file(path)?.contents_utf8()
}

/// The rule files directly in a folder. Folders within it hold their parts, and libraries.
pub fn names(folder: &str) -> Vec<&'static str> {
    let folder = RULES.get_dir(folder).or(folder.is_empty().then_some(&RULES));
    let files = folder.into_iter().flat_map(Dir::files);
    files.filter_map(|file| file.path().file_name()?.to_str()?.strip_suffix(".dl")).collect()
}

//! The files of `rules/`, embedded.

use std::path::Path;

use include_dir::{Dir, include_dir};

static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

pub fn text(path: &Path) -> Option<&'static str> {
    RULES.get_file(path)?.contents_utf8()
}

/// Each rule file at the top is a pass; folders hold their parts, and libraries.
pub fn passes() -> Vec<&'static str> {
    RULES.files().filter_map(|file| file.path().to_str()?.strip_suffix(".dl")).collect()
}

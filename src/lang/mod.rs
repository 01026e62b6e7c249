//! Rule files: parse, check, stratify. Nothing here knows of LLVM or of storage.

mod ast;
mod body;
mod check;
mod declarations;
mod lexer;
mod loader;
mod operations;
mod parser;
mod program;
mod reports;
mod rewrites;
mod sorts;
mod stratify;
mod template;

pub use loader::{Library, Origin, Sources};
pub use program::*;

use crate::diagnostic::Error;

/// Reads a rule file and what it includes. `prelude` declares what every such file can use.
pub fn compile(
    root: Origin,
    text: String,
    prelude: Option<&str>,
    library: Library,
) -> Result<Program, Error> {
    let mut sources = Sources::default();
    let checked = loader::load(&mut sources, root, text, prelude, library)
        .and_then(|items| check::check(&items, &sources));
    match checked {
        Ok(program) => Ok(Program { sources, ..program }),
        Err(faults) => Err(sources.error(faults)),
    }
}

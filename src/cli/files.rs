//! Input and output, where `-` is the standard stream.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::Failure;

/// Returns the name to use in errors, and the text.
pub fn read(path: &Path) -> Result<(String, String), Failure> {
    let (name, text) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), io::read_to_string(io::stdin())),
        _ => (path.display().to_string(), fs::read_to_string(path)),
    };
    match text {
        Ok(text) => Ok((name, text)),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(format!(
            "error: `{name}` is not UTF-8 text; if it is bitcode, `llvm-dis` turns it into text"
        )
        .into()),
        Err(error) => Err(format!("error: cannot read `{name}`: {error}").into()),
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let written = match fs::metadata(path) {
        _ if path == Path::new("-") => {
            io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
        }
        // A device or a pipe cannot be renamed over.
        Ok(old) if !old.is_file() => fs::write(path, text),
        Ok(old) => {
            path.canonicalize().and_then(|target| replace(&target, text, Some(old.permissions())))
        }
        Err(_) => replace(path, text, None),
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("error: cannot write `{}`: {error}", path.display()).into())
        }
        _ => Ok(()),
    }
}

/// Writes beside `path` and then renames, so that a failure leaves the old file as it was.
fn replace(path: &Path, text: &str, permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .prefix(".passlog")
        .make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

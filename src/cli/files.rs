//! Input and output, where `-` is the standard stream.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

use passlog::lab::llvm::read_module;
use tempfile::{Builder, TempPath};

use super::Failure;

/// Returns the name to use in errors, and the text.
pub fn read(path: &Path) -> Result<(String, String), Failure> {
    let (name, bytes) = read_bytes(path)?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok((name, text)),
        Err(error) => {
            let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + memchr::memchr_iter(b'\n', before).count();
            let advice = "if it is bitcode, `llvm-dis` turns it into text";
            Err(format!("error: line {line} of `{name}` is not UTF-8 text; {advice}").into())
        }
    }
}

pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), Failure> {
    let (name, file) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), duplicate(libc::STDIN_FILENO)),
        _ => (path.display().to_string(), File::open(path)),
    };
    match file.and_then(read_module) {
        Ok(bytes) => Ok((name, bytes)),
        Err(error) => Err(format!("error: cannot read `{name}`: {error}").into()),
    }
}

/// For an output that is no new version of its input, as an object file or a report is not.
pub fn keep_inputs(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    let identity = |path: &Path| {
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
    };
    match identity(output).filter(|_| output != Path::new("-")) {
        Some(old) if inputs.into_iter().any(|input| identity(input.as_ref()) == Some(old)) => {
            Err(format!("error: `{}` is an input, and would be lost", output.display()).into())
        }
        _ => Ok(()),
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    write_bytes(path, text.as_bytes())
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_together(&[(path.to_owned(), bytes)])
}

/// No file is replaced until all are written, so that a failure leaves the old ones as they were.
pub fn write_together(outputs: &[(PathBuf, &[u8])]) -> Result<(), Failure> {
    let failure = |path: &Path, error| format!("error: cannot write `{}`: {error}", path.display());
    let mut files = Vec::new();
    for (path, bytes) in outputs {
        let written = match (links(path).find_map(|link| descriptor(&link)), fs::metadata(path)) {
            // A stream may lead to a file, and what that holds already must stay.
            (Some(stream), _) => duplicate(stream).and_then(|mut file| file.write_all(bytes)),
            // A device or a pipe cannot be renamed over.
            (_, Ok(old)) if !old.is_file() => fs::write(path, bytes),
            (_, Err(error)) if error.kind() != ErrorKind::NotFound => Err(error),
            (_, old) => {
                files.push((path, links(path).last().expect("it comes first"), bytes, old.ok()));
                continue;
            }
        };
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            return Err(failure(path, error).into());
        }
    }
    uninterrupted(|| {
        let mut ready = Vec::new();
        for (path, target, bytes, old) in files {
            let new = write_beside(&target, bytes, old).map_err(|error| failure(path, error))?;
            ready.push((path, target, new));
        }
        for (path, target, new) in ready {
            new.persist(target).map_err(|refusal| failure(path, refusal.error))?;
        }
        Ok(())
    })
}

/// The path, and each that it leads to in turn as a symbolic link. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    /// More than the system follows.
    const MOST: usize = 64;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST)
}

fn descriptor(path: &Path) -> Option<RawFd> {
    match path.to_str()? {
        "-" | "/dev/stdout" => Some(libc::STDOUT_FILENO),
        "/dev/stderr" => Some(libc::STDERR_FILENO),
        path => {
            let number = path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"))?;
            number.parse::<u16>().ok().map(RawFd::from)
        }
    }
}

fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: it is not negative, and copying one that is not open is an error and no more.
    unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().map(File::from)
}

/// A temporary file that can take the place of the `old` one at `path`.
fn write_beside(path: &Path, bytes: &[u8], old: Option<fs::Metadata>) -> io::Result<TempPath> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let new = Builder::new().prefix(".passlog").make_in(folder, |path| File::create_new(path))?;
    let (mut file, path) = new.into_parts();
    if let Some(old) = old {
        // Only the superuser can give a file away, but its group may still be kept.
        let _ = fchown(&file, None, Some(old.gid()));
        let _ = fchown(&file, Some(old.uid()), None);
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes).map(|()| path)
}

/// Puts off Ctrl-C and its like until `work` is done, so that no temporary file is left.
fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    static HANDLERS: Mutex<()> = Mutex::new(());
    static CAUGHT: AtomicI32 = AtomicI32::new(0);
    extern "C" fn catch(signal: libc::c_int) {
        CAUGHT.store(signal, Ordering::Relaxed);
    }

    let _turn = HANDLERS.lock();
    let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
    // SAFETY: the handler only stores to an atomic.
    let old = signals.map(|signal| unsafe { libc::signal(signal, catch as *const () as usize) });
    let result = work();
    for (signal, handler) in signals.into_iter().zip(old) {
        // SAFETY: this was the handler before.
        unsafe { libc::signal(signal, handler) };
    }
    match CAUGHT.swap(0, Ordering::Relaxed) {
        0 => {}
        // SAFETY: it has no preconditions.
        signal => _ = unsafe { libc::raise(signal) },
    }
    result
}

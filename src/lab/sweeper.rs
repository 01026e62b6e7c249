//! Clears away processes and files, however this process ends.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A shell that runs a script when its input closes. That happens on a drop, and also when this
/// process dies of a signal. It leads a process group of its own, which Ctrl-C does not reach.
pub struct Sweeper(Child);

impl Sweeper {
    /// Kills all that joins its group.
    pub fn of_group() -> io::Result<Self> {
        Self::new("kill -s KILL 0", "".as_ref())
    }

    fn new(script: &str, argument: &OsStr) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("read -r line; {script}"), "sh"]).arg(argument).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    pub fn id(&self) -> i32 {
        self.0.id() as i32
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _ = self.0.wait(); // This closes its input first.
    }
}

/// A temporary folder that not even Ctrl-C leaves behind.
pub struct Scratch {
    folder: TempDir,
    _sweeper: Sweeper,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        // A child that is being killed at the same time may still add a file.
        const REMOVE: &str = r#"for try in 1 2 3; do command -p rm -rf -- "$1" && break; done"#;
        let folder = tempfile::tempdir()?;
        Ok(Self { _sweeper: Sweeper::new(REMOVE, folder.path().as_ref())?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

//! Runs a child process, and measures it.

use std::fmt;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::sweeper::Sweeper;

/// A stream is closed once it has given this much, which ends a process that prints for ever.
const MOST_OUTPUT: u64 = 1 << 30;
/// The unit of `ru_maxrss`.
const RSS_BYTES: f64 = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// By itself, or by a crash.
    Status(ExitStatus),
    /// It was killed after this long.
    TimedOut(Duration),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(f),
            Self::TimedOut(limit) => write!(f, "no end after {} s", limit.as_secs_f64()),
        }
    }
}

/// One run of a process.
#[derive(Clone, Debug)]
pub struct Run {
    /// How it ended.
    pub ending: Ending,
    /// Seconds from its start to its end.
    pub wall: f64,
    /// Seconds of user and system time, over all threads and the children that it waited for.
    pub cpu: f64,
    /// Its largest resident size in MiB. The system counts from the fork, so this is never less
    /// than the heap of the caller, which should hold little while it measures.
    pub peak: f64,
    /// What it wrote to standard output.
    pub stdout: Vec<u8>,
    /// What it wrote to standard error.
    pub stderr: Vec<u8>,
}

impl Run {
    /// Whether it ended in time, with status 0.
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Status(status) if status.success())
    }
}

/// Runs `command` with no input. It is killed after `timeout`, and nothing that it started outlives
/// it or the caller. The error is for a command that cannot be started.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Run> {
    run_on(Stdio::null(), command, timeout)
}

/// As [`run`], with this standard input.
pub fn run_on(input: Stdio, command: &mut Command, timeout: Duration) -> io::Result<Run> {
    let group = Sweeper::of_group()?;
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.process_group(group.id());
    // A hook makes the standard library fork. A child of `posix_spawn` would start with the largest
    // size that the caller ever had.
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };

    let start = Instant::now();
    let mut child = command.spawn()?;
    let pid = child.id() as libc::pid_t;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    thread::scope(|scope| {
        let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        let (running, end) = mpsc::channel::<()>();
        let is_late = scope.spawn(move || {
            let is_late = end.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if is_late {
                let _ = child.kill(); // It may have left the group.
            }
            drop(group);
            is_late
        });
        let (status, usage) = wait(pid)?;
        let wall = start.elapsed().as_secs_f64();
        drop(running);
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        Ok(Run {
            ending: match is_late.join().expect("the timer cannot panic") {
                true => Ending::TimedOut(timeout),
                false => Ending::Status(status),
            },
            wall,
            cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak: usage.ru_maxrss as f64 * RSS_BYTES / f64::from(1 << 20),
            stdout: stdout.join().expect("reading cannot panic")?,
            stderr: stderr.join().expect("reading cannot panic")?,
        })
    })
}

/// A path that no command takes for an option.
pub(super) fn operand(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

fn drain(stream: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.expect("the stream is piped").take(MOST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn wait(pid: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: `rusage` is plain numbers.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to live locals.
    while unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}

/// The middle and the ends of some measurements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The smallest.
    pub least: f64,
    /// The middle one, or the mean of the middle two.
    pub median: f64,
    /// The largest.
    pub most: f64,
}

impl Spread {
    /// `None` if there are no samples.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut samples: Vec<_> = samples.into_iter().collect();
        samples.sort_by(f64::total_cmp);
        let (&least, &most, count) = (samples.first()?, samples.last()?, samples.len());
        Some(Self { least, median: samples[(count - 1) / 2].midpoint(samples[count / 2]), most })
    }

    /// The same in another unit.
    pub fn times(self, factor: f64) -> Self {
        Self { least: self.least * factor, median: self.median * factor, most: self.most * factor }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_run_has_its_output_and_status() {
        let run = run(&mut shell("echo out; echo err >&2; exit 3"), LONG).unwrap();
        assert_eq!((&run.stdout[..], &run.stderr[..]), (&b"out\n"[..], &b"err\n"[..]));
        assert_eq!(run.ending.to_string(), "exit status: 3");
        assert!(run.peak > 0.0 && !run.succeeded());
    }

    /// The `sleep` holds the pipes, so the call returns only if it is killed too.
    #[test]
    fn a_timeout_ends_the_children_too() {
        let limit = Duration::from_millis(50);
        let run = run(&mut shell("sleep 100000; true"), limit).unwrap();
        assert_eq!(run.ending, Ending::TimedOut(limit));
    }

    #[test]
    fn a_spread_is_the_median_and_the_ends() {
        let spread = Spread::of([4.0, 1.0, 9.0, 2.0]);
        assert_eq!(spread, Some(Spread { least: 1.0, median: 3.0, most: 9.0 }));
        assert_eq!(Spread::of([]), None);
    }
}

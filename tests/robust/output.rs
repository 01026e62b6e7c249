//! Output goes where it is sent, and a failure loses nothing, in each command that writes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{PATIENCE, shell};

const BLUR: &str = include_str!("../../examples/blur.ll");

/// They take `-o`, and give more than one block of a disk.
const WRITERS: [&str; 4] = [
    "opt -p hvx-align in.ll",
    "analyze -a live-elements in.ll",
    "explain -p hvx-align in.ll",
    "bench count.dl --solver native --rounds 1 --cache cache -F . -F . -F . -F . -F . --format json",
];
const LLVM_WRITERS: [&str; 2] =
    ["compile -p hvx-align in.ll", "compare -p hvx-align in.ll --rounds 1 --format json"];

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let count = ".decl e, out(x: number) .input e .output out out(range(0, n)) :- e(n).";
    let case = format!("; RULES: none.dl\n{BLUR}");
    let files = [
        ("in.ll", BLUR),
        ("count.dl", count),
        ("e.facts", "100000\n"),
        ("none.dl", ".include \"lib/pipeline.dl\""),
        ("case.ll", &case),
        ("case.ll.out", "old"),
        ("out.csv", "old"),
        ("schema.dl", "old"),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    fs::create_dir(folder.path().join("tmp")).unwrap();
    folder
}

/// Each file in and below the folder, with what it holds.
fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| contents(&entry.path())).collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap_or_default())].into(),
    }
}

/// All that a script prints.
fn printed(folder: &TempDir, script: &str) -> String {
    let script =
        format!("exec 2>&1; export TMPDIR=tmp; passlog() {{ \"$PASSLOG\" \"$@\"; }}; {script}");
    String::from_utf8_lossy(&crate::run(folder.path(), &script).stdout).into()
}

/// The script must fail with this message, and leave every file as it was.
fn refused(folder: &TempDir, script: &str, message: &str) {
    let before = contents(folder.path());
    let printed = printed(folder, &format!("({script}); echo status $?"));
    assert!(printed.contains(message) && printed.ends_with("status 1\n"), "{script}: {printed}");
    assert!(contents(folder.path()) == before, "{script}");
}

fn writes_anywhere(command: &str) {
    let folder = &folder();
    let run = |script: &str| printed(folder, &script.replace("IT", &format!("passlog {command}")));
    assert_eq!(run("IT -o /dev/null && test -c /dev/null && echo yes"), "yes\n", "{command}");
    assert_eq!(run("test $(IT -o /dev/stdout | wc -c) -gt 512 && echo yes"), "yes\n", "{command}");
    for stream in ["/dev/stdout", "/dev/fd/3", "link"] {
        let script = format!(
            "ln -sf /dev/stdout link; echo a >log; {{ echo b; IT -o {stream} 3>&1; echo; echo c; }} >>log
             head -n 2 log; tail -n 1 log; test $(wc -c <log) -gt 512 && echo yes; rm link"
        );
        assert_eq!(run(&script), "a\nb\nc\nyes\n", "{command} -o {stream}");
    }
    // The reader has gone before the command starts.
    let closed = "mkfifo pipe; true <pipe & exec 3>pipe; wait; rm pipe; IT -o - >&3; echo $?";
    assert_eq!(run(closed), "0\n", "{command}");
    for (output, message) in [
        ("-o /dev/full", "No space left"),
        ("-o - >/dev/full", "No space left"),
        ("-o /dev/fd/9 9>&-", "cannot write"),
        ("-o nowhere/out", "cannot write"),
        ("-o tmp", "cannot write"),
    ] {
        refused(folder, &format!("passlog {command} {output}"), message);
    }
}

#[test]
fn output_goes_to_streams_and_devices() {
    WRITERS.into_iter().for_each(writes_anywhere);
}

#[test]
fn what_only_prints_says_so_if_it_cannot() {
    let folder = &folder();
    for command in ["run count.dl -D -", "list", "completions bash", "test ."] {
        refused(folder, &format!("passlog {command} >/dev/full"), "No space left");
    }
    let script = "{ passlog run count.dl -D -; echo $? >status; } | true; cat status";
    assert_eq!(printed(folder, script), "0\n");
}

/// The limit is one block, so this is a disk that fills half way.
#[test]
fn a_full_disk_leaves_the_old_files() {
    let folder = &folder();
    let others = ["opt in.ll -o in.ll", "run count.dl", "test . --bless", "facts in.ll -D ."];
    for command in
        WRITERS.map(|it| format!("{it} -o out.csv")).iter().chain(&others.map(Into::into))
    {
        refused(folder, &format!("ulimit -f 1; passlog {command}"), "error: cannot write");
    }
}

#[test]
fn opt_replaces_its_input_by_any_name() {
    let changed = printed(&folder(), "passlog opt -p hvx-align in.ll");
    assert_ne!(changed, BLUR);
    for (link, output, input) in [
        ("true", "in.ll", &changed[..]),
        ("ln -s ../in.ll tmp/link", "tmp/link", &changed),
        ("ln in.ll other", "other", BLUR),
    ] {
        let folder = &folder();
        let script = format!("chmod 640 in.ll; {link}; passlog opt -p hvx-align in.ll -o {output}");
        assert_eq!(
            printed(folder, &format!("{script}; cat {output} in.ll")),
            changed.clone() + input
        );
        assert_eq!(
            folder.path().join(output).metadata().unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[test]
fn a_link_is_written_through_and_never_replaced() {
    let folder = &folder();
    assert_eq!(
        printed(folder, "ln -s new tmp/link; passlog opt in.ll -o tmp/link; cat tmp/new"),
        BLUR
    );
    printed(folder, "ln -s circle circle");
    refused(folder, "passlog opt in.ll -o circle", "cannot write");
    assert!(folder.path().join("circle").is_symlink());
}

#[test]
fn nothing_else_replaces_an_input() {
    let folder = &folder();
    printed(folder, "ln -s in.ll soft; ln in.ll hard; ln in.ll opcode.facts");
    for command in [
        "analyze -a live-elements in.ll -o in.ll",
        "analyze -a live-elements in.ll -o soft",
        "analyze -a live-elements hard -o in.ll",
        "analyze -a live-elements - -o in.ll <in.ll",
        "analyze --rules none.dl in.ll -o none.dl",
        "opt --rules none.dl in.ll -o none.dl",
        "explain -p hvx-align in.ll -o in.ll",
        "explain --rules none.dl in.ll -o none.dl",
        "facts opcode.facts -D .",
        "bench count.dl --solver native --cache cache -o count.dl",
        "bench count.dl --solver native --cache cache --svg e.facts",
        "compile -p hvx-align in.ll -o soft",
        "compare -p hvx-align in.ll --html hard",
    ] {
        refused(folder, &format!("passlog {command}"), "is an input, and would be lost");
    }
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "never so: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The command is interrupted once something has opened the pipe `busy` to read, which is then never
/// written. So the pipe has a reader for just as long as that process lives.
fn interrupt(folder: &TempDir, command: &str) {
    use std::os::unix::fs::OpenOptionsExt;
    let (before, pipe) = (contents(folder.path()), folder.path().join("busy"));
    printed(folder, "mkfifo busy");
    let mut shell = shell(folder.path(), &format!("TMPDIR=tmp exec \"$PASSLOG\" {command}"));
    // SAFETY: `signal` can be called after a fork. The tests may have been started with it ignored.
    unsafe { shell.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = shell.stdin(Stdio::null()).spawn().unwrap();
    let open = || fs::File::options().write(true).custom_flags(libc::O_NONBLOCK).open(&pipe);
    let held = std::cell::OnceCell::new();
    wait_until(command, || open().is_ok_and(|file| held.set(file).is_ok()));
    // SAFETY: it has no preconditions, and the child has not been waited for.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT), "{command}");
    wait_until("its children have ended", || open().is_err());
    fs::remove_file(&pipe).unwrap();
    wait_until("tmp is empty", || fs::read_dir(folder.path().join("tmp")).unwrap().count() == 0);
    assert!(contents(folder.path()) == before, "{command}");
}

#[test]
fn ctrl_c_leaves_no_file_and_no_process() {
    let folder = &folder();
    let program = ".decl out(x: number) .input out(filename=\"busy\") .output out";
    fs::write(folder.path().join("wait.dl"), program).unwrap();
    for command in [
        "opt busy -o out.csv",
        "analyze -a live-elements busy -o out.csv",
        "explain -p hvx-align busy -o out.csv",
        "facts busy -D .",
        "run wait.dl",
        "bench wait.dl --solver native --cache cache -o out.csv",
    ] {
        interrupt(folder, command);
    }
}

#[test]
fn ctrl_c_in_the_middle_of_writing_leaves_a_whole_file() {
    let folder = &folder();
    let module = format!("; {}\n", "padding ".repeat(4 << 20));
    fs::write(folder.path().join("in.ll"), &module).unwrap();
    let mut child = shell(folder.path(), "exec \"$PASSLOG\" opt in.ll -o tmp/out").spawn().unwrap();
    let written = || contents(&folder.path().join("tmp"));
    wait_until("it writes", || fs::read_dir(folder.path().join("tmp")).unwrap().count() > 0);
    // SAFETY: it has no preconditions, and the child has not been waited for.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) };
    child.wait().unwrap();
    assert!(
        written().iter().all(|(path, text)| path.ends_with("out") && text == module.as_bytes())
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_and_compare_lose_nothing_either() {
    LLVM_WRITERS.into_iter().for_each(writes_anywhere);
    let folder = &folder();
    refused(folder, "ulimit -f 1; passlog compile -p hvx-align in.ll -o out.csv", "too large");
    interrupt(folder, "compare -p hvx-align in.ll --rounds 1 -o out.csv --run 'cat busy {object}'");
    // It takes further flags from the pipe.
    interrupt(folder, "compile -p hvx-align in.ll -o out.csv -- @busy");
}

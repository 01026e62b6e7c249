//! The `passlog` command.

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod examples;
mod explanations;
mod manual;
mod relations;
mod replay;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const BLUR: &str = include_str!("../../examples/blur.ll");
const README: &str = include_str!("../../README.md");

struct Run {
    status: i32,
    out: String,
    err: String,
}

fn passlog(folder: &Path, arguments: &str, input: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_passlog"));
    command
        .args(shlex::split(arguments).unwrap())
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each command line, with all that it prints and the status if it fails.
fn transcript(folder: &Path, commands: &[&str]) -> String {
    let session = |command: &&str| {
        let Run { status, out, err } = passlog(folder, command, "");
        let status = if status == 0 { String::new() } else { format!("[exit {status}]\n") };
        format!("$ passlog {command}\n{out}{err}{status}\n")
    };
    commands.iter().map(session).collect()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn the_readme_s_commands_do_what_it_says() {
    let commands =
        README.lines().filter_map(|line| line.trim().strip_prefix("cargo run --release -- "));
    let [blur, quarters] =
        &commands.map(|arguments| passlog(root(), arguments, "").out).collect::<Vec<_>>()[..]
    else {
        panic!("the README should run two examples");
    };
    assert!(blur.contains("vlalignb") && !blur.contains("align 1\n"));
    assert!(README.contains(include_str!("../../examples/strength-reduce.dl")));
    for line in ["%safe = lshr i32 %wide, 2", "%unsure = sdiv i32 %any, 4"] {
        assert!(quarters.contains(line) && README.contains(line));
    }
}

#[test]
fn without_a_pass_the_input_is_copied() {
    let folder = folder_with(&[("in.ll", BLUR)]);
    assert_eq!(passlog(folder.path(), "opt -", BLUR).out, BLUR);
    assert_eq!(passlog(folder.path(), "opt in.ll -o out.ll", "").status, 0);
    assert_eq!(fs::read_to_string(folder.path().join("out.ll")).unwrap(), BLUR);
}

#[test]
fn a_failure_names_its_place_and_leaves_the_output_alone() {
    let broken = BLUR.replace("add nuw", "add new");
    let files = [
        ("out.ll", "precious"),
        ("good.ll", BLUR),
        ("bad.ll", &broken),
        ("bad.dl", "\n.decl a(x: number\n"),
        ("loop.dl", ".include \"./loop.dl\""),
    ];
    let folder = folder_with(&files);
    fs::write(folder.path().join("in.bc"), b"BC\xc0\xde").unwrap();
    let failures = [
        ("bad.ll", "--> bad.ll:22:15"),
        ("-p hvx-align bad.ll", "--> bad.ll:22:15"),
        ("--rules bad.dl good.ll", "--> bad.dl:2:18"),
        ("--rules loop.dl good.ll", "includes itself"),
        ("--rules none.dl good.ll", "cannot read `none.dl`"),
        ("none.ll", "cannot read `none.ll`"),
        ("in.bc", "llvm-dis"),
    ];
    for (arguments, expected) in failures {
        let run = passlog(folder.path(), &format!("opt {arguments} -o out.ll"), "");
        assert!(run.status == 1 && run.err.contains(expected), "{arguments}: {}", run.err);
        assert_eq!(fs::read_to_string(folder.path().join("out.ll")).unwrap(), "precious");
    }
    assert_eq!(passlog(folder.path(), "opt good.ll -o nowhere/out.ll", "").status, 1);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), files.len() + 1);
}

#[test]
fn bad_usage_exits_with_2() {
    for arguments in ["opt", "opt -p nothing in.ll", "opt -j 0 in.ll", "frobnicate"] {
        assert_eq!(passlog(Path::new("."), arguments, "").status, 2, "{arguments}");
    }
}

#[test]
fn passes_run_in_the_order_given() {
    let mark = r#".include "part.dl" .edit mark: annotate(i, "seen", "!{}") :- is_load(i)."#;
    let folder = folder_with(&[
        ("in.ll", BLUR),
        ("mark.dl", mark),
        ("part.dl", r#".decl is_load(i: value) is_load(i) :- opcode(i, "load")."#),
    ]);
    let marks = |passes: &str| {
        passlog(folder.path(), &format!("opt {passes} in.ll"), "").out.matches("!seen").count()
    };
    assert_eq!(marks("--rules mark.dl -p hvx-align"), 0);
    assert_eq!(marks("-p hvx-align --rules mark.dl"), 3);
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let function = &BLUR[BLUR.find("define").unwrap()..BLUR.find("declare").unwrap()];
    let module = (0..500).fold(BLUR.to_owned(), |module, n| {
        module + &function.replace("@blur", &format!("@blur{n}"))
    });
    let folder = folder_with(&[("in.ll", &module)]);
    let [one, two, eight] = [1, 2, 8]
        .map(|jobs| passlog(folder.path(), &format!("opt -p hvx-align in.ll -j {jobs}"), "").out);
    assert_eq!(one.matches("phi ptr").count(), 501);
    assert!(one == two && one == eight);
}

#[test]
fn stats_show_times_rows_and_firings() {
    let run = passlog(Path::new("."), "opt -p hvx-align - --stats", BLUR);
    for expected in
        ["1 of 1 functions changed", "  extract\n", " 4  access\n", "  load_from_sectors\n"]
    {
        assert!(run.err.contains(expected), "{expected:?} is not in {}", run.err);
    }
}

#[test]
fn a_profile_ranks_the_rule_that_runs_away_first() {
    let rules = r#".include "lib/arithmetic.dl"
        .rewrite tame: add(x, y) => add(y, x).
        .rewrite wild: add(x, y) => sub(add(x, y), sub(y, y))."#;
    let folder = folder_with(&[("r.dl", rules), ("in.ll", BLUR)]);
    let run = passlog(folder.path(), "opt --rules r.dl in.ll --profile", "");
    let first = |title| run.err.split_once(title).unwrap().1.lines().nth(1).unwrap();
    assert!(first("by e-nodes").ends_with("wild  r.dl:3"), "{}", run.err);
    assert_eq!(run.out, passlog(folder.path(), "opt --rules r.dl in.ll", "").out);

    let pairs = "analyze --rules examples/known-bits.dl examples/blur.ll --show has_bit --profile";
    let ranking = passlog(root(), pairs, "").err;
    let first = ranking.split_once("by rows").unwrap().1.lines().nth(1).unwrap();
    assert!(first.contains("  has_bit  examples/known-bits.dl:"), "{ranking}");
}

#[test]
fn everything_shipped_is_listed_and_described() {
    let overview = passlog(root(), "list", "").out;
    for entry in passlog::catalog() {
        assert!(overview.contains(entry.name) && !entry.about.is_empty(), "{}", entry.name);
    }
    let facts = passlog(root(), "list facts", "").out;
    assert!(
        facts.contains(".decl frozen(f: function, reason: symbol)\n    It is never changed.\n")
    );
    assert_eq!(passlog(root(), "list nothing", "").status, 2);
}

#[test]
fn commands_have_examples_and_completions() {
    let script = passlog(root(), "completions bash", "").out;
    for command in ["opt", "analyze", "facts", "explain", "test", "list", "completions"] {
        let help = passlog(root(), &format!("{command} --help"), "").out;
        assert!(help.split_once("Examples:").unwrap().1.contains(&format!("passlog {command}")));
        assert!(script.contains(&format!("passlog,{command})")));
    }
    assert!(script.contains("--why-not") && script.contains("hvx-align"));
}

//! `passlog run`, `check` and `bench`, and the library under them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use itertools::Itertools;
use passlog::solve::{Error, Options, Program, Value};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

fn passlog(folder: impl AsRef<Path>, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_passlog"));
    command.current_dir(folder).args(arguments.split(' ')).output().unwrap()
}

fn programs_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "dl")).sorted().collect()
}

/// Each `NAME.dl` of the folder must print what its snapshot has, and end with this status.
fn cases(folder: &str, command: &str, status: i32) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("programs/{folder}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for path in programs_in(Path::new(CASES).join(folder)) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let output = passlog(CASES, &format!("{command} {folder}/{name}.dl"));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{name}: {printed}");
        settings.bind(|| insta::assert_snapshot!(name, printed));
    }
}

#[test]
fn programs_give_their_rows() {
    cases("right", "run -F facts -D -", 0);
}

#[test]
fn mistakes_are_shown_in_place() {
    cases("wrong", "run -F facts -D -", 1);
}

#[test]
fn check_finds_every_mistake_and_warns() {
    cases("checked", "check", 1);
    cases("warned", "check", 0);
    assert_eq!(passlog(CASES, "check --deny-warnings warned/pass.dl").status.code(), Some(1));
}

#[test]
fn the_shipped_rules_are_clean() {
    let files =
        ["rules", "rules/lib", "rules/analyses", "examples"].into_iter().flat_map(programs_in);
    // This library leaves `.reads mir` to its users.
    let files = files.filter(|path| !path.ends_with("lib/leave-ssa.dl"));
    let output =
        passlog(".", &format!("check {}", files.map(|path| path.display().to_string()).join(" ")));
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// The `Result` column of a race.
fn verdicts(output: &Output) -> Vec<String> {
    let rows: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    rows.iter().map(|row| row["result"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_race_shows_who_agrees_and_who_is_missing() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    let program =
        ".decl e, r(a: symbol, b: number) .input e .output r .printsize e r(a, b + 1) :- e(a, b).";
    std::fs::write(path.join("p.dl"), program).unwrap();
    std::fs::write(path.join("e.facts"), "x\t1\ny\t2\n").unwrap();
    let race = |solvers: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_passlog"));
        command.args("bench p.dl --cache cache --format json --svg plot.svg --solver".split(' '));
        command.arg(solvers).current_dir(path).env("PATH", path).output().unwrap()
    };
    let missing = race("native,naive,crepe,souffle");
    let expected =
        ["reference", "equal", "missing: no `cargo` on PATH", "missing: no `souffle` on PATH"];
    assert_eq!(
        (verdicts(&missing), missing.status.code()),
        (expected.map(String::from).into(), Some(0))
    );
    assert!(std::fs::read_to_string(path.join("plot.svg")).unwrap().contains("naive"));

    // It is its own compiled program, and gives the rows in another order.
    for (rows, verdict, status) in
        [(r"y\t3\nx\t2", "equal where known", 0), (r"y\t2\nx\t3", "differs in r", 1)]
    {
        let mock = format!(
            "#!/bin/sh\n[ $2 = -o ] && exec /bin/cp \"$0\" \"$3\"\nprintf '{rows}\\n' > \"$5/r.csv\"\nprintf 'e\\t2\\n'\n"
        );
        std::fs::write(path.join("souffle"), mock).unwrap();
        std::fs::set_permissions(path.join("souffle"), PermissionsExt::from_mode(0o755)).unwrap();
        let output = race("native,souffle,souffle-interpreter");
        assert_eq!(verdicts(&output), ["reference", verdict, verdict]);
        assert_eq!(output.status.code(), Some(status));
    }
}

#[test]
#[ignore = "fetches crepe and ascent, and builds programs with them"]
fn crepe_and_ascent_agree_with_the_evaluator() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_passlog"));
    command.args("bench peers.dl -F facts --format json --solver native,crepe,ascent".split(' '));
    command.arg("--cache").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench"));
    // Only the rows matter here, and optimising takes minutes.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_LTO", "off");
    let output = command.current_dir(CASES).output().unwrap();
    assert_eq!(
        verdicts(&output),
        ["reference", "equal", "equal"],
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// The rows of `r`, which has these columns, from a file with these bytes.
fn loaded(columns: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<Value>>, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("r.facts"), bytes).unwrap();
    let text = format!(".type L = [h: float, t: L] .decl r({columns}) .input r .output r");
    let program = Program::from_text("r.dl", &text)?;
    let mut facts = program.facts();
    facts.load(folder.path())?;
    facts.solve(&Options::default())?.rows("r")
}

#[test]
fn files_are_read_as_the_standard_library_would() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rows = vec![(i32::MIN, "x".repeat(200_000), u32::MAX), (i32::MAX, String::new(), 0)];
    for _ in 0..20_000 {
        let symbol = (0..random.usize(..9))
            .map(|_| random.choice(['a', ' ', 'é', '7', '"']).unwrap())
            .collect();
        rows.push((random.i32(..) >> random.u32(..32), symbol, random.u32(..) >> random.u32(..32)));
    }
    let value = |(a, b, c): &(i32, String, u32)| {
        vec![Value::Number(*a), b.as_str().into(), Value::Unsigned(*c)]
    };
    let expected = rows.iter().sorted().dedup().map(value).collect_vec();
    for (start, between, end) in
        [("", "\n", "\n"), ("\u{feff}", "\r\n", ""), ("\n", "\n\r\n", "\n\n")]
    {
        let lines = rows.iter().map(|(a, b, c)| format!("{a}\t{b}\t{c}")).join(between);
        let found = loaded("a: number, b: symbol, c: unsigned", format!("{start}{lines}{end}"));
        assert!(found.unwrap() == expected, "{between:?}");
    }
}

#[test]
fn a_large_file_gives_the_same_rows_and_faults_on_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let text = ".decl r(a: symbol, b: number, c: symbol) .input r(headers = true)
        .decl s(a: symbol, b: number, c: symbol) .output s
        s(a, b, c) :- r(a, b, c).";
    let program = Program::from_text("s.dl", text).unwrap();
    let rows = |threads: usize| {
        let mut facts = program.facts().with_threads(threads.try_into().unwrap());
        facts.load(folder.path()).map_err(|error| error.to_string())?;
        Ok::<_, String>(facts.solve(&Options::default()).unwrap().rows("s").unwrap())
    };
    let (mut random, padding) = (fastrand::Rng::with_seed(3), "-".repeat(60));
    // A spare field takes a row off the quick path.
    let mut row = |number| {
        let end = random.choice(["\n", "\r\n", "\n\n", "\tspare\n"]).unwrap();
        format!("{padding}{}\t{number}\tc{}{end}", random.u16(..), random.u16(..))
    };
    let lines = format!("a\tb\tc\n{}", (0..50_000).map(&mut row).join(""));
    for end in ["", "a\tnot a number\tc\n"] {
        std::fs::write(folder.path().join("r.facts"), format!("{lines}{end}")).unwrap();
        let alone = rows(1);
        assert_eq!(alone.as_ref().map(Vec::len).ok(), end.is_empty().then_some(50_000));
        assert!(rows(2) == alone && rows(3) == alone);
    }
}

#[test]
fn a_bad_row_is_placed_however_far_in_it_is() {
    let rows: [&[u8]; 7] = [
        b"1\tx",
        b"1\t",
        b"1\t-",
        b"1\t2x",
        b"1\t99999999999999999999",
        b"1\t\xff",
        b"1\t-2147483649",
    ];
    for row in rows {
        let bytes = ["12\t34\n".repeat(30_000).as_bytes(), row, b"\n5\t6\n"].concat();
        let Err(Error::Facts(error)) = loaded("a: number, b: number", bytes) else {
            panic!("{row:?}")
        };
        let place = &error.diagnostics[0].places[0];
        assert_eq!((place.line, place.column), (30_001, 3), "{error}");
    }
    assert!(loaded("a: symbol", "one\rtwo\r").unwrap_err().to_string().contains("carriage return"));
}

#[test]
fn a_long_list_of_any_floats_is_read_back_as_it_is_written() {
    let mut random = fastrand::Rng::with_seed(2);
    let floats =
        std::iter::repeat_with(|| f32::from_bits(random.u32(..))).filter(|x| x.is_finite());
    let floats = floats.take(50_000).collect_vec();
    let list =
        format!("{}nil{}", floats.iter().map(|x| format!("[{x}, ")).join(""), "]".repeat(50_000));
    let Value::Record(written) = &loaded("l: L", list).unwrap()[0][0] else { panic!() };
    assert!(written.split(['[', ',']).filter_map(|x| x.parse::<f32>().ok()).eq(floats));
}

#[test]
fn results_go_to_their_files_only_if_all_went_well() {
    let folder = tempfile::tempdir().unwrap();
    let (path, read) = (folder.path(), |name| std::fs::read_to_string(folder.path().join(name)));
    let program = ".decl n, m(x: number, y: symbol) .input n m(x * 5, y) :- n(x, y).
        .output m .printsize n .output n(filename=\"n.txt\", delimiter=\"; \", headers=true)";
    std::fs::write(path.join("p.dl"), program).unwrap();
    std::fs::write(path.join("n.facts"), "2\ta\n-1\tb\n1\tc\n").unwrap();
    assert_eq!(passlog(path, "run p.dl -D out -j 2").stdout, b"n\t3\n");
    assert_eq!(read("out/n.txt").unwrap(), "x; y\n-1; b\n1; c\n2; a\n");
    std::fs::write(path.join("n.facts"), "3\ta\nbad").unwrap();
    assert_eq!(passlog(path, "run p.dl -D out").status.code(), Some(1));
    assert_eq!(read("out/m.csv").unwrap(), "-5\tb\n5\tc\n10\ta\n");
}

#[test]
fn the_library_says_what_does_not_fit() {
    let text = ".decl p, q(s: symbol) .input p .output q q(p) :- p(p), match(p, \"aa\").";
    let program = Program::from_text("p.dl", text).unwrap();
    let mut facts = program.facts();
    assert!(matches!(facts.insert("q", &["a".into()]), Err(Error::NoSuchInput(_))));
    assert!(matches!(facts.insert("p", &[1.into()]), Err(Error::Row { .. })));
    assert!(matches!(facts.insert("p", &[]), Err(Error::Row { .. })));
    facts.insert("p", &["a+".into()]).unwrap();
    let solution = facts.clone().solve(&Options::default()).unwrap();
    assert_eq!(solution.size("q").unwrap(), 1);
    assert!(matches!(solution.rows("p"), Err(Error::NoSuchOutput(_))));
    facts.insert("p", &["(a)\\1".into()]).unwrap();
    assert!(matches!(facts.solve(&Options::default()), Err(Error::Facts(_))));
}

#[test]
fn a_runaway_program_is_stopped_at_its_rule() {
    let folder = tempfile::tempdir().unwrap();
    let program = ".decl n(x: number, y: number) .output n\nn(0, 0).\nn(x + 1, y + x) :- n(x, y).";
    std::fs::write(folder.path().join("p.dl"), program).unwrap();
    for (option, limit) in [("--max-rows 5000", "5000 rows"), ("--timeout 0.05", "0.05 s")] {
        let output = passlog(&folder, &format!("run p.dl {option}"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(&format!("`n` was still running after {limit}")), "{message}");
        assert!(message.contains("p.dl:3:1") && output.status.code() == Some(1), "{message}");
        assert!(!folder.path().join("n.csv").exists());
    }
}

/// A formula over `x` and `y`, and whether it holds for each pair of them below 4.
fn formula(random: &mut fastrand::Rng, depth: u32, helpers: &mut Vec<String>) -> (String, u16) {
    let table = |holds: &dyn Fn(u16, u16) -> bool| {
        (0..16).map(|at| u16::from(holds(at / 4, at % 4)) << at).sum()
    };
    let (kind, k) = (random.u32(..if depth == 0 { 3 } else { 7 }), random.u16(..4));
    let mut part = || formula(random, depth - 1, helpers);
    match kind {
        0 => (format!("x + {k} < y * 2"), table(&|x, y| x + k < y * 2)),
        1 => (format!("[x, y] != [{k}, x]"), table(&|x, y| (x, y) != (k, x))),
        2 => (format!("n(x + y + {k})"), table(&|x, y| x + y + k < 4)),
        3 | 4 => match (part(), part()) {
            (a, b) if kind == 3 => (format!("({}, {})", a.0, b.0), a.1 & b.1),
            (a, b) => (format!("({}; {})", a.0, b.0), a.1 | b.1),
        },
        5 => Some(part()).map(|(text, holds)| (format!("!({text})"), !holds)).unwrap(),
        _ => {
            let ((text, holds), name) = (part(), format!("h{}", helpers.len()));
            let bound = if k < 2 { "n(x), n(y)," } else { "" };
            helpers.push(format!(
                ".decl {name}(x: number, y: number) inline {name}(y, x) :- {bound} {text}."
            ));
            (format!("{name}(y, x)"), holds)
        }
    }
}

#[test]
fn disjunctions_negations_and_inlining_agree_with_truth_tables() {
    for seed in 0..400 {
        let mut helpers = Vec::new();
        let (body, holds) = formula(&mut fastrand::Rng::with_seed(seed), 4, &mut helpers);
        let text = format!(
            ".decl n, r(x: number) .output r n(range(0, 4)). r(4 * x + y) :- n(x), n(y), {body}.\n{}",
            helpers.join("\n")
        );
        let program = Program::from_text("r.dl", &text).unwrap_or_else(|error| panic!("{error}"));
        let rows = program.facts().solve(&Options::default()).unwrap().rows("r").unwrap();
        let expected = (0..16).filter(|at| holds >> at & 1 == 1).map(|at| vec![Value::Number(at)]);
        assert_eq!(rows, expected.collect_vec(), "{text}");
    }
}

#[test]
fn a_macro_may_end_its_lines_in_any_way() {
    let text =
        "#define TWO \\\n 1 + 1 // a comment\n.decl r(x: number) .output r\nr(TWO).\n#undef TWO";
    for ending in ["\n", "\r\n", "\r"] {
        let program = Program::from_text("r.dl", &text.replace('\n', ending)).unwrap();
        let solution = program.facts().solve(&Options::default()).unwrap();
        assert_eq!(solution.rows("r").unwrap(), [[Value::Number(2)]]);
    }
}

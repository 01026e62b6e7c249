//! Whatever is done to a file, it gives a result or an error with a place. `PASSLOG_SEEDS` says how
//! many mutants to try, and `--nocapture` shows how many were accepted.

use std::cell::RefCell;
use std::fs;
use std::iter::repeat_with;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;
use passlog::solve::{self, Facts, Language, Options, Program};
use passlog::{Error, Pass, Question, Topic};

use crate::common::{ENGINE, apply, seeds, verify};
use crate::damage::damage;
use crate::{files, root};

fn texts(folders: &[&str], extension: &str) -> Vec<String> {
    let paths = folders.iter().flat_map(|folder| files(folder, extension));
    paths.map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// `accepts` is given the index of a sample, and a file with a mutant of it. The file stays after
/// a crash or a hang, and is copied after a panic.
fn fuzz(
    name: &str,
    count: u64,
    samples: &[String],
    accepts: impl Fn(usize, &Path, &mut Rng) -> bool,
) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants");
    fs::create_dir_all(&folder).unwrap();
    let (path, seeds) = (folder.join(name), seeds(count));
    let (mut accepted, mut failed) = (0, Vec::new());
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let [sample, other] = [(); 2].map(|()| random.usize(..samples.len()));
        let mut mutants = repeat_with(|| damage(&samples[sample], &samples[other], random));
        let mutant = mutants.find(|mutant| mutant != samples[sample].as_bytes()).unwrap();
        // Writing over a file would wait for the disk.
        let _ = fs::remove_file(&path);
        fs::write(&path, mutant).unwrap();
        match catch_unwind(AssertUnwindSafe(|| accepts(sample, &path, random))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => {
                fs::copy(&path, folder.join(format!("{seed}-{name}"))).unwrap();
                failed.push(seed);
            }
        }
    }
    let tried = seeds.end - seeds.start;
    println!("{name}: {accepted} of {tried} mutants were accepted");
    assert!(failed.is_empty(), "the seeds {failed:?} failed; see `{}`", folder.display());
    assert!(tried < count || (tried / 20..tried * 9 / 10).contains(&accepted), "{accepted}");
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into()
}

/// An error must print, and have a place unless it is about a whole file.
fn placed<T>(result: Result<T, Error>) -> Option<T> {
    let check = |error: &Error| {
        let message = error.to_string();
        let is_general = [
            "needs the MIR",
            "needs LLVM IR",
            "look-ahead",
            "cannot read",
            "`cat`",
            "no `.report`",
        ];
        assert!(
            message.contains("--> ") || is_general.iter().any(|it| message.contains(it)),
            "{error}"
        );
    };
    result.inspect_err(check).ok()
}

fn optimise(pass: &Pass, module: &str, random: &mut Rng) {
    if let Some(outcome) = placed(ENGINE.run(std::slice::from_ref(pass), "module", module)) {
        ENGINE.run(&[], "output", &outcome.text).unwrap_or_else(|error| panic!("{error}"));
    }
    if random.u8(..8) == 0 {
        let question = Question { topic: Topic::Changes, at: None, stage: None, depth: Some(2) };
        let _ = ENGINE.explain(pass, "module", module, &question).map_err(|it| it.to_string());
    }
}

fn analyse(analysis: &Pass, module: &str) {
    if let Some(findings) = placed(ENGINE.analyze(analysis, "module", module)) {
        drop((findings.json(), findings.beside(module)));
    }
}

fn modules(extension: &str) -> Vec<String> {
    let folders =
        ["rules/tests", "examples", "papers/faults", "tests/data", "tests/lanes/sample.ll"];
    texts(&folders, extension)
}

/// The shipped passes and the examples that take this format, and one that changes everything.
fn passes(extension: &str, churn: &str) -> Vec<Pass> {
    let empty = if extension == "mir" { "---\n" } else { "" };
    let shipped = Pass::shipped_names().into_iter().map(|name| Pass::shipped(name).unwrap());
    let examples = files("examples", "dl").into_iter().chain([root().join(churn)]);
    let passes = shipped.chain(examples.map(|path| Pass::from_file(path).unwrap()));
    let passes = passes
        .filter(|pass| ENGINE.run(std::slice::from_ref(pass), "", empty).is_ok())
        .collect_vec();
    assert!(passes.len() >= 5);
    passes
}

fn fuzz_modules(extension: &str, churn: &str, analyses: &[Pass]) {
    let passes = passes(extension, churn);
    fuzz(&format!("module.{extension}"), 2000, &modules(extension), |_, path, random| {
        let module = &text(path);
        let Some(copy) = placed(ENGINE.run(&[], "module", module)) else { return false };
        assert!(copy.text == *module);
        passes.iter().for_each(|pass| optimise(pass, module, random));
        analyses.iter().for_each(|analysis| analyse(analysis, module));
        if random.u8(..4) == 0 {
            ENGINE.facts("module", module).unwrap();
        }
        true
    });
}

#[test]
fn llvm_ir() {
    let analyses = Pass::shipped_analysis_names().into_iter().map(Pass::shipped_analysis);
    fuzz_modules("ll", "tests/data/churn.dl", &analyses.map(Result::unwrap).collect_vec());
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_llvm_accepts_is_read_and_stays_valid() {
    let (passes, refusals) = (passes("ll", "tests/data/churn.dl"), RefCell::new(Vec::new()));
    fuzz("judged.ll", 300, &modules("ll"), |_, path, _| {
        // LLVM spells out a splat of any length.
        let judge = "ulimit -v 2097152; exec llvm-as-22 --disable-output judged.ll";
        let is_valid = crate::run(path.parent().unwrap(), judge).succeeded();
        let Some(module) = fs::read_to_string(path).ok().filter(|_| is_valid) else { return false };
        if let Err(error) = ENGINE.run(&[], "module", &module) {
            refusals.borrow_mut().push(error.to_string());
            return false;
        }
        let changed = passes.iter().map(|pass| apply(pass, &module)).filter(|new| *new != module);
        changed.for_each(|changed| verify(22, &changed));
        true
    });
    // It may take a rare form that nothing writes.
    let refusals = refusals.into_inner();
    assert!(refusals.len() <= seeds(300).count() / 500, "{}", refusals.join("\n"));
}

#[test]
fn mir() {
    fuzz_modules("mir", "tests/data/churn-mir.dl", &[]);
}

/// A rule file without comments, and with its includes in place so that they are damaged too.
fn flattened(path: &Path, seen: &mut Vec<PathBuf>) -> String {
    let path = path.canonicalize().unwrap();
    if seen.contains(&path) {
        return String::new();
    }
    seen.push(path.clone());
    let line = |line: &str| match line.strip_prefix(".include \"") {
        None => format!("{line}\n"),
        Some(rest) => {
            let name = rest.split('"').next().unwrap();
            let places = [path.with_file_name(name), root().join("rules").join(name)];
            flattened(places.iter().find(|place| place.exists()).unwrap(), seen)
        }
    };
    text(&path).lines().filter(|line| !line.starts_with("//")).map(line).collect()
}

#[test]
fn rule_files() {
    let mut cases = vec![
        (root().join("tests/data/churn.dl"), text(&root().join("tests/data/syntax.ll"))),
        (root().join("tests/data/churn-mir.dl"), text(&root().join("tests/data/syntax.mir"))),
    ];
    for (folder, extension) in
        ["rules/tests", "examples/tests"].iter().cartesian_product(["ll", "mir"])
    {
        for path in files(folder, extension) {
            let module = text(&path);
            let rules = module.split_once("RULES: ").unwrap().1.split_whitespace().next().unwrap();
            cases.push((path.with_file_name(rules).canonicalize().unwrap(), module));
        }
    }
    let (rules, modules): (Vec<_>, Vec<_>) =
        cases.into_iter().into_group_map().into_iter().sorted().unzip();
    let rules = rules.iter().map(|path| flattened(path, &mut Vec::new())).collect_vec();
    fuzz("rules.dl", 600, &rules, |sample, path, random| {
        let Some(pass) = placed(Pass::from_text("rules.dl", &text(path))) else { return false };
        for module in random.choose_multiple(&modules[sample], 2) {
            optimise(&pass, module, random);
            if rules[sample].contains(".report") {
                analyse(&pass, module);
            }
        }
        if random.u8(..4) == 0 {
            lint(path, Language::Rules);
        }
        true
    });
}

fn lint(path: &Path, language: Language) {
    let found = solve::check(path, Some(language));
    assert!(found.errors.iter().chain(&found.warnings).all(|it| it.as_warning().contains("--> ")));
}

fn solved<T>(result: Result<T, solve::Error>) -> Option<T> {
    use solve::Error::{Facts, Program, Timeout, TooManyRows};
    placed(result.map_err(|error| match error {
        Program(error) | Facts(error) | Timeout(error) | TooManyRows(error) => error,
        other => panic!("{other}"),
    }))
}

fn solve_and_print(facts: Facts) {
    let timeout = Some(Duration::from_secs(1));
    let options = Options { max_rows: Some(10_000), timeout, ..Options::default() };
    if let Some(solution) = solved(facts.solve(&options)) {
        solution.outputs().for_each(|output| output.show(&mut std::io::sink()).unwrap());
    }
}

#[test]
fn programs() {
    let samples = texts(&["tests/programs", "benches/solvers"], "dl");
    let plain = |text: &String| text.replace("#include", "//").replace("100000", "9");
    fuzz("program.dl", 5000, &samples.iter().map(plain).collect_vec(), |_, path, _| {
        let Some(program) = solved(Program::from_file(path)) else { return false };
        let mut facts = program.facts();
        if !text(path).contains("stdin") {
            solved(facts.load(root().join("tests/programs/facts")));
        }
        solve_and_print(facts);
        lint(path, Language::Program);
        true
    });
}

#[test]
fn files_of_facts() {
    let formats = [
        ("a: number, b: unsigned", "", "12\t345\n-6\t0xff\n".to_owned() + &"7\t89012\n".repeat(40)),
        ("a: symbol, b: number, c: float", "", "é x\t1\t0.5\r\n\t-2\t1e9\textra\r\n".repeat(3)),
        ("a: symbol", "", "one\n\ntwo words\nthree".into()),
        ("", "", "()\n".into()),
        ("l: L, t: T", "", "[1, [2, nil]]\t$B($A, \"x, \\\"y\", 3)\nnil\t$A\n".repeat(2)),
        ("l: L, a: symbol", "delimiter=\",\"", "[1, [2, nil]],x\nnil,y\n".into()),
        ("a: number, b: symbol", "delimiter=\"→ \"", "1→ é\n2→ y\n".into()),
        (
            "a: number, b: symbol",
            "rfc4180=true, headers=true, columns=\"2:0\"",
            "b,x,a\n\"p, \"\"q\"\"\n r\",\"\",1\né,,\"2\"\n".into(),
        ),
    ];
    let program = |(columns, options, _): &(&str, &str, String)| {
        let types = ".type L = [h: number, t: L] .type T = A {} | B {t: T, s: symbol, u: unsigned}";
        let text = format!("{types} .decl r({columns}) .input r({options}) .output r");
        Program::from_text("r.dl", &text).unwrap()
    };
    let programs = formats.iter().map(program).collect_vec();
    fuzz("r.facts", 5000, &formats.map(|format| format.2), |sample, path, _| {
        let mut facts = programs[sample].facts();
        solved(facts.load(path.parent().unwrap())).map(|()| solve_and_print(facts)).is_some()
    });
}

#[test]
fn a_mistake_has_one_place_however_lines_end() {
    for ending in ["\n", "\r\n", "\r"] {
        let error =
            ENGINE.run(&[], "module", &"; one\n\n  three".replace('\n', ending)).unwrap_err();
        assert!(error.to_string().contains("--> module:3:3"), "{error}");
    }
}

#[test]
fn a_module_or_a_rule_file_can_be_cut_anywhere() {
    let cuts = |path: &str| {
        let whole = text(&root().join(path));
        (0..whole.len()).filter_map(|end| whole.get(..end).map(str::to_owned)).collect_vec()
    };
    for module in cuts("tests/data/syntax.ll").iter().chain(&cuts("tests/data/syntax.mir")) {
        placed(ENGINE.run(&[], "module", module));
    }
    for rules in cuts("tests/data/churn.dl") {
        placed(Pass::from_text("rules.dl", &rules));
    }
    for program in cuts("tests/programs/right/preprocessor.dl") {
        solved(Program::from_text("program.dl", &program));
    }
}

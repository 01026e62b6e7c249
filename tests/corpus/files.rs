//! Each pass and analysis on each file.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::slice;
use std::sync::LazyLock;

use passlog::{Engine, Error, Pass};

use crate::common::{ENGINE, mir_verifies, verify};
use crate::corpus::{Level, Module, Stage, Target};
use crate::{FOR_IR, check_each, compile, load};

static ENGINES: LazyLock<[Engine; 3]> =
    LazyLock::new(|| [1, 2, 8].map(|threads| Engine::new(NonZeroUsize::new(threads)).unwrap()));

#[test]
#[ignore = "needs clang and LLVM 15, 19 and 22, and downloads sources"]
fn llvm_accepts_what_each_pass_makes_of_ir() {
    check_each(
        |_| true,
        |module| {
            let file = File::read(&module.ir());
            for pass in FOR_IR.into_iter().chain(["tests/data/churn.dl"]) {
                if let Some(output) = file.changed_by(pass) {
                    verify(module.release, &output);
                }
            }
        },
    );
}

#[test]
#[ignore = "needs clang and LLVM 15, 19 and 22, and downloads sources"]
fn each_analysis_reports_on_ir() {
    check_each(
        |_| true,
        |module| {
            let File { name, text } = File::read(&module.ir());
            for analysis in Pass::shipped_analysis_names() {
                println!("{name}: {analysis}");
                let rules = Pass::shipped_analysis(analysis).unwrap();
                on_any_threads(|engine| Ok(engine.analyze(&rules, &name, &text)?.beside(&text)));
            }
        },
    );
}

#[test]
#[ignore = "needs clang and LLVM 19 and 22, and downloads sources"]
fn llvm_accepts_what_each_pass_makes_of_mir() {
    check_each(
        |module| module.has_mir,
        |module| {
            let mut file = File::read(&module.mir(Stage::Selected));
            if module.target == Target::Arm {
                // `llc` cannot read this until `compile` has mended it.
                file.text = String::from_utf8(compile(module, "reg-sequence", "before")).unwrap();
            }
            for pass in for_mir(module) {
                // With debug information, `llc` takes many minutes to read a file of this size.
                if let Some(output) = file.changed_by(pass).filter(|_| module.level != Level::O3g) {
                    assert!(mir_verifies(module.release, &output), "{}: {pass}", file.name);
                }
            }
        },
    );
}

#[test]
#[ignore = "needs clang and LLVM 19 and 22, and downloads sources"]
fn allocated_mir_is_read_but_no_pass_takes_it() {
    check_each(
        |module| module.has_mir,
        |module| {
            let File { name, text } = File::read(&module.mir(Stage::Allocated));
            for pass in for_mir(module) {
                let error = ENGINE.run(&[load(pass)], &name, &text).map(drop).unwrap_err();
                assert!(error.to_string().contains("needs the MIR of"), "{error}");
            }
        },
    );
}

fn for_mir(module: Module) -> Vec<&'static str> {
    let own: &[_] = match module.target {
        Target::X86 if module.level == Level::O0 => &["amx-tile-config"],
        Target::Arm => &["reg-sequence", "reg-pinning"],
        Target::AArch64 => &["reg-sequence", "examples/multiply-add.dl"],
        Target::X86 | Target::Hexagon => &[],
    };
    [own, &["tests/data/churn-mir.dl"]].concat()
}

struct File {
    name: String,
    text: String,
}

impl File {
    /// Checks that it comes back as it is when there is no pass.
    fn read(path: &Path) -> Self {
        let (name, text) = (path.display().to_string(), fs::read_to_string(path).unwrap());
        assert!(on_any_threads(|engine| Ok(engine.run(&[], &name, &text)?.text)) == text, "{name}");
        Self { name, text }
    }

    fn changed_by(&self, pass: &str) -> Option<String> {
        let Self { name, text } = self;
        println!("{name}: {pass}");
        let pass = load(pass);
        let output = on_any_threads(|it| Ok(it.run(slice::from_ref(&pass), name, text)?.text));
        (output != *text).then_some(output)
    }
}

/// Checks that the work succeeds, with the same text on 1, 2 and 8 threads.
fn on_any_threads(work: impl Fn(&Engine) -> Result<String, Error>) -> String {
    let [one, two, eight] =
        ENGINES.each_ref().map(|engine| work(engine).unwrap_or_else(|error| panic!("{error}")));
    assert!(one == two && one == eight, "the output depends on the number of threads");
    one
}

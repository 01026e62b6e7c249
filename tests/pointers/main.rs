//! `pointer-class`, `store-reach` and `cacheable-loads`.

mod classes;
#[path = "../common/mod.rs"]
mod common;
mod marks;
mod oracle;
#[path = "../../benches/worklists/pointers.rs"]
mod worklists;

use std::sync::LazyLock;

use common::ENGINE;
use itertools::Itertools;
use passlog::{Findings, Pass};

static CLASSES: LazyLock<Pass> = LazyLock::new(|| Pass::shipped_analysis("pointer-class").unwrap());
static REACH: LazyLock<Pass> = LazyLock::new(|| Pass::shipped_analysis("store-reach").unwrap());
static MARKS: LazyLock<Pass> = LazyLock::new(|| Pass::shipped("cacheable-loads").unwrap());

const MARK: &str = ", !amdgpu.noclobber !{}";
const EXAMPLE: &str = include_str!("../../examples/kernel.ll");

fn analyze(rules: &Pass, module: &str) -> Findings {
    ENGINE.analyze(rules, "test.ll", module).unwrap_or_else(|error| panic!("{error}\n{module}"))
}

/// Spells out `G`, `L`, `C` and `P`: pointers to global, local, constant and private memory.
fn spelled(text: &str) -> String {
    let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric());
    let spell = |piece: &str| match piece.trim_end_matches(|c: char| !c.is_alphanumeric()) {
        word @ ("G" | "L" | "C" | "P") => {
            format!("ptr addrspace({}){}", " G LCP".find(word).unwrap(), &piece[1..])
        }
        _ => piece.to_owned(),
    };
    pieces.map(spell).collect()
}

/// The names of the loads that the pass marks. Besides, it may only declare intrinsics.
fn marked(module: &str) -> Vec<String> {
    marks_in(&common::apply(&MARKS, module), module)
}

fn marks_in(output: &str, module: &str) -> Vec<String> {
    assert!(output.replace(MARK, "").starts_with(module), "{output}");
    let lines = output.lines().filter(|line| line.contains(MARK));
    lines.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect()
}

#[test]
fn both_formats_of_both_reports() {
    for (name, rules) in [("pointer_class", &CLASSES), ("store_reach", &REACH)] {
        let findings = analyze(rules, EXAMPLE);
        insta::assert_snapshot!(format!("{name}_text"), findings.beside(EXAMPLE));
        insta::assert_snapshot!(format!("{name}_json"), format!("{:#}", findings.json()));
    }
}

#[test]
fn a_module_without_kernels_has_an_empty_report() {
    let module = spelled("define i32 @f(G %p) {\n%v = load i32, G %p\nret i32 %v\n}\n");
    for rules in [&CLASSES, &REACH] {
        assert_eq!(analyze(rules, &module).json().to_string(), r#"{"kernels":[]}"#);
    }
    assert!(marked(&module).is_empty());
}

#[test]
fn marking_twice_changes_nothing() {
    let once = common::apply(&MARKS, EXAMPLE);
    assert_ne!(once, EXAMPLE);
    assert_eq!(common::apply(&MARKS, &once), once);
}

#[test]
fn a_users_rules_can_include_the_libraries_together() {
    let rules = r#"
        .include "lib/aliasing.dl"
        .include "lib/kernels/clobbers.dl"
        .include "lib/kernels/reach.dl"
        .include "lib/kernels/resources.dl"
        .report loads[i] = i :- clean(i), !cacheable_load(i, _).
    "#;
    let rules = Pass::from_text("mine.dl", rules).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(analyze(&rules, EXAMPLE).json().to_string(), r#"{"loads":["%bias"]}"#);
}

#[test]
fn a_report_loses_no_member_to_another_of_its_name() {
    let module =
        ["f", "g"].map(|f| format!("define void @{f}(i8 %x) {{\n  ret void\n}}\n")).concat();
    let report = |rules: &str| {
        let rules = Pass::from_text("names.dl", rules).unwrap();
        ENGINE.analyze(&rules, "test.ll", &module).map(|found| found.json_text())
    };
    for rules in [
        ".report all{v} = f :- argument(v, f, _).",
        ".report all.f = 1 :- function(_, _). .report all{name} = 2 :- function(_, name).",
    ] {
        assert!(report(rules).unwrap_err().to_string().contains("are named"), "{rules}");
    }
    let apart = report(".report all{f}{v} = k :- argument(v, f, k).").unwrap();
    assert_eq!(apart.replace([' ', '\n'], ""), r#"{"all":{"f":{"%x":0},"g":{"%x":0}}}"#);
}

#[test]
fn the_benchmarks_worklists_agree() {
    for size in [0, 1, 9, 300] {
        let module = worklists::module(size);
        let twins = [
            (&CLASSES, worklists::pointer_class(&module)),
            (&REACH, worklists::store_reach(&module)),
        ];
        for (rules, twin) in twins {
            let report = analyze(rules, &module).json();
            let [ours, theirs] = [&report, &twin].map(|json| json["kernels"].as_array().unwrap());
            ours.iter().zip_eq(theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        }
    }
}

/// In `kernels.cl`, the line above each kernel gives its summary.
#[test]
#[ignore = "needs clang-22"]
fn clang_output_has_the_classes_that_its_source_states() {
    let (source, folder) = (include_str!("kernels.cl"), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("kernels.cl"), source).unwrap();
    let stated = source.lines().filter_map(|line| line.strip_prefix("// => ")).collect_vec();
    for level in ["-O0", "-O2"] {
        let command = format!(
            "clang-22 -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib \
             -fno-discard-value-names -S -emit-llvm {level} kernels.cl -o -"
        );
        let module = common::tool(folder.path(), &command);
        let report = analyze(&CLASSES, &module).json();
        let found = report["kernels"].as_array().unwrap().iter().map(classes::summary);
        assert_eq!(found.collect_vec(), stated, "{level}");
        common::verify(22, &common::apply(&MARKS, &module));
    }
}

#[test]
#[ignore = "needs llvm-as-22"]
fn llvm_accepts_the_generated_modules() {
    let modules = [EXAMPLE.into(), worklists::module(100)];
    for module in modules.into_iter().chain(common::seeds(20).map(oracle::module)) {
        common::verify(22, &common::apply(&MARKS, &module));
    }
}

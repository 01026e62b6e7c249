//! Reading and writing LLVM IR.

mod common;

use std::fs;
use std::path::Path;

use common::{ENGINE, apply, tool, verify};
use itertools::Itertools;
use passlog::{Error, Pass};

const SYNTAX: &str = include_str!("data/syntax.ll");

fn read(module: &str) -> Result<String, Error> {
    ENGINE.run(&[], "test.ll", module).map(|outcome| outcome.text)
}

fn churn() -> Pass {
    Pass::from_text("churn.dl", include_str!("data/churn.dl")).unwrap()
}

#[test]
fn every_construct_comes_back_byte_for_byte() {
    let typed_pointers = "define i8* @f([2 x i8]* %p, void (i8*)** %g) {\n  %q = getelementptr [2 x i8], [2 x i8]* %p, i32 0, i32 1\n  ret i8* %q\n}";
    for module in [SYNTAX, &SYNTAX.replace('\n', "\r\n"), SYNTAX.trim_end(), typed_pointers, ""] {
        assert_eq!(read(module).unwrap(), module);
    }
}

#[test]
fn only_what_changed_differs() {
    let changed = apply(&churn(), SYNTAX);
    let added = changed.lines().filter(|line| !SYNTAX.lines().contains(line)).join("\n");
    let removed = SYNTAX.lines().filter(|line| !changed.lines().contains(line)).join("\n");
    insta::assert_snapshot!(format!("added:\n{added}\n\nremoved:\n{removed}"));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing_else() {
    let (pass, expected) = (churn(), apply(&churn(), SYNTAX));
    for ending in ["\r\n", "\r"] {
        assert_eq!(apply(&pass, &SYNTAX.replace('\n', ending)), expected.replace('\n', ending));
    }
    assert_eq!(apply(&pass, SYNTAX.trim_end()), expected);
    let words = |text: &str| text.split_whitespace().join(" ");
    assert_eq!(words(&apply(&pass, &SYNTAX.replace('\n', " \t\n\n"))), words(&expected));
}

#[test]
fn mistakes_are_shown_in_place() {
    let body = |lines: &str| format!("define i32 @f(i32 %x, i1 %c) {{\n{lines}\n}}\n");
    let modules = [
        body("  %y = frobnicate i32 %x\n  ret i32 %y"),
        body("  %y = add i32 %x 1\n  ret i32 %y"),
        body("  ret i32 %y"),
        body("  %y = add i64 %x, 1\n  ret i32 %x"),
        body("  %x = add i32 1, 1\n  ret i32 %x"),
        body("  %y = add i32 %x, 1"),
        body("  %5 = add i32 %x, 1\n  %2 = add i32 %x, 2\n  ret i32 %2"),
        body("  br label %nowhere"),
        body(
            "  br i1 %c, label %a, label %b\na:\n  %y = add i32 %x, 1\n  br label %b\nb:\n  ret i32 %y",
        ),
        body(
            "  br i1 %c, label %a, label %b\na:\n  br label %b\nb:\n  %y = phi i32 [ 1, %a ]\n  ret i32 %y",
        ),
        body("  %y = call i32 @missing()\n  ret i32 %y"),
        body("  %y = load i32, ptr null, align 3\n  ret i32 %y"),
        body("  %y = alloca %unknown\n  ret i32 %x"),
        body("  ret i32 %x, !tbaa !7"),
        body("  call void asm \"never closed, \"\"()\n  ret i32 %x"),
        body(
            "  br i1 %c, label %a, label %b\na:\n  br label %b\nb:\n  %y = phi i32 [ 1, %a ], [ 1, %a ]\n  ret i32 %y",
        ),
        body("  %y = zext i32 %x to i32\n  ret i32 %y"),
        body("  %p = alloca i8\n  %y = load i32, ptr addrspace(1) %p\n  ret i32 %y"),
        body("  %y = musttail call i32 @f(i32 %x, i1 %c)\n  fence release\n  ret i32 %y"),
        body("  ret void"),
        body("  %y = load i32, i32 %x\n  ret i32 %y"),
        body("  %y = add i32 %x, null\n  ret i32 %y"),
        "define void @f() {\n  ret void\n\ndefine void @g() {\n  ret void\n}\n".into(),
        "target datalayout = \"e-p:wide\"\n".into(),
        "declare void @f()\ndeclare void @f()\n".into(),
        "int main() { return 0; }\n".into(),
    ];
    insta::assert_snapshot!(modules.iter().map(|module| read(module).unwrap_err()).join("\n\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_the_sample_and_its_change() {
    verify(22, SYNTAX);
    verify(22, &apply(&churn(), SYNTAX));
}

#[test]
#[ignore = "needs clang and LLVM 15, 19 and 22"]
fn a_real_program_survives_in_every_release() {
    let (folder, pass) = (tempfile::tempdir().unwrap(), churn());
    let folder = folder.path();
    fs::write(folder.join("program.cpp"), include_str!("data/program.cpp")).unwrap();
    tool(folder, "clang++-22 program.cpp -o expected");
    let expected = tool(folder, &folder.join("expected").display().to_string());
    for (release, level) in [15, 19, 22].into_iter().cartesian_product(["-O0", "-O2"]) {
        let module =
            tool(folder, &format!("clang++-{release} {level} -g -S -emit-llvm program.cpp -o -"));
        assert!(read(&module).unwrap() == module);
        let changed = apply(&pass, &module);
        assert!(changed.len() > module.len());
        verify(release, &changed);
        fs::write(folder.join("changed.ll"), changed).unwrap();
        tool(folder, &format!("clang++-{release} changed.ll -o changed"));
        assert_eq!(
            tool(folder, &folder.join("changed").display().to_string()),
            expected,
            "LLVM {release} {level}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn rustc_and_llvm_stress_output_survives() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let rust =
        "rustc --edition 2024 -O -g --crate-type lib --emit llvm-ir -o - tests/hvx/interpreter.rs"
            .to_owned();
    for command in
        (0..5).map(|seed| format!("llvm-stress-22 -size 1000 -seed {seed}")).chain([rust])
    {
        let module = tool(root, &command);
        assert!(module.len() > 10_000 && read(&module).unwrap() == module);
        verify(22, &apply(&churn(), &module));
    }
}

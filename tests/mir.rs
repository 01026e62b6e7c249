//! Reading MIR, and keeping it true when rules change it.

mod common;

use std::fs;

use common::{ENGINE, apply, mir_verifies, tool};
use itertools::{Itertools, iproduct};
use passlog::{Error, Pass};

const SYNTAX: &str = include_str!("data/syntax.mir");
const PRELUDE: &str = r#"
    .reads mir "llc -stop-after=finalize-isel"
    .include "lib/mir.dl"
    .include "lib/x86.dl"
    .op shift(v, k: number): "gr32" cost 0 = "SHL32ri {v}, {k}, implicit-def dead $eflags".
"#;

fn read(text: &str) -> Result<String, Error> {
    Ok(ENGINE.run(&[], "test.mir", text)?.text)
}

fn churn() -> Pass {
    Pass::from_text("churn.dl", include_str!("data/churn-mir.dl")).unwrap()
}

fn run(rules: &str, text: &str) -> Result<String, Error> {
    let pass = Pass::from_text("test.dl", &format!("{PRELUDE}{rules}"))?;
    Ok(ENGINE.run(&[pass], "test.mir", text)?.text)
}

/// The lines that the rules add to the sample, each after the one before it; then those they drop.
fn changes(rules: &str) -> String {
    let text = run(rules, SYNTAX).unwrap_or_else(|error| panic!("{error}"));
    let is_new = |line: &str| !SYNTAX.lines().contains(line);
    let added =
        text.lines().tuple_windows().filter(|(_, line)| is_new(line)).flat_map(|(before, line)| {
            let context = (!is_new(before)).then(|| format!(" {before}"));
            context.into_iter().chain([format!("+{line}")])
        });
    let dropped = SYNTAX.lines().filter(|line| !text.lines().contains(line));
    added.chain(dropped.map(|line| format!("-{line}"))).join("\n")
}

fn function(body: &str) -> String {
    format!("---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{body}\n...\n")
}

#[test]
fn only_what_changed_differs() {
    assert_eq!(read(SYNTAX).unwrap(), SYNTAX);
    insta::assert_snapshot!(changes(include_str!("data/churn-mir.dl")));
}

#[test]
fn any_way_of_saving_gives_the_same_result() {
    let (pass, lone) =
        (churn(), &SYNTAX[..SYNTAX.find("\n...\n---\nname:            bundled").unwrap()]);
    let clean = apply(&pass, SYNTAX);
    for ending in ["\r\n", "\r"] {
        assert_eq!(apply(&pass, &SYNTAX.replace('\n', ending)), clean.replace('\n', ending));
    }
    assert_eq!(apply(&pass, &format!("\u{feff}{SYNTAX}\n\n")), format!("\u{feff}{clean}\n\n"));
    assert!(clean.starts_with(&apply(&pass, lone)));

    let open_ended = "name: f\nbody: |\n  bb.0:\n    %0:gr32 = MOV32ri 1";
    let rules = ".edit e: insert(at, shift(i, 1)) :- after(i, at).";
    assert!(run(rules, open_ended).unwrap().contains("MOV32ri 1\n    %1:gr32 = SHL32ri %0, 1"));
}

#[test]
fn a_floating_term_stays_clear_of_live_flags() {
    let text = changes(
        r#".rewrite r: i => shift(x, 1) :- opcode(i, "LEA64_32r"), opcode(x, "PHI").
           pure(i) :- opcode(i, "LEA64_32r")."#,
    );
    assert!(text.contains("debug-location !7\n+    %10:gr32 = SHL32ri %2, 1"), "{text}");

    // Here the operand only comes to exist while the flags are live.
    let body = "    CMP32ri $edi, 0, implicit-def $eflags\n    %0:gr32 = MOV32ri 1\n    \
                %1:gr32 = SLOW %0\n    %2:gr32 = CMOV32rr %0, %1, 4, implicit $eflags\n    RET 0";
    let rules = r#".rewrite r: i => shift(x, 1) :- opcode(i, "SLOW"), operand(i, 0, x).
                   pure(i) :- opcode(i, "SLOW")."#;
    assert_eq!(run(rules, &function(body)).unwrap(), function(body));
    assert!(
        run(rules, &function(&body.replace(", implicit $eflags", ""))).unwrap().contains("SHL")
    );
}

#[test]
fn an_instruction_whose_flags_are_read_stays() {
    let body = "    %0:gr32 = COPY $edi\n    %1:gr32 = ADD32ri %0, 0, implicit-def $eflags\n    \
                %2:gr8 = SETCCr 4, implicit $eflags\n    RET 0, implicit %1";
    let rules = r#".rewrite r: i => x :- opcode(i, "ADD32ri"), operand(i, 0, x).
                   pure(i) :- opcode(i, "ADD32ri")."#;
    assert_eq!(run(rules, &function(body)).unwrap(), function(body));
    assert!(
        !run(rules, &function(&body.replace(", implicit $eflags", ""))).unwrap().contains("ADD")
    );
}

#[test]
fn an_edit_that_would_lose_a_physical_register_is_an_error() {
    let edits = [
        r#"insert(i, shift(x, 1)) :- opcode(i, "MOV8mr"), opcode(x, "PHI")"#,
        r#"insert(i, set("$rax")) :- opcode(i, "ADJCALLSTACKUP64")"#,
        r#"delete(i) :- opcode(i, "CMP32ri")"#,
    ];
    let set = r#".op set(register: symbol): "void" cost 0 = "{register} = MOV64ri 0"."#;
    let errors = edits.map(|edit| run(&format!("{set}\n.edit e: {edit}."), SYNTAX).unwrap_err());
    insta::assert_snapshot!(errors.iter().map(|error| &error.diagnostics[0].message).join("\n"));

    let replace = r#".op test(v): "void" cost 0 = "TEST32rr {v}, {v}, implicit-def $eflags".
        .edit e: insert(i, test(x)), delete(i) :- opcode(i, "CMP32ri"), operand(i, 0, x)."#;
    assert!(changes(replace).contains("+    TEST32rr %2, %2"));
}

#[test]
fn fields_and_flags_stay_true() {
    insta::assert_snapshot!(changes(
        r#".include "lib/leave-ssa.dl"
        want_copies(phi, f) :- opcode(phi, "PHI"), function(f, "sample").
        illegal(phi, "") :- opcode(phi, "PHI").

        .op slot(): "slot" = stack "size: 8".
        .op both(v): "gr64, gr64" cost 0 = "XCHG64rr {v}, {v}".
        .op second(pair): "gr64" = result 1.
        .op keep(slot, v): "void" cost 0 = "MOV64mr {slot}, 1, $noreg, 0, $noreg, {v}".
        .edit use_dead_result:
            insert(end, keep(slot(), second(both(v)))) :- result(_, 1, v), opcode(end, "RET"),
            instruction(v, b), terminator(b, end).

        .op bare(text: symbol): "void" cost 0 = "{text}".
        .edit write_early: insert(i, bare("$tmm1 = TILEZERO")) :- opcode(i, "MOV32mr").
        .edit read_late: insert(i, bare("NOOP implicit $tmm1")) :- opcode(i, "XCHG64rr")."#
    ));
}

#[test]
fn a_list_grows_in_whatever_style_it_has() {
    let rules = r#".op slot(): "slot" = stack "size: 8".
        .op touch(slot): "void" cost 0 = "NOOP {slot}".
        .edit e: insert(i, touch(slot())) :- terminator(_, i)."#;
    for (old, new) in [
        ("", "stack:\n  - { id: 0, size: 8 }\n"),
        ("stack: []\n", "stack:\n  - { id: 0, size: 8 }\n"),
        ("stack: [ { id: 4, size: 1 } ]\n", "stack: [ { id: 4, size: 1 }, { id: 5, size: 8 } ]\n"),
        ("stack:\n- id: 1\n  size: 1\n", "stack:\n- id: 1\n  size: 1\n- { id: 2, size: 8 }\n"),
    ] {
        let text = run(rules, &format!("name: f\n{old}body: |\n  bb.0:\n    RET 0\n")).unwrap();
        assert!(text.starts_with(&format!("name: f\n{new}body:")), "{text}");
    }
}

#[test]
fn nothing_for_a_handler_comes_after_the_call_that_throws() {
    let body = "    successors: %bb.1, %bb.2\n    %0:gr32 = COPY $edi\n    CALL @g, csr_64\n    \
                EH_LABEL <mcsymbol >\n  bb.1:\n    successors:\n    USE %0\n  bb.2 (landing-pad):\n    \
                EH_LABEL <mcsymbol >\n    USE %0";
    let rules = r#".edit e: rewire(i, 0, shift(v, 1)) :- opcode(i, "USE"), operand(i, 0, v)."#;
    assert!(run(rules, &function(body)).unwrap().contains("dead $eflags\n    CALL"));
}

#[test]
fn the_wrong_kind_of_input_names_the_right_one() {
    let [hvx, amx] = ["hvx-align", "amx-tile-config"].map(|name| Pass::shipped(name).unwrap());
    let cases = [
        (&hvx, SYNTAX.to_owned()),
        (&amx, include_str!("../examples/blur.ll").to_owned()),
        (&amx, SYNTAX.replace("isSSA:           true", "isSSA:           false")),
        (&amx, function("    %0:gr32 = MOV32ri 1\n    %0:gr32 = MOV32ri 2")),
        (&amx, function("    renamable $eax = MOV32ri 1")),
        (&amx, function("    %0:_(s32) = G_CONSTANT i32 1")),
        (&amx, function("    PLDTILECFGV %stack.0, 1, $noreg, 0, $noreg")),
    ];
    let errors = cases.iter().map(|(pass, text)| {
        assert_eq!(&read(text).unwrap(), text);
        ENGINE.run(std::slice::from_ref(pass), "test", text).unwrap_err()
    });
    insta::assert_snapshot!(errors.format("\n\n"));
}

#[test]
fn mistakes_are_shown_in_place() {
    let bodies = [
        "    %0:gr32 = COPY %1",
        "    %0 = MOV32ri 1",
        "    %0:gr32 = MOV32ri 1\n    USE %0:gr64",
        "    USE %0\n    %0:gr32 = MOV32ri 1",
        "    %0:gr32 MOV32ri 1",
        "    MOV32ri 1,, 2",
        "    CALL @\"f",
        "    LOAD :: (load (s32)",
        "    JMP_1 %bb.7",
        "  bb.0:",
        "  bb.1",
        "    %0:gr32 = PHI %0",
        "    %99999999999:gr32 = MOV32ri 1",
    ];
    let files =
        bodies.map(function).into_iter().chain(["---\nbody: |\n".into(), "---\nname\n".into()]);
    insta::assert_snapshot!(files.map(|text| read(&text).unwrap_err()).format("\n\n"));
}

#[test]
#[ignore = "needs clang and LLVM 19 and 22"]
fn every_target_and_stage_survives() {
    let (folder, pass) = (tempfile::tempdir().unwrap(), churn());
    let folder = folder.path();
    fs::write(folder.join("targets.c"), include_str!("data/targets.c")).unwrap();
    fs::write(folder.join("program.cpp"), include_str!("data/program.cpp")).unwrap();
    let targets = [
        "x86_64-linux-gnu",
        "aarch64-linux-gnu",
        "thumbv7a-linux-gnueabihf",
        "hexagon",
        "riscv64",
        "powerpc64le-linux-gnu",
        "amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib",
    ];
    let mut verified = 0;
    let sources = targets.map(|target| format!("--target={target} targets.c"));
    for (release, source) in iproduct!([19, 22], sources.iter().chain([&"program.cpp".into()])) {
        let flags = "-O2 -g -S -emit-llvm -fno-discard-value-names";
        tool(folder, &format!("clang-{release} {flags} {source} -o in.ll"));
        let stage = |flags| tool(folder, &format!("llc-{release} {flags} in.ll -o -"));
        for flags in ["-stop-after=register-coalescer", "-stop-after=livedebugvalues"] {
            let text = stage(flags);
            assert!(read(&text).unwrap() == text, "{release} {source} {flags}");
        }
        for flags in [
            "-O0 -fast-isel -global-isel=0 -stop-after=finalize-isel",
            "-O2 -stop-after=finalize-isel",
        ] {
            let text = stage(flags);
            let changed = apply(&pass, &text);
            assert!(changed.len() > text.len(), "{release} {source} {flags}");
            // LLVM cannot read back all that it writes.
            if mir_verifies(release, &text) {
                assert!(mir_verifies(release, &changed), "{release} {source} {flags}");
                verified += 1;
            }
        }
    }
    assert!(verified >= 24, "{verified}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_the_sample_and_its_change() {
    assert!(mir_verifies(22, SYNTAX) && mir_verifies(22, &apply(&churn(), SYNTAX)));
    assert!(!mir_verifies(22, &SYNTAX.replace("COPY %0 ;", "COPY killed %0 ;")));
}

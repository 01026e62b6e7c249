//! `passlog compile`.

use std::fs;
use std::path::Path;

use crate::commands::{Job, fail, llvm, succeed};
use crate::common::tool;
use crate::{folder_with, write_rules};

fn compile(folder: &Path, arguments: &str) -> String {
    String::from_utf8(succeed(folder, format!("compile {arguments}").split(' '))).unwrap()
}

fn refusal(folder: &Path, arguments: &str) -> String {
    fail(folder, format!("compile {arguments}").split(' '))
}

#[test]
fn what_is_wrong_is_said_before_llvm_runs() {
    let folder = folder_with(&["examples/blur.ll"]);
    let refusal = |more| refusal(folder.path(), &format!("-p hvx-align blur.ll {more}"));
    assert!(refusal("--llvm .").contains("there is no `llc` in `.`; install LLVM"));
    assert!(refusal("-- --stop-after=isel").contains("cannot be passed to `llc`"));
    assert!(refusal("-o ./blur.ll").contains("is an input, and would be lost"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
#[ignore = "needs LLVM 19 and 22, and x86-64 Linux"]
fn dead_lanes_makes_objects_that_run() {
    let folder = folder_with(&["tests/lanes/vectors.cpp"]);
    let folder = folder.path();
    tool(folder, "clang++-19 -Xclang -disable-O0-optnone -c -emit-llvm vectors.cpp");
    tool(folder, "opt-19 -passes=sroa vectors.bc -o vectors.bc");
    tool(folder, "clang++-22 -c vectors.cpp -o plain.o");
    let arguments = "-p dead-lanes vectors.bc -- -relocation-model=pic";
    let job = Job { folder, arguments, script: "clang++-22 {object} -o program && ./program" };
    job.compiles_like("plain.o", &[19, 22]);
    let [none, _, ours] = job.compare("instructions");
    assert!(ours < none);
}

/// There is no emulator for these objects, so they are read.
#[test]
#[ignore = "needs LLVM 19 and 22"]
fn cacheable_loads_takes_the_place_of_llvms_marks() {
    let folder = folder_with(&["examples/kernel.ll", "papers/faults/swapped-buffers.ll"]);
    let folder = folder.path();
    for release in [19, 22] {
        let llvm = llvm(release);
        let vector_loads = |name: &str| {
            let llvm = llvm.path().display();
            compile(folder, &format!("-p cacheable-loads {name}.ll --llvm {llvm} -- -mcpu=gfx900"));
            tool(folder, &format!("llvm-objdump-22 -d {name}.o")).matches("global_load").count()
        };
        // The first has four loads, of which two are clean. LLVM alone marks that of the second.
        assert_eq!([vector_loads("kernel"), vector_loads("swapped-buffers")], [1, 1]);
    }
    let arguments = "-p cacheable-loads kernel.ll -- -mcpu=gfx900";
    let job = Job { folder, arguments, script: "test -s {object}" };
    assert_eq!(job.compare("vector_loads"), [4, 2, 1]);
}

#[test]
#[ignore = "needs LLVM 15, 19 and 22"]
fn rules_for_llvm_ir_run_before_llc_or_at_their_place() {
    let folder = folder_with(&["examples/quarters.ll", "examples/strength-reduce.dl"]);
    let folder = folder.path();
    let place = ".include \"strength-reduce.dl\"\nllc_before(\"codegenprepare\").";
    write_rules(folder, "placed.dl", place);
    for (rules, release) in [("strength-reduce.dl", 15), ("placed.dl", 19), ("placed.dl", 22)] {
        let llvm = llvm(release);
        let start = format!("--rules {rules} quarters.ll --llvm {}", llvm.path().display());
        assert!(!compile(folder, &format!("{start} --emit before")).contains("lshr"));
        assert!(compile(folder, &format!("{start} --emit after")).contains("lshr"));
        compile(folder, &format!("{start} -o out.s -- -mtriple aarch64"));
        assert!(fs::read_to_string(folder.join("out.s")).unwrap().contains("\tadd\tw"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_same_module_gives_the_same_object_in_any_form() {
    let folder = folder_with(&["examples/table.mir"]);
    let (folder, mir) = (folder.path(), include_str!("../../examples/table.mir"));
    fs::write(folder.join("a b;c.mir"), mir.trim_end().replace('\n', "\r\n")).unwrap();
    for input in ["table.mir", "a b;c.mir"] {
        succeed(folder, ["compile", "-p", "reg-sequence", input]);
    }
    let [plain, odd] = ["table.o", "a b;c.o"].map(|name| fs::read(folder.join(name)).unwrap());
    assert!(plain.starts_with(b"\x7fELF") && plain == odd);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_mir_would_lose_is_refused() {
    let folder = folder_with(&["papers/faults/exception.ll", "papers/faults/variadic.ll"]);
    let folder = folder.path();
    let tail = "define tailcc void @tail() {\n  ret void\n}\n";
    let jump =
        "define i32 @jump(ptr %p, i32 %n) {\n  %a = alloca i8, i32 %n\n  store ptr %a, ptr %p
          %r = call i32 @llvm.eh.sjlj.setjmp(ptr %p)\n  ret i32 %r\n}\n";
    fs::write(folder.join("tail.ll"), tail).unwrap();
    fs::write(folder.join("jump.ll"), jump).unwrap();
    for (arguments, function, what) in [
        ("amx-tile-config exception.ll", "`catches`", "exception table"),
        ("reg-sequence variadic.ll", "`variadic`", "variadic or `byval` arguments"),
        ("reg-sequence tail.ll -- -mtriple=aarch64", "@tail", "guaranteed tail call"),
        ("amx-tile-config jump.ll -- -mtriple=x86_64", "`jump`", "base pointer"),
    ] {
        let message = refusal(folder, &format!("-o out.o -p {arguments}"));
        assert!(message.contains(function) && message.contains(what), "{message}");
    }
    assert!(!folder.join("out.o").exists());
    // There the variadic arguments need no such space.
    compile(folder, "-p reg-sequence variadic.ll -- -mtriple=aarch64");
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn mir_that_llc_alone_cannot_restart_from_compiles() {
    let folder = folder_with(&[
        "papers/faults/carry.ll",
        "papers/faults/two-slots.ll",
        "papers/faults/two-variables.ll",
    ]);
    let folder = folder.path();
    for llvm in [19, 22].map(llvm) {
        let start = format!("-p reg-sequence --llvm {}", llvm.path().display());
        compile(folder, &format!("{start} two-slots.ll"));
        compile(folder, &format!("{start} two-variables.ll"));
        for triple in ["armv7a", "thumbv7a", "thumbv6m"] {
            compile(folder, &format!("{start} carry.ll -- -mtriple={triple}-none-eabi"));
        }
        compile(folder, &format!("{start} carry.ll --emit before -o carry.mir"));
        let again = compile(folder, &format!("{start} carry.mir --emit before"));
        assert_eq!(again, fs::read_to_string(folder.join("carry.mir")).unwrap());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn mistakes_in_the_facts_or_the_module_are_named() {
    let folder = folder_with(&["examples/quarters.ll", "examples/gemm.mir"]);
    let folder = folder.path();
    for (rules, cause) in [
        (".reads mir \"llc\"", "states no place in `llc`"),
        ("llc_after(\"a\"). llc_before(\"b\").", "more than one place"),
        ("llc_after(\"nowhere\").", "at `nowhere`, which `llc`"),
        ("llc_after(\"finalize-isel\").", "must say `.reads mir`"),
        ("llc_count(\"Bad\", \"(\").", "the bad pattern `(`"),
        ("llc_flags(\"'\").", "an open quote"),
        ("llc_flags(\"-no-such-flag\").", "Unknown command line argument"),
        ("llc_refuse(cat(\"not \", a)) :- llvm_architecture(a).", "not riscv64"),
    ] {
        write_rules(folder, "mine.dl", rules);
        let message = refusal(folder, "--rules mine.dl quarters.ll -- -mtriple=riscv64-linux");
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(folder, "-p amx-tile-config gemm.mir -- -O2").contains("does not run"));
    assert!(refusal(folder, "-p dead-lanes gemm.mir").contains("is MIR"));
    fs::write(folder.join("bad.ll"), "define void @f() {\n  nonsense\n}\n").unwrap();
    let message = refusal(folder, "-p reg-sequence bad.ll -- -mtriple=aarch64");
    assert!(message.contains("bad.ll:2:3"), "{message}");
}

//! Real programs, built through the passes, and run beside a build without them.

use std::fs;

use crate::common::{ENGINE, tool};
use crate::corpus::{Level, Module, Program, Stage, Target};
use crate::{FOR_IR, check_each, compile, load, root};

#[test]
#[ignore = "needs clang and LLVM 15, 19 and 22, and QEMU, and downloads sources"]
fn real_programs_give_their_own_results() {
    check_each(|module| module.is_run, check);
}

fn check(module: Module) {
    let (name, mut text) = (module.name(), fs::read_to_string(module.ir()).unwrap());
    // -O0 is quicker, but for HVX `llc` alone gives libwebp other results at each level.
    let level = if module.target == Target::Hexagon { module.level } else { Level::O0 };
    let expected = run(module, &object(Module { level, ..module }, &text));
    assert!(!expected.is_empty());

    // clang's own passes leave little for most of ours.
    let busy = match (module.level, module.target) {
        // zstd divides no signed number by a power of two.
        (Level::O0, _) if module.program == Program::Zstd => &FOR_IR[..3],
        (Level::O0, _) => &FOR_IR[..4],
        (_, Target::Hexagon) => &["hvx-align"],
        _ => &["examples/redundant-loads.dl"],
    };
    for pass in FOR_IR {
        let output = apply(pass, &name, &text);
        assert!(output != text || !busy.contains(&pass), "{pass} leaves {name} as it is");
        text = output;
    }
    assert_eq!(run(module, &object(module, &text)), expected, "{name}");

    let for_mir: &[_] = match module.target {
        Target::Arm => &["reg-sequence"],
        Target::AArch64 => &["reg-sequence", "examples/multiply-add.dl"],
        Target::X86 | Target::Hexagon => &[],
    };
    for pass in for_mir {
        let mir = fs::read_to_string(module.mir(Stage::Selected)).unwrap();
        assert!(apply(pass, &name, &mir) != mir, "{pass} leaves {name} as it is");
        assert_eq!(run(module, &compile(module, pass, "object")), expected, "{name}: {pass}");
    }
}

fn apply(pass: &str, name: &str, text: &str) -> String {
    ENGINE.run(&[load(pass)], name, text).unwrap_or_else(|error| panic!("{error}")).text
}

fn object(module: Module, text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("module.ll"), text).unwrap();
    let flags = match module.target {
        // QEMU asks the file for its processor, and lld has no relocations for small data.
        Target::Hexagon => " -mcpu=hexagonv66 -hexagon-small-data-threshold=0",
        _ => "",
    };
    tool(folder.path(), &format!("{}{flags} -filetype=obj module.ll", module.llc()));
    fs::read(folder.path().join("module.o")).unwrap()
}

/// Links the module's driver, which checks the results that it can and prints digests of the rest.
fn run(module: Module, object: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (folder, compiler) = (folder.path(), module.compiler());
    fs::write(folder.join("module.o"), object).unwrap();
    let build = |name: &str, flags: &str| {
        let source = root().join(format!("tests/corpus/drivers/{name}.c"));
        tool(folder, &format!("{compiler} {flags} {}", source.display()))
    };
    build(&format!("{:?}", module.program).to_lowercase(), "-c -o driver.o");
    if module.target == Target::Hexagon {
        build("hexagon", "-O1 -fno-vectorize -ffreestanding -c");
        tool(folder, "ld.lld-22 -static driver.o module.o hexagon.o");
    } else {
        tool(folder, &format!("{compiler} -static --ld-path=ld.lld-22 driver.o module.o -lm"));
    }
    let emulator = match module.target {
        Target::X86 => String::new(),
        other => format!("qemu-{other:?} ").to_lowercase(),
    };
    tool(folder, &format!("timeout 600 {emulator}./a.out"))
}

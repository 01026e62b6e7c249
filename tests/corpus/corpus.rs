//! Code that others wrote, as LLVM IR and MIR. Each file is made when it is first asked for, and
//! kept under `target/tmp/corpus`. Of the tests, this needs only `common`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::common::tool;
use Level::*;
use Program::*;
use Target::*;

/// The crates whose sources are compiled. Nothing of theirs is built or run by cargo.
const CRATES: [(&str, &str); 6] = [
    ("libsqlite3-sys", "0.30.1"),
    ("zstd-sys", "2.0.13"),
    ("libwebp-sys", "0.9.6"),
    ("ada-url", "3.4.6"),
    ("regex-lite", "0.1.6"),
    ("memchr", "2.7.4"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Sqlite,
    Zstd,
    /// libwebp, which has intrinsics for SSE and NEON, and plain loops over pixels for the rest.
    Webp,
    /// A URL parser in C++20.
    Ada,
    RegexLite,
    Memchr,
    /// `llvm-stress`, with this seed.
    Stress(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    X86,
    Arm,
    AArch64,
    Hexagon,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    O0,
    O2,
    O3g,
}

/// Where `llc` stops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Selected,
    Allocated,
}

/// All of one program, as one module.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    pub program: Program,
    pub target: Target,
    /// Of LLVM.
    pub release: u32,
    pub level: Level,
    /// Whether its MIR is in the corpus too.
    pub has_mir: bool,
    /// Whether the tests build a program from it.
    pub is_run: bool,
}

/// A slice of the corpus, unless `PASSLOG_CORPUS` is `full` or part of some modules' names.
pub fn modules() -> Vec<Module> {
    let Ok(setting) = std::env::var("PASSLOG_CORPUS") else { return slice() };
    let mut modules = full();
    modules.retain(|module| setting == "full" || module.name().contains(&setting));
    assert!(!modules.is_empty(), "no module of the corpus has `{setting}` in its name");
    modules
}

fn slice() -> Vec<Module> {
    vec![
        module(Sqlite, X86, 22, O0).run(),
        module(Webp, Hexagon, 15, O2),
        module(Webp, Arm, 22, O2).with_mir(),
        module(RegexLite, X86, 22, O0).with_mir(),
        module(Stress(220), X86, 22, O0),
    ]
}

pub fn full() -> Vec<Module> {
    let mut modules = vec![
        module(Sqlite, X86, 15, O0).run(),
        module(Sqlite, X86, 22, O0).with_mir().run(),
        module(Sqlite, X86, 19, O2).run(),
        module(Sqlite, X86, 22, O3g),
        module(Zstd, X86, 19, O0).run(),
        module(Zstd, X86, 15, O2).run(),
        module(Zstd, X86, 22, O3g),
        module(Zstd, Hexagon, 22, O2).run(),
        module(Webp, X86, 22, O0).run(),
        module(Webp, X86, 19, O2).with_mir().run(),
        module(Webp, X86, 15, O3g),
        module(Webp, Arm, 22, O0),
        module(Webp, Arm, 22, O2).with_mir().run(),
        module(Webp, Arm, 19, O3g).with_mir(),
        module(Webp, AArch64, 22, O0).with_mir(),
        module(Webp, AArch64, 22, O2).with_mir().run(),
        module(Webp, AArch64, 19, O3g),
        module(Webp, Hexagon, 15, O2),
        module(Webp, Hexagon, 22, O2).with_mir().run(),
        module(Webp, Hexagon, 19, O3g),
        module(Ada, X86, 15, O0),
        module(Ada, X86, 19, O0),
        module(Ada, X86, 22, O2).with_mir(),
        module(Ada, X86, 22, O3g),
        module(RegexLite, X86, 22, O0).with_mir(),
        module(RegexLite, X86, 22, O3g).with_mir(),
        module(Memchr, X86, 22, O0),
        module(Memchr, X86, 22, O2),
    ];
    for release in [15, 19, 22] {
        modules.extend((0..10).map(|seed| module(Stress(release * 10 + seed), X86, release, O0)));
    }
    modules
}

fn module(program: Program, target: Target, release: u32, level: Level) -> Module {
    Module { program, target, release, level, has_mir: false, is_run: false }
}

impl Module {
    fn with_mir(self) -> Self {
        Self { has_mir: true, ..self }
    }

    fn run(self) -> Self {
        Self { is_run: true, ..self }
    }

    /// Such as `sqlite-x86-22-o2`.
    pub fn name(&self) -> String {
        let Self { program, target, release, level, .. } = self;
        format!("{program:?}-{target:?}-{release}-{level:?}").to_lowercase().replace(['(', ')'], "")
    }

    /// The path of its LLVM IR.
    pub fn ir(&self) -> PathBuf {
        let (release, level) = (self.release, self.level.flags());
        let rustc = |root: &str, flags: &str| {
            let level = level.replace("-O", "-Copt-level=");
            let root = source(root).display().to_string();
            vec![format!(
                "rustc --edition 2021 --crate-type lib --cap-lints allow --cfg feature=\"std\" \
                 {flags} {level} -Ccodegen-units=1 --emit llvm-ir {root} -o out"
            )]
        };
        let commands = match self.program {
            Sqlite => self.clang("-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION", &["."]),
            Zstd => self.clang("-DZSTD_DISABLE_ASM", &["common", "compress", "decompress"]),
            Webp => {
                self.clang("-DNDEBUG", &["sharpyuv", "src/dec", "src/dsp", "src/enc", "src/utils"])
            }
            Ada => self.clang("-std=c++20", &["."]),
            RegexLite => rustc("regex-lite/src/lib.rs", "--cfg feature=\"string\""),
            Memchr => rustc("memchr/src/lib.rs", "--cfg feature=\"alloc\" -Clink-dead-code"),
            Stress(seed) => vec![format!("llvm-stress-{release} -size 2000 -seed {seed} -o out")],
        };
        made(&format!("{}.ll", self.name()), &commands)
    }

    /// The path of its MIR.
    pub fn mir(&self, stage: Stage) -> PathBuf {
        let stop = match (stage, self.level, self.target) {
            (Stage::Selected, O0, X86) => "-stop-before=x86-fast-pre-tile-config",
            (Stage::Selected, ..) => "-stop-after=finalize-isel",
            (Stage::Allocated, ..) => "-stop-after=livedebugvalues",
        };
        let name = format!("{}.{stage:?}.mir", self.name()).to_lowercase();
        made(&name, &[format!("{} {stop} {} -o out", self.llc(), self.ir().display())])
    }

    pub fn llc(&self) -> String {
        let level = if self.level == O0 { "-O0 -global-isel=0 -fast-isel" } else { "-O2" };
        // The pipeliner takes minutes over libwebp, and has the faults of papers/faults.md.
        let own = if self.target == Hexagon { " -enable-pipeliner=false -hvc-va=0" } else { "" };
        format!("llc-{} {level}{own}", self.release)
    }

    /// The command that compiles C for this target, against the program's headers.
    pub fn compiler(&self) -> String {
        let (release, flags) = (self.release, self.target.flags());
        format!("clang-{release} {flags} -fno-pic -w -I{}", self.root().display())
    }

    fn root(&self) -> PathBuf {
        source(match self.program {
            Sqlite => "libsqlite3-sys/sqlite3",
            Zstd => "zstd-sys/zstd/lib",
            Webp => "libwebp-sys/vendor",
            Ada => "ada-url/deps",
            _ => panic!("{:?} is not compiled with clang", self.program),
        })
    }

    /// Compiles the sources in these folders, and links them.
    fn clang(&self, flags: &str, folders: &[&str]) -> Vec<String> {
        let entries = folders.iter().flat_map(|it| fs::read_dir(self.root().join(it)).unwrap());
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        // The crates add files of their own for WebAssembly.
        files.retain(|file| {
            let name = file.file_name().unwrap().to_str().unwrap();
            (name.ends_with(".c") || name.ends_with(".cpp")) && !name.starts_with("was")
        });
        files.sort();
        let (mut sources, mut objects) = (String::new(), String::new());
        for file in files {
            sources += &format!(" {}", file.display());
            objects += &format!(" {}.bc", file.file_stem().unwrap().display());
        }
        let mut flags = format!("{flags} {}", self.level.flags());
        if self.release == 15 && self.level == O0 {
            flags += " -Xclang -no-opaque-pointers";
        }
        vec![
            format!("{} {flags} -c -emit-llvm{sources}", self.compiler()),
            format!("llvm-link-{} -S{objects} -o out", self.release),
        ]
    }
}

impl Target {
    fn flags(self) -> &'static str {
        match self {
            X86 => "--target=x86_64-linux-gnu -msse4.1",
            Arm => "--target=armv7a-linux-gnueabihf -mfpu=neon",
            AArch64 => "--target=aarch64-linux-gnu",
            // Debian has no C library for Hexagon, but ARM's headers have the same sizes.
            Hexagon => {
                "--target=hexagon -mv66 -mhvx -fvectorize -G0 -D__ARM_PCS_VFP \
                 -idirafter /usr/arm-linux-gnueabihf/include"
            }
        }
    }
}

impl Level {
    fn flags(self) -> &'static str {
        match self {
            O0 => "-O0",
            O2 => "-O2",
            O3g => "-O3 -g",
        }
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus")
}

/// A path within the crates.
fn source(path: &str) -> PathBuf {
    let mut manifest = "[package]\nname = \"sources\"\nedition = \"2024\"\n\
                        [lib]\npath = \"none.rs\"\n[workspace]\n[dependencies]\n"
        .to_owned();
    for (name, version) in CRATES {
        manifest += &format!("{name} = {{ version = \"={version}\", default-features = false }}\n");
    }
    let sources = cached("sources", &manifest, |scratch| {
        fs::write(scratch.join("Cargo.toml"), &manifest).unwrap();
        tool(scratch, "cargo vendor --respect-source-config out");
    });
    sources.join(path)
}

/// The file that these commands write as `out`.
fn made(name: &str, commands: &[String]) -> PathBuf {
    cached(name, &format!("{CRATES:?}\n{}", commands.join("\n")), |scratch| {
        commands.iter().for_each(|command| _ = tool(scratch, command));
    })
}

/// Keeps what `make` leaves as `out`, until the recipe changes. Other threads and processes wait.
fn cached(name: &str, recipe: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let (path, recipes) = (folder().join(name), folder().join("recipes"));
    fs::create_dir_all(&recipes).unwrap();
    let stamp = recipes.join(format!("{name}.txt"));
    let lock = File::options().create(true).append(true).open(&stamp).unwrap();
    lock.lock().unwrap();
    if !path.exists() || fs::read_to_string(&stamp).unwrap() != recipe {
        let scratch = tempfile::tempdir_in(&recipes).unwrap();
        make(scratch.path());
        if path.is_dir() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::rename(scratch.path().join("out"), &path).unwrap();
        fs::write(stamp, recipe).unwrap();
    }
    path
}

//! Translates the shipped analyses for crepe, with the library's own front end.

// Most of these modules is for running rules, which is not done here.
#![allow(dead_code, unused_imports)]

#[macro_use]
#[path = "src/id.rs"]
mod id;
#[path = "src/diagnostic.rs"]
mod diagnostic;
#[path = "src/lang/mod.rs"]
mod lang;
#[path = "src/symbols.rs"]
mod symbols;
#[path = "src/tuples.rs"]
mod tuples;

#[path = "src/datalog"]
mod datalog {
    pub mod crepe {
        pub mod stages;
        pub mod translate;
    }
    mod order;
}

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

const SCHEMA: &str = include_str!("src/facts/schema.dl");

fn shipped(path: &Path) -> Option<&'static str> {
    Some(fs::read_to_string(Path::new("rules").join(path)).ok()?.leak())
}

fn main() {
    // All the rule files are embedded, so a change to any must rebuild the library.
    println!("cargo::rerun-if-changed=rules");
    let files = fs::read_dir("rules/analyses").into_iter().flatten().flatten();
    let names =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".dl")?.to_owned()));
    let mut entries = names.sorted().map(|name| {
        let path = Path::new("analyses").join(format!("{name}.dl"));
        let text = shipped(&path).expect("it was just listed").to_owned();
        let program = lang::compile(lang::Origin::Library(path), text, Some(SCHEMA), shipped);
        let program = program.unwrap_or_else(|error| panic!("{error}"));
        format!("({name:?}, &[\n{}\n])", datalog::crepe::translate::translate(&program).join(",\n"))
    });
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("analyses.rs"), format!("&[{}]", entries.join(",\n")))
        .expect("it is writable");
}

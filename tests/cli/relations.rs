//! Relations in and out: `passlog facts`, `analyze --show`, and rows that a caller gives.

use std::fs;

use passlog::{Cell, Pass};

use crate::common::ENGINE;
use crate::{BLUR, folder_with, passlog, root, transcript};

#[test]
fn exported_facts_can_be_solved_by_run() {
    let query = r#".include "facts/schema.dl"
        .decl loaded(name: symbol, label: symbol)
        .output loaded
        loaded(n, l) :- opcode(i, "load"), value_name(i, n), instruction(i, b), block_name(b, l).
        .decl note(text: symbol)
        .output note
        note(text) :- function_attribute(_, "note", text)."#;
    let module = BLUR.replace("{ nounwind \"target", "{ \"note\"=\"a\tb\" \"target");
    let folder = folder_with(&[("in.ll", &module), ("query.dl", query)]);
    for command in ["facts in.ll -D facts", "run query.dl -F facts -D ."] {
        let run = passlog(folder.path(), command, "");
        assert_eq!(run.status, 0, "{}", run.err);
    }
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let loaded =
        itertools::sorted(read("loaded.csv").lines().map(String::from)).collect::<Vec<_>>();
    assert_eq!(loaded, ["%centre\t%loop", "%left\t%loop", "%right\t%loop"]);
    assert_eq!(read("note.csv"), "a\\09b\n");
}

#[test]
fn every_relation_can_be_read_of_either_format() {
    let inputs = [include_str!("../data/syntax.ll"), include_str!("../data/syntax.mir")];
    for (text, only_mir) in inputs.into_iter().zip([false, true]) {
        let files = ENGINE.facts("in", text).unwrap();
        let has_rows = |name| !files.iter().find(|file| file.0 == name).unwrap().1.is_empty();
        assert!(has_rows("opcode.facts") && has_rows("property.facts") == only_mir);
        assert_eq!(has_rows("lane_count.facts"), !only_mir);
    }
}

#[test]
fn rows_are_shown_under_the_names_of_the_ir() {
    let commands = [
        "analyze -p hvx-align examples/blur.ll --show address --show edge_point --show index_type",
        "analyze -p reg-sequence examples/table.mir --show part --show terminator",
        "analyze -p hvx-align examples/blur.ll --show adress",
    ];
    insta::assert_snapshot!(transcript(root(), &commands));
}

#[test]
fn a_row_of_no_function_comes_once_however_many_batches_give_it() {
    let function = |n| format!("define void @f{n}() {{\n; {}\nret void\n}}\n", "-".repeat(50_000));
    let (module, rules) =
        ((0..8).map(function).collect::<String>(), Pass::from_text("", "").unwrap());
    let rows = ENGINE.relations(&rules, &["terminator", "index_type"], "", &module).unwrap().rows;
    assert_eq!((rows.len(), rows[0].to_string()), (9, "index_type(\"i64\")".into()));
    assert_eq!(
        (rows[8].function.as_deref(), rows[8].to_string()),
        (Some("@f7"), "terminator(%0, ret@31)".into())
    );
}

#[test]
fn records_components_and_macros_are_shown_and_explained() {
    let rules = r#"#define IS(i, name) opcode(i, name)
        .type Pair = [v: value, weight: float]
        .type Use = Use {user: value, index: unsigned}
        .comp Loads { .decl pair(p: Pair) pair([i, 0.5]) :- IS(i, "store"). pair(nil). }
        .init c = Loads
        .decl use(u: Use) use($Use(i, as(k, unsigned))) :- operand(i, k, _), IS(i, "store").
        .decl idle(i: value) idle(i) :- (IS(i, "store"); IS(i, "ret")), !use($Use(i, _))."#;
    let folder = folder_with(&[("r.dl", rules), ("in.ll", BLUR)]);
    let commands = [
        "analyze --rules r.dl in.ll --show c.pair --show use --show idle",
        "explain --rules r.dl in.ll --fact 'c.pair([store@21, 0.5])'",
        "explain --rules r.dl in.ll --fact 'idle(_)'",
        "explain --rules r.dl in.ll --fact 'idle(store@21)'",
    ];
    insta::assert_snapshot!(transcript(folder.path(), &commands));
}

#[test]
fn a_failed_test_of_text_is_shown_with_its_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let rules =
        r#".decl q(f: function) q(f) :- function(f, name), contains(cat(name, "s"), name)."#;
    std::fs::write(folder.path().join("r.dl"), rules).unwrap();
    std::fs::write(folder.path().join("in.ll"), BLUR).unwrap();
    let shown = transcript(folder.path(), &["explain --rules r.dl in.ll --fact 'q(_)'"]);
    assert!(shown.contains(r#"contains(cat(name, "s"), name) != 0  // name = "blur""#), "{shown}");
}

#[test]
fn a_failed_functor_is_placed_in_its_guard_or_report() {
    let guard = r#"function(f, name), match(cat("(.)\\1", name), name)"#;
    let load = |rule: &str| Pass::from_text("r.dl", &format!("\n{rule}, {guard}.")).unwrap();
    let edit = load(r#".edit mark: annotate(i, "a", "!{}") :- ordinal(i, f, 0)"#);
    let errors = [
        ENGINE.run(&[edit], "", BLUR).err(),
        ENGINE.analyze(&load(".report odd{f} = 1 :- true"), "", BLUR).err(),
    ];
    for error in errors.map(|error| error.unwrap().to_string()) {
        assert!(error.contains("r.dl:2:"), "{error}");
    }
}

#[test]
fn a_pattern_that_cannot_be_judged_is_an_error_and_no_missing_row() {
    let rules = r#".decl twice(f: function)
        twice(f) :- function(f, name), match(cat("(.)\\1", name), name).
        .edit mark: annotate(i, "a", "!{}") :- twice(f), ordinal(i, f, 0)."#;
    let rules = [Pass::from_text("r.dl", rules).unwrap()];
    let errors = [
        ENGINE.relations(&rules[0], &["twice"], "", BLUR).err(),
        ENGINE.run(&rules, "", BLUR).err(),
    ];
    for error in errors.map(|error| error.unwrap().to_string()) {
        assert!(error.contains("such a pattern") && error.contains("r.dl:2:"), "{error}");
    }
}

#[test]
fn the_bits_of_a_constant_follow_its_width() {
    let module = "define void @f() {\n%a = freeze i64 4294967297\n%b = freeze i66 -2\nret void\n}";
    let rules = ".decl ones(c: value, n: number) ones(c, n) :- constant(c, _), n = count : constant_bit(c, _, 1).";
    let found = ENGINE.relations(&Pass::from_text("", rules).unwrap(), &["ones"], "", module);
    assert_eq!(found.unwrap().to_string(), "@f\n  ones(i64 4294967297, 2)\n  ones(i66 -2, 65)\n");
}

#[test]
fn a_caller_s_rows_are_checked_and_belong_to_one_run() {
    let rules = ".decl weight(name: symbol, n: number)
        .decl heavy(f: function) heavy(f) :- weight(name, n), n > 5, function(f, name).";
    let rules = Pass::from_text("r.dl", rules).unwrap().with_input("weight").unwrap();
    assert!(Pass::from_text("", "").unwrap().with_input("opcode").is_err());
    let heavy = |row: Vec<Cell>| {
        let fed = ENGINE.clone().with_rows("weight", [row]);
        fed.relations(&rules, &["heavy"], "", BLUR).map(|found| found.rows.len())
    };
    assert_eq!([9, 1].map(|n| heavy(vec!["blur".into(), n.into()]).unwrap()), [1, 0]);
    for wrong in [vec!["blur".into()], vec![1.into(), 1.into()]] {
        assert!(heavy(wrong).unwrap_err().diagnostics[0].message.contains("cannot hold"));
    }
    let unfed = ENGINE.relations(&rules, &["heavy"], "", BLUR).unwrap_err();
    assert_eq!(unfed.diagnostics[0].places[0].line, 1);
}

//! Direct edits, apart from any pass.

use itertools::Itertools;

use super::common::try_rules;

const MODULE: &str = "\
define i32 @f(i32 %x, i64 %y) {
  %a = add i32 %x, 1
  %b = add i32 %a, 1
  %c = mul i32 %b, %b
  ret i32 %c
}
";

fn body(rules: &str) -> String {
    let module = try_rules(rules, MODULE).unwrap();
    module.lines().filter_map(|line| line.strip_prefix("  ")).join("; ")
}

#[test]
fn bypasses_chain_and_win_over_erasing() {
    let bypass = r#".edit skip: bypass(i, v) :- opcode(i, "add"), operand(i, 0, v)."#;
    let erase = r#".edit drop: erase(i) :- opcode(i, "add")."#;
    assert_eq!(body(bypass), "%c = mul i32 %x, %x; ret i32 %c");
    assert_eq!(body(&format!("{erase} {bypass}")), body(bypass));
    assert_eq!(body(erase), "%c = mul i32 poison, poison; ret i32 %c");
}

#[test]
fn poison_reaches_one_use_only() {
    let rules = r#".edit spoil: poison(i, 1) :- opcode(i, _), operand(i, 0, v), opcode(v, "add")."#;
    let expected =
        "%a = add i32 %x, 1; %b = add i32 %a, poison; %c = mul i32 %b, poison; ret i32 %c";
    assert_eq!(body(rules), expected);
}

#[test]
fn mistakes_are_errors() {
    let mistakes = [
        r#".edit e: erase(i) :- opcode(i, "ret")."#,
        r#".edit e: poison(i, 2) :- opcode(i, "add")."#,
        r#".edit e: bypass(i, i) :- opcode(i, "add")."#,
        r#".edit e: bypass(i, v) :- opcode(i, "add"), argument(v, _, 1)."#,
        r#".edit e: bypass(i, v) :- opcode(i, "add"), opcode(v, "mul")."#,
        r#".edit e: erase(i), delete(i) :- opcode(i, "add")."#,
        ".edit e: erase(i) :- may_read(i).\n.edit f: delete(i) :- may_write(i).",
        ".type P = P {}\n.edit e in $P: erase(i) :- may_read(i).",
        ".reads mir \"llc\"\n.edit e: erase(i) :- may_read(i).",
    ];
    let errors = mistakes.map(|rules| try_rules(rules, MODULE).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n\n"));
}

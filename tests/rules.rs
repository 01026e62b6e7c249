//! The rule language, through what it does to small functions.

mod common;

use common::{ENGINE, try_rules};
use insta::assert_snapshot;
use itertools::Itertools;
use passlog::Pass;

const ARITHMETIC: &str = ".include \"lib/arithmetic.dl\"\n";

/// The body of `i32 @f(i32 %x, i32 %y, ptr %p, i1 %c)` after the rules, which can use arithmetic.
fn rewritten(rules: &str, body: &str) -> String {
    let module = format!(
        "declare void @g(i32)\ndefine i32 @f(i32 %x, i32 %y, ptr %p, i1 %c) {{\n{}\n}}\n",
        body.trim_matches('\n')
    );
    match try_rules(&format!("{ARITHMETIC}{rules}"), &module) {
        Ok(text) => text
            .lines()
            .skip(2)
            .take_while(|&line| line != "}")
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .join("\n"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn rewrites_match_what_other_rewrites_made() {
    let rules = "
        .rewrite commute: add(a, b) => add(b, a).
        .rewrite factor: add(mul(a, b), mul(a, c)) => mul(a, add(b, c)).
        .rewrite cancel: add(a, sub(b, a)) => b.";
    let body = "%d = sub i32 5, %y\n%l = mul i32 %x, %d\n%r = mul i32 %x, %y\n%s = add i32 %l, %r\nret i32 %s";
    assert_eq!(rewritten(rules, body), "%s = mul i32 %x, 5\nret i32 %s");
}

#[test]
fn a_value_is_never_replaced_by_one_with_more_poison() {
    let body = "%a = mul nsw i32 %x, 1\ncall void @g(i32 %a)\n%b = mul i32 %x, 1\nret i32 %b";
    let result = rewritten(".rewrite same: mul(a, b) => mul(b, a).", body);
    assert!(!result.contains("nsw") || result == body, "{result}");
}

#[test]
fn a_guard_can_ask_about_a_named_part() {
    let rules = r#".rewrite undo: lshr(shifted @ shl(a, n), n) => a :- flag(shifted, "nuw")."#;
    let body = |flag| format!("%up = shl {flag}i32 %x, 3\n%down = lshr i32 %up, 3\nret i32 %down");
    assert_eq!(rewritten(rules, &body("nuw ")), "ret i32 %x");
    assert_eq!(rewritten(rules, &body("")), body(""));
}

#[test]
fn a_shared_term_is_paid_for_once() {
    let rules = r#"
        .op dear(a): "i32" cost 4 = "freeze {a}".
        .rewrite r: mul(a, _) => dear(a)."#;
    let one = "%a = mul i32 %x, 1\nret i32 %a";
    assert_eq!(rewritten(rules, one), one);
    let two = "%a = mul i32 %x, 1\n%b = mul i32 %x, 2\n%s = or i32 %a, %b\nret i32 %s";
    assert_eq!(rewritten(rules, two), "%a = freeze i32 %x\n%s = or i32 %a, %a\nret i32 %s");
}

const LOOP: &str = "
entry:
br i1 %c, label %loop, label %exit
loop:
%i = phi i32 [ 0, %entry ], [ %next, %loop ]
%step = mul i32 %x, %y
%next = add i32 %i, %step
br i1 %c, label %loop, label %exit
exit:
%result = phi i32 [ 0, %entry ], [ %next, %loop ]
ret i32 %result";

#[test]
fn dearer_code_wins_if_it_can_leave_the_loop() {
    let rules = r#"
        .op dear(a, b): "i32" cost 20 = "mul {b}, {a.name}".
        .rewrite r: mul(a, b) => dear(a, b)."#;
    assert_snapshot!(rewritten(rules, LOOP));
}

#[test]
fn an_edge_gets_a_block_only_for_code_that_must_run_there() {
    let rules = r#"
        .op keep(v, to): "void" cost 1 = "store {v}, {to}".
        .edit save: insert(at, keep(add(v, v), p))
            :- loop(b, b), edge_point(b, out, at), out != b, opcode(v, "add"), argument(p, _, 2)."#;
    assert_snapshot!(rewritten(rules, LOOP));
}

#[test]
fn a_new_phi_takes_its_inputs_from_rewrites() {
    let rules = r#"
        .op scaled(i: value, k: value): "i32" cost 0 = phi in b :- instruction(i, b).
        .rewrite reduce: mul(i, k) => scaled(i, k) :- opcode(i, "phi").
        .rewrite start: scaled(i, k) from b => mul(v, k) :- incoming(i, b, v), constant(v, _).
        .rewrite go_on: scaled(i, k) from b => add(scaled(i, k), k) :- incoming(i, b, v), !constant(v, _)."#;
    let body = "
entry:
br label %loop
loop:
%i = phi i32 [ 3, %entry ], [ %next, %loop ]
%m = mul i32 %i, %x
call void @g(i32 %m)
%next = add i32 %i, 1
br label %loop";
    assert_snapshot!(rewritten(rules, body));
}

#[test]
fn a_term_that_is_out_of_scope_is_never_chosen() {
    let body = "%a = mul i32 %x, 2\ncall void @g(i32 %a)\n%b = shl i32 %x, 1\nret i32 %b";
    assert_eq!(
        rewritten(
            r#"cost(a, 9) :- opcode(a, "mul"). .rewrite r: a => b :- opcode(a, "mul"), opcode(b, "shl")."#,
            body
        ),
        body
    );
}

#[test]
fn a_proposal_is_taken_whole_or_not_at_all() {
    let rules = |cost: u32, guard: &str| {
        format!(
            r#".type P = Both {{}}
            .op other(a): "i32" cost {cost} = "freeze {{a}}" {guard}.
            cost(i, 5) :- opcode(i, "xor").
            .rewrite cheap in $Both: i => x :- binary(i, "xor", x, _).
            .rewrite dear in $Both: i => other(x) :- binary(i, "or", x, _)."#
        )
    };
    let body = "%a = xor i32 %x, 0\ncall void @g(i32 %a)\n%b = or i32 %y, 0\nret i32 %b";
    assert_eq!(
        rewritten(&rules(5, ""), body),
        "call void @g(i32 %x)\n%b = freeze i32 %y\nret i32 %b"
    );
    assert_eq!(rewritten(&rules(6, ""), body), body);
    assert_eq!(rewritten(&rules(0, ":- 1 = 2"), body), body);
}

#[test]
fn proposals_that_claim_one_instruction_exclude_each_other() {
    let rules = r#"
        .type P = Replace {} | Delete {}
        cost(i, 5) :- instruction(i, _).
        .rewrite r in $Replace: i => x :- binary(i, "xor", x, _).
        .edit d in $Delete: delete(i), delete(call) :- opcode(i, "xor"), opcode(call, "call")."#;
    assert_eq!(
        rewritten(rules, "%a = xor i32 %x, 0\ncall void @g(i32 %a)\nret i32 %a"),
        "call void @g(i32 %x)\nret i32 %x"
    );
}

#[test]
fn edits_go_together_and_insert_in_the_order_of_their_rules() {
    let rules = r#"
        .type P = P {}
        .op note(n: number): "void" cost 0 = "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 {n}, i32 0, i32 7)".
        .edit first in $P: insert(ret, note(1)), delete(i) :- opcode(ret, "ret"), opcode(i, "or").
        .edit second: insert(ret, note(2)), delete(i) :- opcode(ret, "ret"), opcode(i, "xor").
        .edit third: delete(i) :- opcode(i, "call")."#;
    let module = "define void @f(i32 %x) {\n%a = xor i32 %x, 0\ncall void @f(i32 %a)\n%b = or i32 %x, 0\nret void\n}";
    assert_snapshot!(try_rules(rules, module).unwrap());
}

#[test]
fn the_input_of_a_phi_with_one_predecessor_comes_before_the_branch() {
    let rules = r#"
        cost(p, 9) :- opcode(p, "phi").
        .op twin(p: value): "i32" cost 0 = phi in b :- instruction(p, b).
        .rewrite r: p => twin(p) :- opcode(p, "phi").
        .rewrite input: twin(p) from b => or(v, v) :- incoming(p, b, v)."#;
    let body =
        "e:\nbr i1 %c, label %a, label %b\na:\n%r = phi i32 [ %x, %e ]\nret i32 %r\nb:\nret i32 0";
    assert!(rewritten(rules, body).starts_with("e:\n%or.2 = or i32 %x, %x\nbr"));
}

#[test]
fn a_number_matches_and_makes_only_scalars() {
    let rules = ".rewrite fold: add(number(t, a), number(t, b)) => number(t, a + b). .rewrite zero: sub(a, a) => number(type_of(a), 0).";
    assert_eq!(rewritten(rules, "%a = add i32 2, 3\n%b = add i32 %a, 4\nret i32 %b"), "ret i32 9");
    let vector = "%a = sub <2 x i32> poison, poison\nret i32 0";
    assert_eq!(rewritten(rules, vector), vector);
}

#[test]
fn each_stage_sees_the_last_one_s_output() {
    let first = r#".rewrite double: mul(a, two) => add(a, a) :- int(two, 2)."#;
    let second = r#".edit mark: annotate(i, "seen", "!{}") :- opcode(i, "add")."#;
    let body = "%a = mul i32 %x, 2\nret i32 %a";
    assert_eq!(
        rewritten(&format!("{first}\n.stage second\n{second}"), body),
        "%a = add i32 %x, %x, !seen !{}\nret i32 %a"
    );
    assert_eq!(rewritten(&format!("{first}\n{second}"), body), "%a = add i32 %x, %x\nret i32 %a");
}

#[test]
fn numbers_close_up_and_debug_uses_follow() {
    let module = "define i32 @f(i32 %0) {
  %2 = mul i32 %0, 7
    #dbg_value(i32 %2, !0, !0, !0)
  %3 = and i32 %2, 0
    #dbg_value(i32 %3, !0, !0, !0)
  br label %4

4:   ; preds = %1
  br label %5

5:   ; preds = %4
  %6 = or i32 %3, %0
  ret i32 %6
}
!0 = !{}
";
    assert_snapshot!(
        try_rules(
            &format!("{ARITHMETIC}.rewrite r: and(_, zero) => zero :- int(zero, 0)."),
            module
        )
        .unwrap()
    );
}

#[test]
fn an_illegal_instruction_goes_at_any_cost_or_is_an_error() {
    let rules = r#"
        illegal(i, "there is no multiplier") :- opcode(i, "mul").
        .op dear(a): "i32" cost 1000000 = "shl {a}, 1".
        .rewrite r: mul(a, two) => dear(a) :- int(two, 2)."#;
    assert_eq!(
        rewritten(rules, "%a = mul i32 %x, 2\nret i32 %a"),
        "%a = shl i32 %x, 1\nret i32 %a"
    );
    assert_snapshot!(rewritten(rules, "%a = mul i32 %x, %y\nret i32 %a"));
}

#[test]
fn a_rewrite_that_never_settles_is_cut_short_and_reported() {
    let rules = format!(
        "{ARITHMETIC}.term deeper(n: number)
        .rewrite descend: deeper(n) => add(deeper(n + 1), deeper(n + 2)).
        .rewrite grow: add(a, b) => add(add(a, b), sub(b, b)).
        .rewrite dive: v => deeper(0) :- opcode(v, \"xor\")."
    );
    for opcode in ["add", "xor"] {
        let module =
            format!("define i32 @f(i32 %x) {{\n  %y = {opcode} i32 %x, 1\n  ret i32 %y\n}}\n");
        let outcome =
            ENGINE.run(&[Pass::from_text("grow.dl", &rules).unwrap()], "f.ll", &module).unwrap();
        assert_eq!(outcome.text, module);
        assert_eq!(outcome.reports[0].notes, ["the search of `@f` was cut short by its budget"]);
    }
}

#[test]
fn a_relation_that_never_settles_is_an_error() {
    let rules = r#"
        .decl longer(text: symbol)
        longer("ab").
        longer(cat(text, text)) :- longer(text).
        .edit e: delete(i) :- longer("c"), opcode(i, "call")."#;
    assert!(rewritten(rules, "ret i32 0").contains("`longer` was still growing"));
}

#[test]
fn a_rule_file_may_end_its_lines_in_any_way() {
    let (rules, module) =
        (include_str!("../examples/strength-reduce.dl"), include_str!("../examples/quarters.ll"));
    for ending in ["\r\n", "\r", "\n\n"] {
        assert!(
            try_rules(rules.trim_end().replace('\n', ending).as_str(), module)
                .unwrap()
                .contains("lshr")
        );
    }
}

#[test]
fn mistakes_in_rules_are_shown_in_place() {
    let files = [
        ".decl a(x: number)\na(1)\n.decl b(x: number)\nb(x) :- a(x) a(x).\n.frob\n",
        ".decl a(x: numbr)\n.decl b(x)\n.decl opcode(x: number)\n.type T <: T\n",
        ".decl a(x: number)\na(x) :- b(x).\na(x) :- a(x, 1).\na(y) :- a(x), y > x.\na(\"one\").\nopcode(1, \"add\").",
        ".decl a(v: value)\na(v) :- instruction(_, v).\na(v) :- opcode(v, _), !operand(v, n, _).",
        ".decl a(x: number)\n.decl b(x: number)\na(1) :- !b(1).\nb(x) :- a(x).",
        ".op f(a): \"i32\" = \"freeze {a}\".\n.op g(a): \"i32\" cost 1 = \"freeze {b}\".\n.op h(a: value): \"i32\" cost 1 = \"freeze {a}\".",
        ".op f(a): \"i32\" cost 1 = \"freeze {a}\".\n.rewrite r: f(a) => f(b).\n.rewrite s: f(a) => 1.\n.rewrite t in 1: f(a) => a.\n.edit e: drop(i) :- opcode(i, _).",
        ".include \"nowhere.dl\"\n.decl a(x: number)\na(4294967296).\na(\"open",
        ".layout \"p:x\"",
        ".op r(): \"gr32\" = register.\nbarrier(name) :- opcode(_, name).",
        ".decl a(n: number)\n.decl b(n: number)\n.decl s(t: symbol)\n.ordered a by b\n.ordered s by b\nb(n) :- a(n).\na(1).",
    ];
    assert_snapshot!(
        files
            .map(|rules| Pass::from_text("test.dl", rules).err().expect(rules))
            .iter()
            .join("\n\n")
    );
}

#[test]
fn rules_that_would_break_the_ir_are_errors() {
    let body = "%a = mul i32 %x, 2\ncall void @g(i32 %a)\nret i32 %a";
    let rules = [
        r#".rewrite widen: mul(_, _) => number("i64", 0)."#,
        r#".op typo(a): "i32" cost 0 = "freez {a}". .rewrite r: mul(a, _) => typo(a)."#,
        r#".edit e: delete(i) :- opcode(i, "mul")."#,
        r#".edit e: delete(i) :- opcode(i, "ret")."#,
        r#".edit e: insert(i, add(i, i)) :- opcode(i, "mul")."#,
        r#".edit e: insert(i, number("i32", 0)) :- opcode(i, "mul")."#,
        r#".edit e: insert(i + 1, add(i, i)) :- opcode(i, "call")."#,
        r#".edit e: delete(i + 1000) :- opcode(i, "call")."#,
    ];
    assert_snapshot!(rules.map(|rules| rewritten(rules, body)).join("\n\n"));
}

#[test]
fn rules_just_within_the_limits_run() {
    let chain: String =
        (1..9000).map(|n| format!(".decl r{n}(i: value) r{n}(i) :- r{}(i).\n", n - 1)).collect();
    let rules = format!(
        r#"{chain} .decl r0(i: value) r0(i) :- opcode(i, "sdiv").
        .term deep(v, n: number)
        .rewrite end: deep(v, 0) => v.
        .rewrite more: deep(v, n) => deep(v, n - 1) :- n > 0.
        .rewrite r: i => deep(x, 990) :- r8999(i), operand(i, 0, x)."#
    );
    assert_eq!(rewritten(&rules, "%a = sdiv i32 %x, 1\nret i32 %a"), "ret i32 %x");
}

#[test]
fn one_operand_can_be_rewired() {
    let module =
        "define void @f(ptr %a, ptr %b) {\n  call void %a(ptr %a, ptr %a)\n  ret void\n}\n";
    for (index, call) in
        ["%a(ptr %b, ptr %a)", "%a(ptr %a, ptr %b)", "%b(ptr %a, ptr %a)"].iter().enumerate()
    {
        let rules =
            format!(r#".edit e: rewire(i, {index}, b) :- opcode(i, "call"), argument(b, _, 1)."#);
        assert!(try_rules(&rules, module).unwrap().contains(call));
    }
}

#[test]
fn a_stage_repeats_until_nothing_changes() {
    let module = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n";
    let rules = |guard: &str| {
        format!(
            r#".include "lib/arithmetic.dl"
            .stage count repeats
            .rewrite r: i @ add(x, c) => add(x, number("i32", n + 1)) :- int(c, n){guard}.
            cost(i, 9) :- opcode(i, "add")."#
        )
    };
    assert!(try_rules(&rules(", n < 7"), module).unwrap().contains("add i32 %x, 7"));
    let error = try_rules(&rules(""), module).unwrap_err().to_string();
    assert!(error.contains("still changing `@f` after 100 times"), "{error}");
}

#[test]
fn a_deletion_can_take_a_whole_cycle() {
    let module = "define void @f() {\ne:\n  br label %l\nl:\n  %p = phi i32 [ 0, %e ], [ %n, %l ]\n  \
                  %n = add i32 %p, 1\n  br label %l\n}\n";
    let text = try_rules(r#".edit e: delete(i) :- type(i, "i32"), instruction(i, _)."#, module);
    assert!(text.unwrap().contains("l:\n  br label %l"));
}

#[test]
fn the_whole_language_is_open_to_a_pass() {
    let rules = r#"
        #define IS(i, name) opcode(i, #name)
        .type Pair = [first: value, second: value]
        .comp Operands { .decl of(i: value, both: Pair) of(i, [a, b]) :- operand(i, 0, a), operand(i, 1, b). }
        .init operands = Operands
        .decl small(n: number) inline
        small(n) :- to_float(n) < 1.5.
        .decl idle(i: value, x: value)
        idle(i, x) :- operands.of(i, [x, k]), int(k, n), small(n + 1), n >= 0.
        .rewrite r: i => x :- idle(i, x), (IS(i, or); opcode(i, name), match("x.r", name))."#;
    let body = "%a = or i32 %x, 0\n%b = xor i32 %a, 0\n%d = xor i32 %b, 1\nret i32 %d";
    assert_eq!(rewritten(rules, body), "%d = xor i32 %x, 1\nret i32 %d");
}

#[test]
fn the_words_of_the_wider_language_can_still_be_names() {
    let rules = r#"
        .type float <: number
        .decl match(a: float, b: number)
        inline(3).
        .decl inline(n: number)
        .decl range(n: number)
        match(1, 2).
        range(nil + lnot) :- match(_, mean), nil = mean - count : inline(_), inline(lnot), true = 1, true > 0.
        .rewrite r: add(a, k) => a :- int(k, n), range(n)."#;
    assert_eq!(rewritten(rules, "%a = add i32 %x, 4\nret i32 %a"), "ret i32 %x");
}

//! What running the output cannot show: metadata, syntax, and where the pass holds back.

use crate::common::{apply, verify};
use crate::{reckless, shipped};

const FEATURES: &str = "+hvxv66,+hvx-length128b";

/// Four neighbouring loads from `%a` with these tags, and `middle` between the second and third.
fn four_loads(tags: [&str; 4], middle: &str) -> String {
    let mut text = "define <32 x i32> @f(ptr %a, ptr %b) #0 {\n".to_owned();
    for (k, tags) in tags.iter().enumerate() {
        text += if k == 2 { middle } else { "" };
        text += &format!(
            "\n  %p{k} = getelementptr i8, ptr %a, i32 {}\n  %v{k} = load <32 x i32>, ptr %p{k}, align 1{tags}\n",
            128 * k
        );
    }
    text + &format!(
        r#"  %s = add <32 x i32> %v0, %v1
  %t = add <32 x i32> %v2, %v3
  %u = xor <32 x i32> %s, %t
  ret <32 x i32> %u
}}
declare void @opaque()
declare void @endless() nounwind memory(none)
declare void @harmless() nounwind willreturn memory(read)
attributes #0 = {{ "target-features"="{FEATURES}" }}
!0 = !{{!"root"}}
!1 = !{{!"char", !0, i64 0}}
!2 = !{{!"int", !1, i64 0}}
!3 = !{{!"short", !1, i64 0}}
!4 = !{{!1, !1, i64 0}}
!5 = !{{!2, !2, i64 0}}
!6 = !{{!3, !3, i64 0}}
!7 = distinct !{{!7}}
!8 = distinct !{{!8, !7}}
!9 = !{{!8}}
"#
    )
}

fn sectors(text: &str) -> usize {
    text.matches("align 128").count()
}

#[test]
fn loads_are_grouped_only_across_what_cannot_matter() {
    let int = ", !tbaa !5, !alias.scope !9";
    let middles = [
        ("", true),
        ("store i16 0, ptr %b, !tbaa !6", true),
        ("store i32 0, ptr %b, !tbaa !5", false),
        ("store i8 0, ptr %b, !tbaa !4", false),
        ("store i8 0, ptr %b, !noalias !9", true),
        ("store i8 0, ptr %b, !alias.scope !9", false),
        ("store i8 0, ptr %p1", true),
        ("%over = getelementptr i8, ptr %a, i32 256\n store i8 0, ptr %over", false),
        ("%slot = alloca i8\n store i8 0, ptr %slot", true),
        ("call void @opaque()", false),
        ("call void @endless()", false),
        ("call void @harmless()", true),
        ("fence acquire", false),
        ("load atomic i8, ptr %b acquire, align 1", false),
    ];
    for (middle, grouped) in middles {
        assert_eq!(
            sectors(&apply(&reckless(), &four_loads([int; 4], middle))),
            if grouped { 5 } else { 6 },
            "{middle}"
        );
    }
}

#[test]
fn a_pointer_is_traced_through_a_few_selects_but_not_through_many() {
    let through = |selects: usize, last: &str| {
        let mut middle =
            format!("%slot = alloca i8\n %q0 = select i1 undef, ptr %slot, ptr {last}\n");
        (0..selects).for_each(|k| {
            middle += &format!("%q{} = select i1 undef, ptr %q{k}, ptr %slot\n", k + 1)
        });
        sectors(&apply(
            &reckless(),
            &four_loads([""; 4], &format!("{middle} store i8 0, ptr %q{selects}")),
        ))
    };
    assert_eq!(
        [through(3, "%slot"), through(3, "%b"), through(30, "%b"), through(30, "%slot")],
        [5, 6, 6, 6]
    );
}

#[test]
fn only_tags_that_every_member_has_are_kept() {
    let (both, other) = (", !tbaa !5, !noalias !9", ", !tbaa !6, !noalias !9");
    let text = apply(&shipped(), &four_loads([both, both, other, both], ""));
    assert_eq!(text.matches("align 128, !noalias !9\n").count(), 5, "{text}");
}

#[test]
fn two_loads_do_not_pay_and_four_do() {
    let split = four_loads([""; 4], "call void @opaque()");
    assert_eq!(apply(&shipped(), &split), split);
    assert_eq!(sectors(&apply(&shipped(), &four_loads([""; 4], ""))), 5);
}

#[test]
fn functions_without_hvx_are_left_alone() {
    let module = four_loads([""; 4], "");
    let others = [
        module.replace(FEATURES, "+avx2"),
        module.replace(FEATURES, "+hvxv66"),
        module.replace(FEATURES, &format!("{FEATURES},-hvx-length128b")),
        module.replace("#0 {", "noinline optnone #0 {"),
        module.replace("x i32>", "x float>").replace("add <", "fadd <").replace("xor <", "fsub <"),
        format!("target datalayout = \"e-p:64:64\"\n{module}"),
    ];
    others.iter().for_each(|other| assert_eq!(&apply(&reckless(), other), other));
}

/// The last load is aligned, but might never run, so it says nothing of the others.
#[test]
fn alignment_is_not_learned_from_an_access_that_may_not_run() {
    let aligned = "%w = load <32 x i32>, ptr %a, align 128\n  ret";
    let with = |before: &str| {
        apply(
            &reckless(),
            &four_loads([""; 4], "").replace("  ret ", &format!("{before}\n  {aligned} ")),
        )
    };
    assert!(!with("").contains("inttoptr"));
    assert!(with("call void @endless()").contains("inttoptr"));
    assert!(
        with("br i1 undef, label %then, label %else\nelse:\n  unreachable\nthen:")
            .contains("inttoptr")
    );
}

/// A loop over `%a` and `%d`, after another that computes `%sum`.
fn looping(parameters: &str, body: &str) -> String {
    let text = four_loads([""; 4], "");
    format!(
        "define void @f({parameters}, i1 %again) #0 {{
entry:
  br label %first
first:
  %partial = phi <32 x i32> [ zeroinitializer, %entry ], [ %sum, %first ]
  %sum = xor <32 x i32> %partial, splat (i32 1)
  br i1 %again, label %first, label %loop
loop:
  %i = phi i32 [ 0, %first ], [ %next, %loop ]
  %from = getelementptr i8, ptr %a, i32 %i
  %beside = getelementptr i8, ptr %from, i32 4
  %to = getelementptr i8, ptr %d, i32 %i
  {body}
  %next = add i32 %i, 128
  br i1 %again, label %loop, label %exit
exit:
  ret void
}}
declare void @llvm.experimental.noalias.scope.decl(metadata) nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32) nounwind willreturn memory(argmem: readwrite)
{}",
        &text[text.find("attributes").unwrap()..]
    )
}

#[test]
fn an_invariant_vector_is_never_held_in_a_phi() {
    let holds = |value: &str| {
        let body = format!(
            "%v = load <32 x i32>, ptr %from, align 128\n  store <32 x i32> {value}, ptr %to, align 1"
        );
        apply(&reckless(), &looping("ptr noalias %d, ptr %a", &body)).contains("%held")
    };
    assert_eq!(["%v", "%sum", "zeroinitializer"].map(holds), [true, false, false]);
}

#[test]
fn a_loop_that_runs_downwards_streams_too() {
    let body =
        "%v = load <32 x i32>, ptr %from, align 1\n  store <32 x i32> %v, ptr %to, align 128";
    let text = looping("ptr noalias %d, ptr %a", body).replace("%i, 128", "%i, -128");
    assert!(apply(&reckless(), &text).contains("%last_sector"));
}

#[test]
fn scopes_declared_in_a_loop_do_not_hold_across_its_turns() {
    let declaration = "call void @llvm.experimental.noalias.scope.decl(metadata !9)";
    let run = |parameters: &str, first: &str| {
        let body = format!(
            "{first}
  %v = load <32 x i32>, ptr %from, align 1, !tbaa !5
  %w = load <32 x i32>, ptr %beside, align 1, !alias.scope !9
  %x = add <32 x i32> %v, %w
  store <32 x i32> %x, ptr %to, align 128, !tbaa !6, !noalias !9"
        );
        apply(&reckless(), &looping(parameters, &body)).contains("%last_sector")
    };
    assert!(run("ptr %d, ptr %a", ""));
    assert!(!run("ptr %d, ptr %a", declaration));
    assert!(run("ptr noalias %d, ptr %a", declaration));
    assert!(run("ptr %d, ptr %a", "call void @llvm.prefetch.p0(ptr %a, i32 0, i32 3, i32 1)"));
}

/// Masked accesses as LLVM 15 to 21 write them.
fn old_masked() -> String {
    format!(
        r#"define void @f(ptr noalias %d, ptr noalias %a, <128 x i1> %m) #0 {{
  %a1 = getelementptr i8, ptr %a, i32 128
  %d1 = getelementptr i8, ptr %d, i32 128
  %x = call <128 x i8> @llvm.masked.load.v128i8.p0(ptr %a, i32 1, <128 x i1> %m, <128 x i8> zeroinitializer)
  %y = call <128 x i8> @llvm.masked.load.v128i8.p0(ptr %a1, i32 1, <128 x i1> %m, <128 x i8> %x)
  call void @llvm.masked.store.v128i8.p0(<128 x i8> %x, ptr %d, i32 1, <128 x i1> %m)
  call void @llvm.masked.store.v128i8.p0(<128 x i8> %y, ptr %d1, i32 1, <128 x i1> %m)
  ret void
}}
declare <128 x i8> @llvm.masked.load.v128i8.p0(ptr, i32, <128 x i1>, <128 x i8>) argmemonly nounwind readonly willreturn
declare void @llvm.masked.store.v128i8.p0(<128 x i8>, ptr, i32, <128 x i1>) argmemonly nounwind writeonly willreturn
attributes #0 = {{ "target-features"="{FEATURES}" }}
"#
    )
}

#[test]
fn masked_loads_keep_the_module_s_syntax() {
    let text = apply(&reckless(), &old_masked());
    assert_eq!(text.matches(", i32 128, <128 x i1> %").count(), 3, "{text}");
    assert!(
        text.contains("%y = select <128 x i1> %m, ")
            && !text.contains("call void @llvm.masked.store")
    );
}

#[test]
#[ignore = "needs LLVM 15, 19 and 22"]
fn older_releases_accept_the_output() {
    let blur = include_str!("../../examples/blur.ll").replace("memory(none)", "readnone");
    for module in [old_masked(), blur] {
        let text = apply(&reckless(), &module);
        [15, 19, 22].into_iter().for_each(|release| verify(release, &text));
    }
}

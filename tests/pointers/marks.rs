//! Loads called `%yes...` must be marked, and no others.

use itertools::Itertools;

use super::{marked, spelled};

const REST: &str = r#"
@g = addrspace(1) global [4 x i32] zeroinitializer
@h = addrspace(1) global i32 0
@also = alias i32, G @h
@tile = addrspace(3) global i32 poison
declare void @unknown(...)
declare G @peek(P) memory(read)
declare void @_Z7barrierj(i32)
declare void @_Z13barrier_storePU3AS1i(G)
define void @put(G %p) {
  store i32 0, G %p
  ret void
}
define weak void @replaceable(G %p) {
  ret void
}
define void @variadic(i32 %n, ...) {
  ret void
}
define void @sync() {
  fence acquire
  ret void
}
define i32 @get(G %p) {
  %v = load i32, G %p
  ret i32 %v
}
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"outer", !3, i64 0, !4, i64 4}
!6 = !{!"another root"}
!7 = !{!"stranger", !6, i64 0}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!5, !2, i64 4}
!16 = !{!5, !2, i64 8}
!17 = !{!7, !7, i64 0}
"#;

/// `%a` and `%b` may overlap, `%r` and `%s` are `noalias`, and `;` ends a line.
#[track_caller]
fn check(body: &str) {
    let body = body.replace(';', "\n");
    let module = spelled(&format!(
        "define amdgpu_kernel void @k(G %a, G %b, G noalias %r, G noalias %s, L %l, i64 %n) {{
         %slot = alloca G, addrspace(5)\n%copy = alloca G, addrspace(5)\n{body}\nret void\n}}{REST}"
    ));
    let names = body.lines().filter_map(|line| line.split_whitespace().next());
    assert_eq!(marked(&module), names.filter(|name| name.starts_with("%yes")).collect_vec());
}

#[test]
fn only_plain_global_loads_of_the_kernel_itself() {
    check(
        "%yes = load i32, G %r; %v = load volatile i32, G %r; %w = load i32, L %l
         %x = call i32 @get(G %r); %y = load atomic i32, G %s unordered, align 4",
    );
}

#[test]
fn other_address_spaces_are_apart() {
    check(
        "store i32 0, L %l; store i32 0, ptr addrspacecast (L @tile to ptr); store i32 0, P %slot
         %p = inttoptr i64 %n to L; store i32 0, L %p; %yes = load i32, G %a
         %flat = addrspacecast G %b to ptr; store i32 0, ptr %flat; %v = load i32, G %a",
    );
}

#[test]
fn constant_offsets_separate_accesses_to_one_object_only() {
    check(
        "%a4 = getelementptr i8, G %a, i64 4; %a7 = getelementptr i8, G %a, i64 7
         %b8 = getelementptr i8, G %b, i64 8; store i32 0, G %a4
         %yes = load i32, G %a; %v = load i64, G %a; %w = load i8, G %a7; %x = load i8, G %b8",
    );
    check(
        "%far = getelementptr i8, G %r, i64 4294967300
         %back = getelementptr i8, G %far, i64 -4294967296
         store i32 0, G %back; %r4 = getelementptr i8, G %r, i64 4; %v = load i32, G %r4",
    );
    check("%p = getelementptr i32, G %a, i64 1; call void @put(G %p); %yes = load i32, G %a");
    check("call void @put(G %r); call void @put(G %s); %v = load i32, G %r; %w = load i32, G %s");
}

#[test]
fn memory_intrinsics_write_their_length() {
    let loads = "%r7 = getelementptr i8, G %r, i64 7; %r8 = getelementptr i8, G %r, i64 8
        %v = load i8, G %r7; %yes1 = load i8, G %s";
    let copy = |length| format!("call void @llvm.memcpy.p1.p1.i64(G %r, G %s, i64 {length}, i1 0)");
    check(&format!("{}; {loads}; %yes2 = load i8, G %r8", copy("8")));
    check(&format!("{}; {loads}; %w = load i8, G %r8", copy("%n")));
    check(&format!("call void @llvm.memset.p1.i64(G %r, i8 0, i64 -1, i1 0); {loads}"));
    check(&format!(
        "call void @llvm.masked.store.v8i8.p1(<8 x i8> poison, G %r, <8 x i1> poison); {loads}"
    ));
}

#[test]
fn variables_alias_arguments_but_not_each_other() {
    check(
        "store i32 0, G @g; %yes1 = load i32, G @h; %v = load i32, G %a; %w = load i32, G @g
         %yes2 = load i32, G getelementptr (i32, G @g, i64 1); %yes3 = load i32, G %r",
    );
    check("store i32 0, G %a; %v = load i32, G @h");
    check("store i32 0, G @also; %v = load i32, G @h");
    check("call void @put(G @h); %v = load i32, G @h; %w = load i32, G @also");
}

#[test]
fn types_follow_struct_paths() {
    let apart = [(11, 12), (13, 14), (13, 16), (14, 15), (12, 15)];
    let together = [(11, 11), (10, 12), (10, 16), (11, 14), (13, 15), (14, 16), (11, 17)];
    for (name, pairs) in [("%yes", &apart[..]), ("%v", &together)] {
        for (x, y) in pairs.iter().flat_map(|&(x, y)| [(x, y), (y, x)]) {
            check(&format!("store i32 0, G %a, !tbaa !{x}; {name} = load i32, G %b, !tbaa !{y}"));
        }
    }
}

#[test]
fn after_an_acquire_only_untouched_noalias_buffers_are_clean() {
    for acquire in [
        "fence seq_cst",
        "call void @sync()",
        "call void @_Z7barrierj(i32 1)",
        "%t = cmpxchg L %l, i32 0, i32 1 monotonic acquire, !tbaa !12",
    ] {
        check(&format!(
            "%yes1 = load i32, G %a; {acquire}; %v = load i32, G %a, !tbaa !11
             %yes2 = load i32, G %r; %w = load i32, G %s; store i32 0, G %s"
        ));
    }
    check("fence release; call void @llvm.amdgcn.s.barrier(); %yes = load i32, G %a");
}

#[test]
fn an_opaque_write_reaches_what_escapes() {
    for escape in [
        "store G %r, L %l",
        "%t = atomicrmw xchg L %l, G %r monotonic",
        "%t = ptrtoint G %r to i64; %u = xor i64 %t, 1; store i64 %u, L %l",
        "store G %r, P %slot; store P %slot, L %l",
        "store G %r, P %slot; call void @llvm.memcpy.p3.p5.i64(L %l, P %slot, i64 8, i1 0)",
        "store G %r, P %slot; store P %slot, P %copy; %t = call G @peek(P %copy)",
        "call void (i32, ...) @variadic(i32 0, G %r)",
    ] {
        check(&format!(
            "{escape}; %yes1 = load i32, G %r; %p = load G, L %l; store i32 0, G %p
             %v = load i32, G %r; %w = load i32, G %a; %yes2 = load i32, G %s"
        ));
        check(&format!("{escape}; store i32 0, G %r; %p = load G, L %l; %v = load i32, G %p"));
    }
}

#[test]
fn a_pointer_is_followed_through_every_disguise() {
    for disguise in [
        "%t = ptrtoint G %r to i64; %u = add i64 %t, %n; %p = inttoptr i64 %u to G",
        "%t = insertelement <2 x G> poison, G %r, i64 0; %p = extractelement <2 x G> %t, i64 %n",
        "%t = insertvalue { G } poison, G %r, 0; %p = extractvalue { G } %t, 0",
        "%p = call G @llvm.ptrmask.p1.i64(G %r, i64 -4)",
        "store G %r, P %slot; call void @llvm.memcpy.p5.p5.i64(P %copy, P %slot, i64 8, i1 0)
         %p = load G, P %copy",
        "store G %r, P %slot; %p = atomicrmw xchg P %slot, G null monotonic",
    ] {
        check(&format!("{disguise}; store i32 0, G %p; %v = load i32, G %r; %yes = load i8, G %s"));
    }
    check(
        "store G %s, P %slot; store i64 %n, P %slot; %p = load G, P %slot; store i32 0, G %p
         %v = load i32, G %a",
    );
}

#[test]
fn unknown_code_is_feared() {
    for call in [
        "call void (...) @unknown(G %r)",
        "call void @replaceable(G %r)",
        "call void @_Z13barrier_storePU3AS1i(G %r)",
        "call void asm \"\", \"s\"(G %r)",
        "%f = inttoptr i64 %n to ptr; call void %f(G %r)",
        "%t = call i32 @llvm.amdgcn.global.atomic.csub.i32.p1(G %r, i32 1)",
    ] {
        check(&format!("{call}; %v = load i32, G %r; %w = load i32, G %a; %yes = load i32, G %s"));
    }
}

#[test]
fn there_is_no_walk_limit() {
    let step = |n| {
        format!(
            "%c{n} = icmp eq i64 %n, {n}; br i1 %c{n}, label %t{n}, label %j{n}; t{n}:
             %p{n} = getelementptr i32, G %a, i64 {n}; store i32 0, G %p{n}; br label %j{n}; j{n}:
             %q{n} = getelementptr i32, G %a, i64 {}; %yes{n} = load i32, G %q{n}",
            n + 1
        )
    };
    check(&((0..3000).map(step).join(";") + "; %v = load i32, G %a"));
}

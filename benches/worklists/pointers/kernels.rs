//! Kernels much as clang writes them: loops, guarded stores, tiles, and a few shared helpers.

use fastrand::Rng;
use itertools::Itertools;

const G: &str = "ptr addrspace(1)";
const KERNELS_PER_LIBRARY: usize = 8;

/// `size` kernels of about 50 instructions. The same size gives the same text.
pub fn module(size: usize) -> String {
    let mut random = Rng::with_seed(size as u64);
    let mut text = String::from(
        "target triple = \"amdgcn-amd-amdhsa\"
declare i32 @llvm.amdgcn.workitem.id.x() nounwind willreturn memory(none)
declare void @_Z7barrierj(i32)
",
    );
    for index in 0..size {
        if index % KERNELS_PER_LIBRARY == 0 {
            text += &library(index / KERNELS_PER_LIBRARY);
        }
        text += &kernel(index, &mut random);
    }
    text
}

fn library(n: usize) -> String {
    format!(
        "define {G} @row{n}({G} %p, i32 %i) {{
entry:
  %q = getelementptr [16 x i32], {G} %p, i32 %i
  ret {G} %q
}}
define i32 @fetch{n}({G} %p, i32 %i) {{
entry:
  %q = call {G} @row{n}({G} %p, i32 %i)
  %v = load i32, {G} %q
  ret i32 %v
}}
define void @bump{n}({G} %p, i32 %i) {{
entry:
  %v = call i32 @fetch{n}({G} %p, i32 %i)
  store i32 %v, {G} %p
  ret void
}}
"
    )
}

fn kernel(index: usize, random: &mut Rng) -> String {
    let buffers = random.usize(3..10);
    let arguments = (0..buffers)
        .map(|n| format!("{G} {}%b{n}", if random.u8(..3) > 0 { "noalias " } else { "" }))
        .join(", ");
    let mut text = format!(
        "define amdgpu_kernel void @k{index}({arguments}, ptr addrspace(3) %tile, \
         ptr addrspace(4) %weights, i32 %n) {{
s0:
  %slot = alloca {G}, addrspace(5)
  %x0 = call i32 @llvm.amdgcn.workitem.id.x()
"
    );
    let sections = random.usize(3..10);
    for s in 0..sections {
        // Most kernels write only their first buffers.
        let written = if random.u8(..6) == 0 { buffers } else { 2 };
        let names = [random.usize(..written), random.usize(1..buffers), random.usize(1..buffers)];
        let body = section(random.u8(..40), names.map(|n| format!("%b{n}")))
            .replace('#', &s.to_string())
            .replace("%y", &format!("%x{}", s + 1))
            .replace('$', &(index / KERNELS_PER_LIBRARY).to_string());
        text += &format!("  {body}\n  br label %s{0}\ns{0}:\n", s + 1);
    }
    text + "  ret void\n}\n"
}

/// Computes `%y` from `%x#`. `#` is the section's number, and `$` the library's.
fn section(kind: u8, [out, a, b]: [String; 3]) -> String {
    let read = |pointer: &str| {
        format!("%p# = getelementptr i32, {G} {pointer}, i32 %x#\n  %y = load i32, {G} %p#")
    };
    let target = format!("%q# = getelementptr i32, {G} {out}, i32 %y");
    match kind {
        0 => format!("{}\n  {target}\n  store i8 1, {G} %q#", read(&a)),
        1 => format!("%y = atomicrmw add {G} {out}, i32 %x# monotonic"),
        2 => format!("%y = load volatile i32, {G} {a}"),
        3 => format!("%c# = icmp ult {G} {a}, {b}\n  %y = zext i1 %c# to i32"),
        4 | 5 => format!(
            "%c# = icmp slt i32 %x#, %n
  %e# = select i1 %c#, {G} {a}, {G} {b}
  {}",
            read("%e#")
        ),
        6..9 => format!(
            "store {G} {a}, ptr addrspace(5) %slot
  %e# = load {G}, ptr addrspace(5) %slot
  {}",
            read("%e#")
        ),
        9..12 => format!("%y = call i32 @fetch$({G} {a}, i32 %x#)"),
        12 | 13 => format!("call void @bump$({G} {out}, i32 %x#)\n  {}", read(&a)),
        14..20 => format!(
            "{}
  %t# = getelementptr i32, ptr addrspace(3) %tile, i32 %x#
  store i32 %y, ptr addrspace(3) %t#
  call void @_Z7barrierj(i32 1)",
            read(&a)
        ),
        20..27 => format!(
            "{}
  %c# = icmp slt i32 %y, %n
  br i1 %c#, label %then#, label %join#
then#:
  {target}
  store i32 %y, {G} %q#
  br label %join#
join#:",
            read(&a)
        ),
        _ => format!(
            "br label %loop#
loop#:
  %i# = phi i32 [ %x#, %s# ], [ %next#, %loop# ]
  %p# = getelementptr i32, {G} {a}, i32 %i#
  %v# = load i32, {G} %p#
  %w# = load i32, ptr addrspace(4) %weights
  %y = mul i32 %v#, %w#
  {}%next# = add i32 %i#, 1
  %c# = icmp slt i32 %next#, %n
  br i1 %c#, label %loop#, label %done#
done#:",
            if kind < 32 {
                format!("{target}\n  store i32 %y, {G} %q#\n  ")
            } else {
                String::new()
            }
        ),
    }
}

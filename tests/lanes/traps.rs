//! Code that looks dead and is not, and types whose lanes are not told apart.

use serde_json::json;

use super::{analyze, dead_lanes};

const DECLARATIONS: &str = "\
declare <2 x i8> @llvm.umax.v2i8(<2 x i8>, <2 x i8>)
declare <2 x i8> @llvm.genx.rdregioni.v2i8(<2 x i8>, i32, i32, i32, i16, i32)
declare <2 x i8> @llvm.genx.rdregioni.v2i8.i16(<2 x i8> noundef, i32, i32, i32, i16, i32)
declare <2 x i8> @llvm.genx.wrregioni.v2i8(<2 x i8>, <2 x i8>, i32, i32, i32, i16, i32, i1)
declare <2 x i8> @llvm.genx.read.predef.reg.v2i8(i32, <2 x i8>) nounwind willreturn readonly
declare <2 x i8> @pure(<2 x i8>) nounwind willreturn readnone
declare void @llvm.masked.store.v2i8.p0(<2 x i8>, ptr, <2 x i1>)
";

/// Lane 0 of `%r` is returned. Lane 1 of `%v` can go unless `body` needs it.
fn around(body: &str) -> String {
    format!(
        "{DECLARATIONS}define i8 @f(<2 x i8> %a, i8 %x, i16 %k, <2 x i1> %p) {{\n\
         %v = insertelement <2 x i8> %a, i8 %x, i32 1\n{body}\n\
         %e = extractelement <2 x i8> %r, i32 0\nret i8 %e\n}}\n"
    )
}

#[test]
fn a_lane_goes_where_poison_is_harmless() {
    for body in [
        "%r = udiv <2 x i8> %v, %a",
        "%r = sdiv <2 x i8> %v, <i8 -1, i8 3>",
        "%r = and <2 x i8> %v, <i8 0, i8 1>",
        "%r = freeze <2 x i8> %v",
        "%r = select <2 x i1> %p, <2 x i8> %v, <2 x i8> undef",
        "%r = call <2 x i8> @llvm.umax.v2i8(<2 x i8> %v, <2 x i8> %a)",
        "%r = call <2 x i8> @llvm.genx.rdregioni.v2i8(<2 x i8> %v, i32 0, i32 2, i32 1, i16 0, i32 0)",
    ] {
        assert!(!dead_lanes(&around(body)).contains("%v"), "{body}");
    }
}

#[test]
fn a_lane_stays_where_poison_would_do_harm() {
    for body in [
        "%r = udiv <2 x i8> %a, %v",
        "%r = urem <2 x i8> %a, %v",
        "%r = sdiv <2 x i8> %v, %a",
        "%r = sdiv <2 x i8> %v, <i8 3, i8 -1>",
        "%r = srem <2 x i8> %v, <i8 3, i8 255>",
        "%r = srem <2 x i8> %v, <i8 3, i8 u0xFF>",
        "%r = srem <2 x i8> %v, <i8 3, ; why\n i8 -1>",
        "%r = srem <2 x i8> %v, splat (i8 -1)",
        "%r = call noundef <2 x i8> @llvm.umax.v2i8(<2 x i8> %v, <2 x i8> %a)",
        "%r = call <2 x i8> @llvm.umax.v2i8(<2 x i8> noundef %v, <2 x i8> %a)",
        "%r = call <2 x i8> @llvm.genx.rdregioni.v2i8.i16(<2 x i8> %v, i32 0, i32 2, i32 1, i16 0, i32 0)",
        "%r = call <2 x i8> @llvm.genx.rdregioni.v2i8(<2 x i8> %v, i32 0, i32 2, i32 1, i16 %k, i32 0)",
        "%r = call <2 x i8> @llvm.genx.rdregioni.v2i8(<2 x i8> %v, i32 0, i32 0, i32 1, i16 0, i32 0)",
        "%r = call <2 x i8> @pure(<2 x i8> %v)",
        "%w = bitcast <2 x i8> %v to i16\n%r = bitcast i16 %w to <2 x i8>",
        "%m = and <2 x i8> %v, <i8 1, i8 0>\n%r = call <2 x i8> @pure(<2 x i8> %m)",
        "%s = select <2 x i1> %p, <2 x i8> %v, <2 x i8> undef\n%r = call <2 x i8> @pure(<2 x i8> %s)",
        "%y = extractelement <2 x i8> %v, i1 true\n%r = insertelement <2 x i8> %a, i8 %y, i16 %k",
        "%r = shufflevector <2 x i8> %v, <2 x i8> %a, <2 x i32> <i32 u0x1, i32 0>",
        "%r = freeze <2 x i8> %a\n\
         call void @llvm.masked.store.v2i8.p0(<2 x i8> %v, ptr null, <2 x i1> <i1 1, i1 undef>)",
        "%r = freeze <2 x i8> %a\n\
         call void @llvm.masked.store.v2i8.p0(<2 x i8> noundef %v, ptr null, <2 x i1> <i1 1, i1 0>)",
        "%r = freeze <2 x i8> %a\n\
         %old = call <2 x i8> @llvm.genx.read.predef.reg.v2i8(i32 8, <2 x i8> undef)\n\
         %w = call <2 x i8> @llvm.genx.wrregioni.v2i8(<2 x i8> %old, <2 x i8> %v, i32 0, i32 2, \
         i32 1, i16 0, i32 0, i1 true)",
    ] {
        let module = around(body);
        assert_eq!(dead_lanes(&module), module);
    }
}

#[test]
fn of_two_zeros_one_is_live() {
    let report = analyze(&around("%r = and <2 x i8> <i8 0, i8 1>, zeroinitializer")).json();
    let uses = &report["functions"][0]["uses"];
    assert_eq!([&uses[3]["mask"], &uses[4]["mask"]], [&json!(["00"]), &json!(["10"])]);
}

#[test]
fn huge_and_scalable_types_are_one_lane() {
    let vectors = ["<1025 x i8>", "<1048576 x i8>", "<2147483648 x i8>", "<vscale x 4 x i8>"];
    let arrays = ["[1048576 x i8]", "[2147483648 x i8]", "[18446744073709551615 x i8]"];
    let shapes = vectors.map(|ty| (ty, "element", "i32 ")).into_iter();
    for (ty, what, index) in shapes.chain(arrays.map(|ty| (ty, "value", ""))) {
        let module = format!(
            "define i8 @f({ty} %a, i8 %x) {{\n%v = insert{what} {ty} %a, i8 %x, {index}0\n\
             %w = insert{what} {ty} %v, i8 %x, {index}1\n\
             %r = extract{what} {ty} %w, {index}2\nret i8 %r\n}}\n"
        );
        assert_eq!(dead_lanes(&module), module);
        assert_eq!(analyze(&module).json()["functions"][0]["values"]["%a"], json!(["1"]));
    }
}

#[test]
fn types_that_nest_without_end_are_survived() {
    let deep: String = (0..50_000).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    for types in [deep + "%t50000 = type { i8 }", "%t0 = type { %t1 }\n%t1 = type { %t0 }".into()] {
        let module = format!("{types}\ndefine %t0 @f(%t0 %a) {{\nret %t0 %a\n}}\n");
        assert_eq!(analyze(&module).json()["functions"][0]["values"]["%a"], json!(["1"]));
    }
}

#[test]
fn only_a_short_splat_is_spelled_out() {
    let changed = |lanes: usize| {
        dead_lanes(&format!(
            "define i8 @f(<{lanes} x i8> %a) {{\n%v = add <{lanes} x i8> %a, splat (i8 1)\n\
             %r = extractelement <{lanes} x i8> %v, i32 1\nret i8 %r\n}}\n"
        ))
    };
    assert!(changed(3).contains("%a, <i8 poison, i8 1, i8 poison>"));
    assert!(changed(65).contains("%a, splat (i8 1)"));
}

#[test]
fn typed_pointers_have_lanes() {
    let module = "define i8* @f(i8* %p, i8* %q) {\n\
        %v = insertelement <2 x i8*> <i8* null, i8* null>, i8* %p, i32 0\n\
        %w = insertelement <2 x i8*> %v, i8* %q, i32 1\n\
        %r = extractelement <2 x i8*> %w, i32 0\nret i8* %r\n}\n";
    let changed = dead_lanes(module);
    assert!(changed.contains("<2 x i8*> poison, i8* %p") && !changed.contains("%w"), "{changed}");
}

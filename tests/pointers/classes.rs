//! One case for each rule of the classes and their ids.

use itertools::Itertools;
use serde_json::Value as Json;

use super::{CLASSES, REACH, analyze, spelled};

/// Each base with its classes and its id under `multi`, and then the errors.
pub fn summary(kernel: &Json) -> String {
    let texts = |list: &Json| {
        list.as_array().unwrap().iter().map(|text| text.as_str().unwrap().to_owned()).collect_vec()
    };
    let base = |base: &Json| {
        let (name, id) = (base["name"].as_str().unwrap(), &base["resource"]["multi"]);
        format!("{name} {}{id}", texts(&base["classes"]).iter().map(|c| format!("{c} ")).join(""))
    };
    kernel["bases"].as_array().unwrap().iter().map(base).chain(texts(&kernel["errors"])).join(", ")
}

fn classes(module: &str) -> String {
    let report = analyze(&CLASSES, &spelled(module)).json();
    report["kernels"].as_array().unwrap().iter().map(summary).join("; ")
}

fn kernel(arguments: &str, body: &str) -> String {
    format!("define amdgpu_kernel void @k({arguments}) {{\n{body}\nret void\n}}\n")
}

/// A kernel with arguments of these source types and access qualifiers.
fn typed(arguments: &[(&str, &str, &str)]) -> String {
    let list = arguments.iter().enumerate().map(|(n, (ty, ..))| format!("{ty} %a{n}")).join(", ");
    format!(
        "define amdgpu_kernel void @k({list}) !kernel_arg_base_type !0 \
         !kernel_arg_access_qual !1 {{\nret void\n}}\n!0 = !{{{}}}\n!1 = !{{{}}}\n",
        arguments.iter().map(|(_, name, _)| format!("!\"{name}\"")).join(", "),
        arguments.iter().map(|(.., access)| format!("!\"{access}\"")).join(", "),
    )
}

#[test]
fn a_slot_is_no_conflict_until_it_is_read() {
    let stores = "%s = alloca G, addrspace(5)\nstore G %a, P %s\nstore G %b, P %s";
    assert_eq!(classes(&kernel("G %a, G %b", stores)), "%a null, %b null");
    let read = format!("{stores}\n%p = load G, P %s");
    assert_eq!(classes(&kernel("G %a, G %b", &read)), "%a conflict raw 0, %b conflict raw 0");
}

#[test]
fn a_buffer_escapes_with_its_slot() {
    let body = "%s = alloca G, addrspace(5)\nstore G %a, P %s\ncall void @f(P %s)";
    let module = kernel("G noalias %a", body) + "declare void @f(P)";
    assert_eq!(classes(&module), "%a conflict raw 0");
}

#[test]
fn bytes_spread_through_comparisons_and_to_all_without_noalias() {
    let body = "store i16 0, G %a\n%v = load i32, G %b\n%t = icmp eq G %b, %c\n%w = load i8, G %d";
    assert_eq!(
        classes(&kernel("G noalias %a, G %b, G noalias %c, G noalias %d, G %e", body)),
        "%a byte 13, %b byte conflict 8, %c byte conflict 8, %d cacheable raw 11, %e null"
    );
}

#[test]
fn a_ninth_raw_buffer_shares_the_last_uav() {
    let arguments = (0..10).map(|n| format!("G %a{n}")).join(", ");
    let body = (0..10).map(|n| format!("store i32 0, G %a{n}")).join("\n");
    assert!(classes(&kernel(&arguments, &body)).ends_with("%a7 raw 7, %a8 raw 11, %a9 raw 11"));
}

#[test]
fn variables_follow_the_arguments_in_the_order_of_the_module() {
    let variables = "@z = addrspace(1) global i32 0\n@y = addrspace(1) global i32 0
        @x = addrspace(1) global i32 0\ndefine void @f() {\nstore i32 0, G @y\nret void\n}\n";
    let body = "store i32 0, G @y\ncall void @f()\nstore i32 0, G %a
        store i32 0, ptr addrspacecast (G @z to ptr)";
    let module = variables.to_owned() + &kernel("G %a", body);
    assert_eq!(classes(&module), "%a raw 0, @z raw 1, @y raw 2");
}

#[test]
fn a_shared_helper_does_not_mix_kernels_and_recursion_ends() {
    let helper = "define G @f(G %p) {\n%q = call G @f(G %p)\nret G %p\n}\n";
    let reads = kernel("G noalias %a", "%p = call G @f(G %a)\n%v = load i32, G %p");
    let writes = kernel("G noalias %b", "%p = call G @f(G %b)\nstore i8 0, G %p");
    let module = format!("{helper}{reads}{}", writes.replace("@k", "@l"));
    assert_eq!(classes(&module), "%a cacheable raw 11; %b byte 13");
}

#[test]
fn limits_are_errors_only_past_the_last_id() {
    for (argument, limit, error) in [
        (("G", "struct _counter32_t*", "none"), 8, "too-many-counters"),
        (("C", "image2d_t", "write_only"), 8, "too-many-images"),
        (("C", "image3d_t", "read_only"), 128, "too-many-images"),
    ] {
        assert!(classes(&typed(&vec![argument; limit])).ends_with(&format!(" {}", limit - 1)));
        assert!(classes(&typed(&vec![argument; limit + 1])).ends_with(error));
    }
}

#[test]
fn samplers_are_no_bases_and_a_struct_is_no_image() {
    let arguments = [("C", "sampler_t", "none"), ("C", "image_size*", "none"), ("L", "int*", "")];
    assert_eq!(classes(&typed(&arguments)), "%a1 2, %a2 1");
}

#[test]
fn an_uncached_load_has_its_reasons() {
    let body = "%p = load G, G %a\n%v = load i32, G %p\n%w = load volatile i32, G %a
        %x = load atomic i32, G %b monotonic, align 4\n%y = load i32, G %c\n%z = load i32, G null";
    let module = spelled(&kernel("G noalias %a, G noalias %b, G %c", body));
    let report = analyze(&REACH, &module).json();
    let loads = report["kernels"][0]["loads"].as_array().unwrap();
    assert_eq!(
        loads.iter().map(|load| &load["reasons"]).join(" ").replace('"', ""),
        "null [opaque] [volatile] [atomic,byte] [byte,write] [opaque]"
    );
}

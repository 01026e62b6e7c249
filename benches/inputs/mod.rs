//! Modules to time.

use std::fmt::Write;

const BLUR: &str = include_str!("../../examples/blur.ll");

/// Many small functions, each with a loop.
pub fn many_loops(count: usize) -> String {
    let function = &BLUR[BLUR.find("define").unwrap()..BLUR.find("declare").unwrap()];
    (1..count).fold(BLUR.to_owned(), |module, n| {
        module + &function.replace("@blur", &format!("@blur{n}"))
    })
}

/// One block that sums rows of six vectors, each row at an address of its own.
pub fn one_block(rows: usize) -> String {
    let mut text =
        "define void @rows(ptr noalias %out, ptr noalias %in, i32 %at0) #0 {\n".to_owned();
    for row in 0..rows {
        let mut sum = "zeroinitializer".to_owned();
        for k in 0..6 {
            writeln!(text, "  %i{row}.{k} = add i32 %at{row}, {}", 128 * k).unwrap();
            writeln!(text, "  %p{row}.{k} = getelementptr i8, ptr %in, i32 %i{row}.{k}").unwrap();
            writeln!(text, "  %v{row}.{k} = load <32 x i32>, ptr %p{row}.{k}, align 1").unwrap();
            writeln!(text, "  %s{row}.{k} = add <32 x i32> %v{row}.{k}, {sum}").unwrap();
            sum = format!("%s{row}.{k}");
        }
        writeln!(text, "  %q{row} = getelementptr i8, ptr %out, i32 %at{row}").unwrap();
        writeln!(text, "  store <32 x i32> {sum}, ptr %q{row}, align 1").unwrap();
        writeln!(text, "  %at{} = xor i32 %at{row}, {row}", row + 1).unwrap();
    }
    text + "  ret void\n}\n" + &BLUR[BLUR.find("attributes").unwrap()..]
}

/// Many copies of the one function of a MIR file, which is called `name`.
pub fn many_machine_functions(mir: &str, name: &str, count: usize) -> String {
    let define = mir.lines().find(|line| line.contains("define ")).unwrap();
    let (module, function) = mir.split_at(mir.find("---\nname").unwrap());
    let copies = |text: &str| {
        (0..count).map(|n| text.replace(name, &format!("{name}{n}")) + "\n").collect::<String>()
    };
    module.replace(define, &copies(define)) + &copies(function)
}

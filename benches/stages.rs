//! Each step of the road, and the whole of it through the library, on one thread.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use passlog::{Engine, Pass, Times};

const BLUR: &str = include_str!("../examples/blur.ll");

/// Many small functions, each with a loop.
fn many_loops(count: usize) -> String {
    let function = &BLUR[BLUR.find("define").unwrap()..BLUR.find("declare").unwrap()];
    (1..count).fold(BLUR.to_owned(), |module, n| {
        module + &function.replace("@blur", &format!("@blur{n}"))
    })
}

/// One block that sums rows of six vectors, each row at an address of its own.
fn one_block(rows: usize) -> String {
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

fn stages(criterion: &mut Criterion) {
    criterion.bench_function("compile hvx-align", |bencher| {
        bencher.iter(|| Pass::shipped("hvx-align").unwrap())
    });
    let (engine, passes) =
        (Engine::new(NonZeroUsize::new(1)).unwrap(), [Pass::shipped("hvx-align").unwrap()]);
    for (name, module) in [
        ("one loop", many_loops(1)),
        ("many loops", many_loops(200)),
        ("one block", one_block(200)),
    ] {
        let run = || engine.run(&passes, name, &module).unwrap();
        assert_ne!(run().text, module);
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes(module.len() as u64));
        group.bench_function("whole", |bencher| bencher.iter(run));
        // A step needs all those before it, so each is timed by the engine's own clock.
        for (index, (step, _)) in Times::default().steps().into_iter().enumerate() {
            let time = |runs| (0..runs).map(|_| run().reports[0].times.steps()[index].1).sum();
            group.bench_function(step, |bencher| bencher.iter_custom(time));
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = stages
}
criterion_main!(benches);

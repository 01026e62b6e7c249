//! Each step of the road, and the whole of it through the library, on one thread.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod inputs;

use std::num::NonZeroUsize;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use inputs::{many_loops, one_block};
use passlog::{Engine, Pass, Times};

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

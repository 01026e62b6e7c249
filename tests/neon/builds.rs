//! Builds C kernels with the pass and without, and runs both.

use std::ops::Range;

use itertools::{Itertools, izip};
use passlog::Pass;
use rayon::prelude::*;

use super::emulator::{Emulator, Target};
use super::kernels::{self, Kernel};
use crate::common::apply;

/// How many kernels share one run of each tool.
pub const BATCH: usize = 120;

/// The cost of one kernel on one target, without the pass and with it.
pub struct Build {
    pub name: String,
    pub before: usize,
    pub after: usize,
}

/// Builds the kernels both ways, and checks that both write the same.
pub fn build(
    target: Target,
    kernels: Vec<Kernel>,
    pass: impl FnOnce(&str) -> String,
) -> Vec<Build> {
    let emulator = Emulator::new(target, kernels.iter().map(|k| k.name.clone()).collect());
    let mir = emulator.select(&kernels.iter().map(|kernel| &kernel.text).join("\n"));
    let (old, new) = (emulator.run(&mir), emulator.run(&pass(&mir)));
    let builds = izip!(kernels, old, new).map(|(kernel, old, new)| {
        let name = format!("{} on {target:?}", kernel.name);
        assert!(old.count.others > 0 && old.written.iter().any(|&byte| byte != 0), "{name} idles");
        assert!(old.written == new.written, "{name} gives a wrong result\n{}", kernel.text);
        Build { name, before: old.count.cost(old.count), after: new.count.cost(old.count) }
    });
    builds.collect()
}

/// One kernel for each seed, for the targets by turns.
pub fn generated(seeds: Range<u64>) -> Vec<Build> {
    let pass = Pass::shipped("reg-sequence").unwrap();
    generated_with(seeds, |_, mir| apply(&pass, mir))
}

/// `pass` gets each batch, and its first seed.
pub fn generated_with(seeds: Range<u64>, pass: impl Fn(u64, &str) -> String + Sync) -> Vec<Build> {
    let build_share = |(index, target): (usize, Target)| {
        let seeds = seeds.clone().filter(|seed| *seed as usize % Target::ALL.len() == index);
        seeds
            .collect_vec()
            .chunks(BATCH)
            .flat_map(|seeds| {
                let kernels = seeds.iter().map(|&seed| kernels::generate(seed, target));
                build(target, kernels.collect(), |mir| pass(seeds[0], mir))
            })
            .collect_vec()
    };
    Target::ALL.into_par_iter().enumerate().flat_map(build_share).collect()
}

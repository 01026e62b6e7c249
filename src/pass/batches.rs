//! Which functions are solved together. That depends on the text alone, and not on the number of
//! threads, and so neither does the output.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use crate::ir::{Definition, Module};

/// Functions that start in one stretch of this size are a batch.
const BATCH_BYTES: u32 = 128 << 10;

/// With `follows_calls`, functions that name one another are all in one of their batches.
pub fn batches(module: &Module, follows_calls: bool) -> Vec<Vec<Definition>> {
    let definitions = module.definitions();
    let mut families = UnionFind::new(definitions.len());
    for (user, named) in if follows_calls { module.references() } else { Vec::new() } {
        families.union(user, named);
    }
    let homes =
        families.into_labeling().into_iter().map(|head| definitions[head].start / BATCH_BYTES);
    let sorted = homes.zip(definitions).sorted_by_key(|&(home, _)| home).collect_vec();
    let batches = sorted.chunk_by(|a, b| a.0 == b.0);
    batches.map(|batch| batch.iter().map(|(_, definition)| **definition).collect()).collect()
}

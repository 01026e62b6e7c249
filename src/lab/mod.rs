//! Measuring: passes beside LLVM's, and solvers beside each other.

pub mod bench;
pub mod compare;
pub mod llvm;
pub mod measure;
pub mod pipeline;
mod plan;
pub mod plot;
mod sweeper;
pub mod table;

//! The semi-naive evaluator. It sees rows of words, and has not heard of LLVM or of e-graphs.
//!
//! A [`Schedule`] is made once for a program. Each [`Database`] then solves it for one input, and
//! computes a relation only when something asks for it.

pub mod crepe;
mod database;
pub mod functors;
mod layouts;
mod machine;
pub mod order;
mod plan;
mod planner;
mod schedule;
mod table;
#[cfg(test)]
mod tests;
mod watch;
pub mod whole;

pub use self::crepe::Translation;
pub use database::{Database, Effort, Facts, Rows};
pub use schedule::Schedule;

/// For a thread that solves, which recurses from a relation to those that it reads. It is room for
/// the deepest recursion that the stated limits allow.
pub const STACK_BYTES: usize = 64 << 20;

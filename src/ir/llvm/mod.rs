//! LLVM IR text, as LLVM 15 to 22 print it.
//!
//! [`Module::scan`] reads everything but the function bodies, which [`Module::read`] then takes in
//! batches, so that threads can share them.

mod attributes;
mod call;
mod constant;
mod cursor;
mod function;
mod instruction;
mod module;
mod names;
mod reader;
mod scan;
mod spelling;
mod types;
mod typing;
mod writer;

pub use module::Module;
pub use writer::{spell, write_function};

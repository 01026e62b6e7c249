//! The `passlog` command.

mod cli;

#[global_allocator]
static ALLOCATOR: cli::memory::Memory = cli::memory::Memory;

fn main() {
    cli::run()
}

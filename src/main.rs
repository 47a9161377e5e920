//! The `corsac` command. It uses only the public library.

mod cli;

fn main() {
    cli::main()
}

/// Loading frees and allocates batches by the gigabyte. The system's allocator gives their pages back each time,
/// and faulting them in again costs as much as reading the files.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

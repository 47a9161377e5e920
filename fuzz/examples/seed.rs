//! Writes the seeds of each target to its corpus.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    for (target, seeds) in corsac_fuzz::seeds() {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        seeds
            .iter()
            .zip(0..)
            .try_for_each(|(seed, number)| fs::write(corpus.join(format!("seed-{number}")), seed))?;
    }
    Ok(())
}

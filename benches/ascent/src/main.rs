//! Transitive closure with Ascent's parallel evaluator: `ascent-peer EDGES.tsv`.
//!
//! Prints `FILE<TAB>tc:ascent<TAB>N pairs<TAB>T ms`. The time covers what Corsac's `evaluate` does: building
//! the indexes and reaching the fixpoint. `RAYON_NUM_THREADS` sets the number of threads.

use std::error::Error;
use std::time::Instant;

use ascent::ascent_par;

ascent_par! {
    struct Closure;

    relation edge(u32, u32);
    relation path(u32, u32);

    path(x, y) <-- edge(x, y);
    path(x, z) <-- path(x, y), edge(y, z);
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("usage: ascent-peer EDGES.tsv")?;
    let mut closure = Closure { edge: read_edges(&file)?.into_iter().collect(), ..Closure::default() };

    let start = Instant::now();
    closure.run();
    let ms = start.elapsed().as_secs_f64() * 1e3;

    println!("{file}\ttc:ascent\t{} pairs\t{ms:.2} ms", closure.path.len());
    Ok(())
}

/// The distinct edges of a file, since Ascent keeps any repeats in its input.
fn read_edges(file: &str) -> Result<Vec<(u32, u32)>, Box<dyn Error>> {
    let mut edges = Vec::new();
    for line in std::fs::read_to_string(file)?.lines() {
        let (from, to) = line.split_once('\t').ok_or_else(|| format!("{file}: no tab in {line:?}"))?;
        edges.push((from.parse()?, to.parse()?));
    }
    edges.sort_unstable();
    edges.dedup();
    Ok(edges)
}

//! Transitive closure and same generation.

use std::path::Path;

use ascent::ascent_par;

use crate::facts::read;
use crate::{Outcome, Result, timed};

ascent_par! {
    struct Closure;

    relation edge(u32, u32);
    relation path(u32, u32);

    path(x, y) <-- edge(x, y);
    path(x, z) <-- path(x, y), edge(y, z);
}

ascent_par! {
    struct SameGeneration;

    relation edge(u32, u32);
    relation sg(u32, u32);

    sg(x, y) <-- edge(p, x), edge(p, y), if x != y;
    sg(x, y) <-- sg(a, b), edge(a, x), edge(b, y);
}

pub fn closure(edges: &Path) -> Result<Outcome> {
    let mut program = Closure { edge: read::<2, _, _>(edges)?, ..Closure::default() };
    Ok(Outcome { time: timed(|| program.run()), rows: vec![("path", program.path.len())] })
}

pub fn same_generation(edges: &Path) -> Result<Outcome> {
    let mut program = SameGeneration { edge: read::<2, _, _>(edges)?, ..SameGeneration::default() };
    Ok(Outcome { time: timed(|| program.run()), rows: vec![("sg", program.sg.len())] })
}

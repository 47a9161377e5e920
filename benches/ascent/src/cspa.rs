//! Context-sensitive alias analysis.

use std::path::Path;

use ascent::ascent_par;

use crate::facts::read;
use crate::{Outcome, Result, timed};

ascent_par! {
    struct Aliases;

    relation assign(u32, u32);
    relation dereference(u32, u32);
    relation value_flow(u32, u32);
    relation value_alias(u32, u32);
    relation memory_alias(u32, u32);

    value_flow(x, x), memory_alias(x, x) <-- assign(x, _);
    value_flow(x, x), memory_alias(x, x) <-- assign(_, x);

    value_flow(x, y) <-- assign(x, y);
    value_flow(x, y) <-- memory_alias(z, y), assign(x, z);
    value_flow(x, y) <-- value_flow(x, z), value_flow(z, y);

    value_alias(x, y) <-- value_flow(z, x), value_flow(z, y);
    value_alias(x, y) <-- memory_alias(z, w), value_flow(z, x), value_flow(w, y);

    memory_alias(x, w) <-- value_alias(y, z), dereference(y, x), dereference(z, w);
}

pub fn aliases(folder: &Path) -> Result<Outcome> {
    let mut program = Aliases {
        assign: read::<2, _, _>(&folder.join("assign.facts"))?,
        dereference: read::<2, _, _>(&folder.join("dereference.facts"))?,
        ..Aliases::default()
    };
    let time = timed(|| program.run());
    let rows = vec![
        ("value_flow", program.value_flow.len()),
        ("value_alias", program.value_alias.len()),
        ("memory_alias", program.memory_alias.len()),
    ];
    Ok(Outcome { time, rows })
}

//! Classification of an OWL EL ontology.

use std::path::Path;

use ascent::ascent_par;

use crate::facts::read;
use crate::{Outcome, Result, timed};

ascent_par! {
    struct Ontology;

    relation named(u32);
    relation negative(u32);
    relation conjunction(u32, u32, u32);
    relation existential(u32, u32, u32);
    relation told(u32, u32);
    relation subrole(u32, u32);
    relation active(u32);
    relation link(u32, u32, u32);
    relation below(u32, u32);
    relation classified(u32, u32);

    active(c) <-- named(c);
    active(c) <-- link(_, _, c);
    link(c, r, f) <-- below(c, d), existential(d, r, f);

    below(c, c) <-- active(c);
    below(c, e) <-- below(c, d), told(d, e);
    below(c, a), below(c, b) <-- below(c, d), conjunction(d, a, b);
    below(c, d) <-- conjunction(d, a, b), negative(d), below(c, b), below(c, a);
    below(c, e) <-- below(f, d), existential(e, s, d), negative(e), link(c, r, f), subrole(r, s);

    classified(a, b) <-- below(a, b), named(b), named(a);
}

pub fn classify(folder: &Path) -> Result<Outcome> {
    let mut program = Ontology {
        named: read::<1, _, _>(&folder.join("named.facts"))?,
        negative: read::<1, _, _>(&folder.join("negative.facts"))?,
        conjunction: read::<3, _, _>(&folder.join("conjunction.facts"))?,
        existential: read::<3, _, _>(&folder.join("existential.facts"))?,
        told: read::<2, _, _>(&folder.join("told.facts"))?,
        subrole: read::<2, _, _>(&folder.join("subrole.facts"))?,
        ..Ontology::default()
    };
    let time = timed(|| program.run());
    let rows = vec![
        ("below", program.below.len()),
        ("link", program.link.len()),
        ("classified", program.classified.len()),
    ];
    Ok(Outcome { time, rows })
}

//! Recursion through `min` and `max`. Each round derives everything afresh from the best values so far, so
//! nothing that a worse value derived is left at the end.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::solve::Binding;
use super::{Fuel, Model, Relation, Stop};
use crate::syntax::{Fold, Grouping, Rule, atoms};
use crate::value::{Row, Value};

/// The functions that a layer takes a least or a greatest value for, in a rule that reads the layer.
pub fn improving(layer: &[Rule]) -> BTreeMap<&str, Fold> {
    let is_derived = |name| layer.iter().flat_map(|rule| &rule.heads).any(|head| head.predicate == name);
    let mut functions = BTreeMap::new();
    for rule in layer.iter().filter(|rule| atoms(&rule.body).any(|atom| is_derived(atom.predicate.as_str())))
    {
        let folds = match &rule.grouping {
            Some(Grouping::Accumulate(fold)) => vec![*fold],
            Some(Grouping::Aggregate(aggregates)) => aggregates.iter().map(|it| it.fold).collect(),
            _ => Vec::new(),
        };
        functions.extend(rule.heads.iter().map(|head| head.predicate.as_str()).zip(folds));
    }
    functions
}

impl Model {
    /// Applies the rules until none of `functions` gets a better value, and returns how many rounds gave one.
    pub(super) fn improve(
        &mut self,
        rules: &[Rule],
        functions: &BTreeMap<&str, Fold>,
        fuel: &mut Fuel,
    ) -> Result<usize, Stop> {
        let (offering, helping): (Vec<_>, Vec<_>) =
            rules.iter().cloned().partition(|rule| functions.contains_key(rule.heads[0].predicate.as_str()));
        let (start, mut best, mut rounds) = (self.clone(), BTreeMap::<(&str, Row), Value>::new(), 0);
        let mut offers = Vec::new();
        for &function in functions.keys() {
            offers.extend(start.rows(function).map(|row| (function, row.clone())));
        }
        loop {
            let before = best.clone();
            for (function, mut row) in offers {
                let offer = row.pop().expect("a function has a value");
                let held = best.entry((function, row)).or_insert(offer.clone());
                let choose = if functions[function] == Fold::Min { Value::min } else { Value::max };
                *held = choose(held.clone(), offer);
            }
            if rounds > 0 && best == before {
                return Ok(rounds - 1);
            }
            rounds += 1;

            *self = start.clone();
            self.relations.extend(functions.keys().map(|&name| (name.to_owned(), Rc::<Relation>::default())));
            for ((function, key), value) in &best {
                self.insert(function, key.iter().chain([value]).cloned().collect())?;
            }
            self.saturate(&helping, fuel)?;
            offers = self.group(&offering, fuel)?;
            for rule in offering.iter().filter(|rule| rule.grouping.is_none()) {
                for binding in self.solve(&rule.body, vec![Binding::new()], fuel)? {
                    let names = rule.heads.iter().map(|head| head.predicate.as_str());
                    offers.extend(names.zip(self.heads(rule, binding).unwrap_or_default()));
                }
            }
        }
    }
}

//! Chooses the classes of columns whose values are replaced by positions in a dictionary.

use corsac_kernel_ir::Domain;
use corsac_planner::ColumnClass;
use corsac_values::{Interner, Type, Value};
use rayon::prelude::*;

use corsac_primitives::packed::Narrow;
use corsac_primitives::packed::measure::Bitmap;

/// Values are scattered if their range is more than this many times their number.
const SCATTERED: u64 = 2;
/// Outside recursion, the most strings that a dictionary is made for.
const FEW_STRINGS: u64 = 1 << 16;

/// The distinct values of a class in ascending order, if it should have a dictionary. `columns` are those of
/// its columns that are loaded.
pub(super) fn choose(class: &ColumnClass, columns: &[&Narrow], interner: &Interner) -> Option<Vec<i64>> {
    let most = match class.ty {
        // Recursion is where a tuple's width is paid for many times over.
        Type::Int | Type::Float | Type::String if class.recursive => u64::MAX,
        // Such a column then takes a byte or two, and its groups fit a dense table.
        Type::String => FEW_STRINGS,
        _ => return None,
    };
    let constants = class.constants.iter().filter_map(|constant| match constant {
        Value::Int(value) => Some(*value),
        Value::Float(value) => Some(value.0),
        Value::String(text) => interner.find(text.as_bytes()),
        _ => None,
    });
    let constants = Narrow::of(&Vec::from_iter(constants));
    let parts = Vec::from_iter(columns.iter().copied().chain([&constants]).filter(|part| part.rows() > 0));
    let domains = parts.iter().map(|part| part.domain());
    let domain = domains.reduce(|a, b| Domain::range(a.min.min(b.min), a.max.max(b.max)))?;
    let suits = |distinct: u64| distinct <= most && domain.span() / SCATTERED >= distinct;

    if let Some(bitmap) = Bitmap::of_values(&parts, domain) {
        let value = |offset| domain.min.wrapping_add_unsigned(offset);
        return suits(bitmap.count()).then(|| bitmap.ones().map(value).collect());
    }
    let mut values: Vec<_> = parts.par_iter().flat_map(|part| part.par_values()).flatten_iter().collect();
    values.par_sort_unstable();
    values.dedup();
    values.shrink_to_fit();
    suits(values.len() as u64).then_some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dictionary(ty: Type, recursive: bool, values: &[i64], constants: &[i64]) -> Option<Vec<i64>> {
        let constants = constants.iter().copied().map(Value::Int).collect();
        let class = ColumnClass { columns: vec![], ty, constants, recursive };
        choose(&class, &[&Narrow::of(values)], &Interner::default())
    }

    #[test]
    fn only_scattered_values_get_a_dictionary() {
        let of = |values, constants| dictionary(Type::Int, true, values, constants);
        assert_eq!(of(&[], &[]), None);
        assert_eq!(of(&[1003, 1000, 1001, 1003], &[]), None);
        assert_eq!(of(&[130, 10, 130], &[20]), Some(vec![10, 20, 130]));
        assert_eq!(of(&[i64::MAX, i64::MIN], &[]), Some(vec![i64::MIN, i64::MAX]));
    }

    #[test]
    fn outside_recursion_only_a_few_strings_get_one() {
        assert_eq!(dictionary(Type::String, false, &[900, 3, 900], &[]), Some(vec![3, 900]));
        assert_eq!(dictionary(Type::Int, false, &[900, 3, 900], &[]), None);
        assert_eq!(dictionary(Type::Decimal, true, &[900, 3, 900], &[]), None);
        let many = Vec::from_iter((0..100_000).map(|at| at * 5));
        assert_eq!(dictionary(Type::String, false, &many, &[]), None);
        assert_eq!(dictionary(Type::String, true, &many, &[]), Some(many));
    }
}

//! What is known about the values in a column or a register.

/// A sorted list of distinct values, which stands for each of them by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DictionaryId(pub usize);

/// A range of integers, which are either values or positions in a dictionary.
///
/// A column stores each one as its offset from `min`, in as few bytes as the largest offset takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// The dictionary that the integers point into, if they are not themselves the values.
    pub dictionary: Option<DictionaryId>,
    /// The smallest integer.
    pub min: i64,
    /// The largest integer, at least `min`.
    pub max: i64,
}

impl Domain {
    /// Every integer.
    pub const FULL: Self = Self::range(i64::MIN, i64::MAX);
    /// The result of a test.
    pub const BOOLEAN: Self = Self::range(0, 1);
    /// Row numbers and row counts.
    pub const ROWS: Self = Self::range(0, i64::MAX);

    /// The plain values from `min` to `max`.
    pub const fn range(min: i64, max: i64) -> Self {
        Self { dictionary: None, min, max }
    }

    /// The largest offset.
    pub const fn span(self) -> u64 {
        self.max.abs_diff(self.min)
    }

    /// How many bits the largest offset takes.
    pub const fn bits(self) -> u32 {
        u64::BITS - self.span().leading_zeros()
    }

    /// How many bytes a column takes for each row: 1, 2, 4 or 8.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    /// Whether a 32-bit register holds every member.
    pub const fn is_narrow(self) -> bool {
        self.min >= i32::MIN as i64 && self.max <= i32::MAX as i64
    }

    /// Whether every member of `other` is a member of this domain.
    pub fn covers(self, other: Self) -> bool {
        self.dictionary == other.dictionary && self.min <= other.min && other.max <= self.max
    }

    /// The number of the last tuple when all tuples over `columns` are numbered from 0, in order; or
    /// `None` if that number needs more than 64 bits. A tuple's number is called its key.
    pub fn last_key(columns: impl IntoIterator<Item = Self>) -> Option<u64> {
        columns.into_iter().try_fold(0u64, |last, column| {
            let span = u128::from(column.span());
            u64::try_from(u128::from(last) * (span + 1) + span).ok()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_as_narrow_as_their_span() {
        let bytes = |min, max| Domain::range(min, max).bytes();
        assert_eq!([bytes(7, 7), bytes(-5, 250), bytes(-5, 251), bytes(0, 1 << 16)], [1, 1, 2, 4]);
        assert_eq!([bytes(1, 1 << 32), bytes(0, 1 << 32), Domain::FULL.bytes()], [4, 8, 8]);
    }

    #[test]
    fn keys_reach_exactly_64_bits() {
        let half = Domain::range(0, u32::MAX.into());
        assert_eq!(Domain::last_key([]), Some(0));
        assert_eq!(Domain::last_key([Domain::range(1, 3), Domain::range(-2, 2)]), Some(14));
        assert_eq!(Domain::last_key([half, half]), Some(u64::MAX));
        assert_eq!(Domain::last_key([Domain::range(4, 4), Domain::FULL]), Some(u64::MAX));
        assert_eq!(Domain::last_key([Domain::FULL, Domain::BOOLEAN]), None);
        assert_eq!(Domain::last_key([Domain::FULL, Domain::FULL]), None);
    }
}

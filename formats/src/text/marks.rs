//! Finds the bytes that give text its structure, 64 at a time.
//!
//! Cells are too short for a search to pay for its start. So one pass notes the marks of a whole block as
//! bits, and each cell costs only the removal of a bit.

const BLOCK: usize = 64;

/// A cursor over the line ends in some text, and three more bytes.
pub(super) struct Marks {
    bytes: [u8; 3],
    /// Where the next block starts.
    next_block: usize,
    /// The marks yet to be given in the block before it.
    bits: u64,
}

impl Marks {
    pub(super) fn new(bytes: [u8; 3]) -> Self {
        Self { bytes, next_block: 0, bits: 0 }
    }

    /// Forgets what it has seen, and goes on from `at`.
    pub(super) fn restart(&mut self, at: usize) {
        (self.next_block, self.bits) = (at, 0);
    }

    /// Passes the marks before `at`, which is after the last one given.
    #[inline]
    pub(super) fn skip_to(&mut self, at: usize) {
        match self.next_block.checked_sub(at) {
            Some(left @ 1..) => self.bits &= u64::MAX << (BLOCK - left),
            _ => self.restart(at),
        }
    }

    /// The position of the next mark.
    #[inline]
    pub(super) fn next(&mut self, text: &[u8]) -> Option<usize> {
        while self.bits == 0 {
            let rest = text.get(self.next_block..)?;
            self.bits = rest.first_chunk().map_or_else(|| self.in_tail(rest), |block| self.in_block(block));
            self.next_block += BLOCK;
        }
        let bit = self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(self.next_block - BLOCK + bit)
    }

    /// In a form that the compiler turns into vector instructions.
    #[inline(never)]
    fn in_block(&self, block: &[u8; BLOCK]) -> u64 {
        /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let [first, second, third] = self.bytes;
        let mut flags = [0; BLOCK];
        for (flag, &byte) in flags.iter_mut().zip(block) {
            *flag = u8::from(
                (byte == first) | (byte == second) | (byte == third) | (byte == b'\n') | (byte == b'\r'),
            );
        }
        let words =
            flags.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56);
        words.enumerate().fold(0, |bits, (at, word)| bits | word << (8 * at))
    }

    #[cold]
    fn in_tail(&self, tail: &[u8]) -> u64 {
        let mut block = [0; BLOCK];
        block[..tail.len()].copy_from_slice(tail);
        self.in_block(&block) & !(u64::MAX << tail.len())
    }
}

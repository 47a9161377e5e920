//! Loops over a batch, in forms that the compiler vectorises.

use std::sync::atomic::AtomicU64;

/// Runs `body` compiled for the widest vectors that help and that the processor has. The baseline of x86-64 cannot
/// compare 64-bit lanes. `body` must be `#[inline(always)]`.
#[inline(always)]
pub(super) fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(body) };
    }
    body()
}

/// Calls `visit` with each of `outputs` and the input beside it.
#[inline(always)]
pub(super) fn for_each<O, I>(
    outputs: &mut [O],
    inputs: impl IntoIterator<Item = I>,
    visit: impl Fn(&mut O, I),
) {
    vectorised(
        #[inline(always)]
        || {
            for (output, input) in outputs.iter_mut().zip(inputs) {
                visit(output, input);
            }
        },
    );
}

/// Starts to bring in the lines of some of `words`, unless all are few enough to be in the cache. A loop that does
/// nothing else keeps far more misses in flight than one that uses what it loads.
#[inline(always)]
pub(super) fn prefetch(words: &[AtomicU64], places: impl Iterator<Item = usize>) {
    const CACHED_WORDS: usize = 1 << 16;
    if words.len() <= CACHED_WORDS {
        return;
    }
    for word in places.filter_map(|at| words.get(at)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch has no effect on the program.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(word.as_ptr().cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        std::hint::black_box(word.load(std::sync::atomic::Ordering::Relaxed));
    }
}

/// Leaves in `kept` the `candidates` that pass `test`. It does not branch on the answer, so the cache
/// misses of many tests overlap.
#[inline(always)]
pub(super) fn select(
    candidates: impl ExactSizeIterator<Item = u32>,
    kept: &mut Vec<u32>,
    mut test: impl FnMut(usize) -> bool,
) {
    kept.resize(candidates.len(), 0);
    let mut count = 0;
    for at in candidates {
        kept[count] = at;
        count += usize::from(test(at as usize));
    }
    kept.truncate(count);
}

/// The positions of the `tests` that are not 0, as the start of `room`.
pub(super) fn passing<'a>(tests: &[i64], room: &'a mut Vec<u32>) -> &'a [u32] {
    const LANES: usize = 8;
    /// For each mask of lanes, the lanes that it has, and how many.
    static LISTS: [([u8; LANES], u8); 1 << LANES] = {
        let (mut lists, mut at) = ([([0; LANES], 0); 1 << LANES], 0);
        while at < LANES << LANES {
            let (mask, lane) = (at / LANES, at % LANES);
            if mask >> lane & 1 != 0 {
                lists[mask].0[lists[mask].1 as usize] = lane as u8;
                lists[mask].1 += 1;
            }
            at += 1;
        }
        lists
    };
    let (whole, rest) = tests.as_chunks::<LANES>();
    let kept = prefix(room, tests.len());
    let mut count = vectorised(
        #[inline(always)]
        || {
            let mut count = 0;
            for (chunk, tests) in whole.iter().enumerate() {
                let mask = (0..LANES).fold(0, |mask, lane| mask | u8::from(tests[lane] != 0) << lane);
                let (lanes, passed) = LISTS[usize::from(mask)];
                for (to, lane) in kept[count..count + LANES].iter_mut().zip(lanes) {
                    *to = (chunk * LANES) as u32 + u32::from(lane);
                }
                count += usize::from(passed);
            }
            count
        },
    );
    for (at, &test) in (whole.len() * LANES..).zip(rest) {
        kept[count] = at as u32;
        count += usize::from(test != 0);
    }
    &kept[..count]
}

/// The first `count` items of a vector that only grows, so that using it again writes nothing.
#[inline(always)]
pub(super) fn prefix<T: Clone + Default>(room: &mut Vec<T>, count: usize) -> &mut [T] {
    if room.len() < count {
        room.resize(count, T::default());
    }
    &mut room[..count]
}

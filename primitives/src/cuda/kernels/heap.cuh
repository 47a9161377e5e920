// The bytes of codes, and the interning of new ones. `heap.rs` gives the layout and the protocol.
//
// What can be interned has a `size` in bytes, says whether it `exists`, and gives a `word(at)`: the 8 bytes
// from there on, the first lowest, with zeros past the end.
#pragma once
#include "integer.cuh"
#include "lookup.cuh"

// The first `count` bytes of a word.
INLINE u64 low_bytes(u64 word, u64 count) { return count < 8 ? word & ((1ull << 8 * u32(count)) - 1) : word; }

// The 8 bytes that start `skip` bytes into two words. `skip` is below 8.
INLINE u64 straddle(u64 low, u64 high, u32 skip) { return low >> 8 * skip | high << 1 << (63 - 8 * skip); }

INLINE u64 swap_bytes(u64 word) {
  return u64{__byte_perm(u32(word), 0, 0x0123)} << 32 | __byte_perm(u32(word >> 32), 0, 0x0123);
}

// Bytes of the heap. They lie at any alignment, and are read only as aligned words.
struct Bytes {
  // Null for an integer that is no code.
  const u64* words;
  u64 first, size;

  INLINE bool exists() const { return words != nullptr; }

  // The padding of the heap covers the second word.
  INLINE u64 word(u64 at) const {
    if (at >= size) return 0;
    const u64* pair = words + (first + at) / 8;
    return low_bytes(straddle(pair[0], pair[1], u32(first + at) % 8), size - at);
  }
};

// Negative, zero or positive. Zeros past an end sort first, and sizes settle what they leave equal.
template <class Other> INLINE int compare(const Bytes& a, const Other& b) {
  for (u64 at = 0; at < min(a.size, b.size); at += 8) {
    const u64 mine = a.word(at), theirs = b.word(at);
    if (mine != theirs) return swap_bytes(mine) < swap_bytes(theirs) ? -1 : 1;
  }
  return (a.size > b.size) - (a.size < b.size);
}

// Whole words in registers.
template <int N> struct Packed {
  Values<i64, N> words;
  u64 size;

  INLINE bool exists() const { return size != 0; }

  // `at` is a multiple of 8. An index that is not a constant would move the words to memory.
  INLINE u64 word(u64 at) const {
    u64 word = 0;
    FOR_EACH_OF(c, N, words.size()) word = at == 8 * c ? u64(words[c]) : word;
    return word;
  }
};

template <int N> INLINE Packed<N> pack(const Tuple<i64, N>& words) { return {words.values, 8 * u64(words.size())}; }

template <class Value> INLINE u64 hash_bytes(const Value& value) {
  u64 hash = mix(value.size);
  for (u64 at = 0; at < value.size; at += 8) hash = mix(hash + value.word(at));
  return hash;
}

struct Heap {
  enum { VALUES, WORDS };
  // In place of a code.
  static constexpr i64 FULL = -2, VACANT = -3, UNDECIDED = -4;

  u64 loaded;
  const u64 *loaded_starts, *loaded_words;
  // The room, all zeros if there is none.
  u64 max_values, max_words;
  u64 *spans, *words, *counters, *table;
  u64 bits;
  // Set when a row is dropped for want of room.
  u64* full;

  INLINE Bytes operator[](i64 code) const {
    const bool made = u64(code) >= loaded;
    if (made && (code < 0 || u64(code) - loaded >= max_values)) return {};
    const u64* span = made ? spans + 2 * (u64(code) - loaded) : loaded_starts + code;
    const u64 first = span[0], end = span[1];
    return {made ? words : loaded_words, first, max(first, end) - first};
  }

  // A value's code; or VACANT, with `slot` where it would go. Any busy slot on the way leaves it UNDECIDED, so
  // a search ends even while claims fill the table.
  template <class Value> INLINE i64 find(const Value& value, u64 hash, u64& slot) const {
    for (Probe probe(hash, bits);; probe.next()) {
      const u64 entry = static_cast<volatile u64*>(table)[slot = probe.slot];
      if (entry == 0) return VACANT;
      if ((entry & ROW_MASK) == RowSet::BUSY) return UNDECIDED;
      if (!has_tag(entry, hash)) continue;
      const i64 code = i64((entry & ROW_MASK) - RowSet::FIRST_ROW);
      // Pairs with the fence before the code was published. A loaded value is never written.
      if (u64(code) >= loaded) __threadfence();
      if (compare((*this)[code], value) == 0) return code;
    }
  }

  // Stores the values of the lanes that have `claimed` a slot, and gives each its code or FULL. For the whole
  // warp, which shares one atomic for each counter.
  template <class Value> INLINE i64 store(bool claimed, const Value& value) const {
    const u64 count = claimed ? (value.size + 7) / 8 : 0, before = warp_prefix_sum(count) - count;
    u64 first = 0, position = 0;
    if (lane() == WARP - 1) first = atomicAdd(counters + WORDS, before + count);
    first = __shfl_sync(ALL_LANES, first, WARP - 1) + before;
    const bool fits = claimed && first + count <= max_words;
    const u32 lanes = __ballot_sync(ALL_LANES, fits);
    if (lanes && lane() == 0) position = atomicAdd(counters + VALUES, u64(__popc(lanes)));
    position = __shfl_sync(ALL_LANES, position, 0) + rank_in(lanes);
    if (!fits || position >= max_values) return FULL;
    for (u64 at = 0; at < count; ++at) words[first + at] = value.word(8 * at);
    spans[2 * position] = 8 * first;
    spans[2 * position + 1] = 8 * first + value.size;
    return i64(loaded + position);
  }

  // For the whole warp. It looks, claims, stores and publishes, and goes round again for the lanes that met a
  // claim or lost one. No lane waits while any lane of its warp holds a claim, so this cannot deadlock.
  template <class Value> __device__ __noinline__ i64 intern(const Value value) const {
    const u64 hash = hash_bytes(value);
    i64 code = value.exists() ? UNDECIDED : NO_CODE;
    while (__any_sync(ALL_LANES, code <= VACANT)) {
      u64 slot = 0;
      if (code <= VACANT) code = find(value, hash, slot);
      const bool claimed = code == VACANT && atomicCAS(table + slot, 0ull, tag(hash) | RowSet::BUSY) == 0;
      if (!__any_sync(ALL_LANES, claimed)) continue;
      const i64 stored = store(claimed, value);
      if (claimed) {
        code = stored;
        __threadfence();
        atomicExch(table + slot, code == FULL ? 0 : tag(hash) | (RowSet::FIRST_ROW + code));
      }
    }
    // Lanes hand codes to each other, and then read their bytes.
    __syncwarp();
    return code;
  }
};

// For the whole warp: the code of what `make` gives each live lane. A lane that finds no room drops its row.
template <class Make> INLINE i64 intern(const Heap& heap, bool& live, bool& suspend, Make make) {
  if (!__any_sync(ALL_LANES, live)) return NO_CODE;
  decltype(make()) value{};
  if (live) value = make();
  const i64 code = heap.intern(value);
  if (code == Heap::FULL) {
    *heap.full = 1;
    live = false;
  }
  suspend |= __any_sync(ALL_LANES, code == Heap::FULL) != 0;
  return code;
}

INLINE i64 unpack(const Heap& heap, i64 code, i64 position) {
  const Bytes bytes = heap[code];
  return u64(position) < bytes.size / 8 ? i64(bytes.word(8 * u64(position))) : 0;
}

INLINE int compare_bytes(const Heap& heap, i64 a, i64 b) { return a == b ? 0 : compare(heap[a], heap[b]); }

// A word that was read from such a fold while other blocks write it. The bytes of its code can then be read too.
INLINE i64 acquired(i64 word) {
  __threadfence();
  return word;
}

// The fold that keeps the code whose bytes come first, if SIGN is -1, or last, if it is 1. See `fold.cuh`.
template <int SIGN> struct ByBytes {
  static constexpr bool IS_EXTREME = true;
  static INLINE u64 word(i64 code) { return u64(code) + 1; }
  static INLINE i64 result(u64 word) { return i64(word - 1); }

  static __device__ __noinline__ u64 combine(const Heap* heap, u64 a, u64 b) {
    return a == 0 || (b != 0 && compare_bytes(*heap, result(b), result(a)) == SIGN) ? b : a;
  }

  static INLINE u64 offer(const Heap* heap, u64* into, u64 word) {
    for (u64 seen = *static_cast<volatile u64*>(into);;) {
      // The code that is there may be one that another block has just made.
      if (seen > heap->loaded) __threadfence();
      if (seen == word || combine(heap, seen, word) == seen) return seen;
      const u64 expected = seen;
      if ((seen = atomicCAS(into, expected, word)) == expected) return seen;
    }
  }

  static INLINE void merge(const Heap* heap, u64* into, u64 word) { offer(heap, into, word); }
  static INLINE void merge_shared(const Heap* heap, u64* into, u64 word) { merge(heap, into, word); }
};

using LeastBytes = ByBytes<-1>;
using GreatestBytes = ByBytes<1>;

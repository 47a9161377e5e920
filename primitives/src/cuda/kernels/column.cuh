// Columns, tuples and the small searches that every kernel needs.
//
// A struct that the host fills in is made of 64-bit words only, in the order of `arguments.rs`.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

#define INLINE __device__ __forceinline__

constexpr u32 WARP = 32, WARPS = 8, BLOCK = WARP * WARPS, ALL_LANES = ~0u;

INLINE u32 lane() { return threadIdx.x % WARP; }
// How many lanes before this one are in `lanes`.
INLINE u32 rank_in(u32 lanes) { return __popc(lanes & ((1u << lane()) - 1)); }

// Calls visit(i) for each i below count, over the whole grid.
template <class Visit> INLINE void for_each(u64 count, Visit visit) {
  const u64 stride = u64{gridDim.x} * BLOCK;
  for (u64 i = u64{blockIdx.x} * BLOCK + threadIdx.x; i < count; i += stride) visit(i);
}

// The first of first..end for which `before` is false, given that it is true for a prefix.
template <class Before> INLINE u64 partition_point(u64 first, u64 end, Before before) {
  while (first < end) {
    const u64 middle = first + (end - first) / 2;
    if (before(middle)) first = middle + 1; else end = middle;
  }
  return first;
}

// Calls store(i, rank) for each i below `count`, over the whole grid. The rank is how many of `rows` satisfy the test that
// before(i) gives, and never falls as i rises.
//
// A warp takes `batches` of WARP, which is fewer than WARP. Its lanes first search all the rows for the start of each
// batch. Each i is then sought between two of those, in rows that are already in the cache.
template <class Store, class Before> INLINE void search_in_order(u64 count, u64 rows, u32 batches, Store store, Before before) {
  for_each((count + batches * WARP - 1) / (batches * WARP) * WARP, [&](u64 thread) {
    const u64 origin = thread / WARP * batches * WARP, first_of_batch = origin + min(lane(), batches) * WARP;
    const u64 start = first_of_batch < count ? partition_point(0, rows, before(first_of_batch)) : rows;
    for (u32 batch = 0; batch < batches; ++batch) {
      const u64 i = origin + batch * WARP + lane();
      const u64 first = __shfl_sync(ALL_LANES, start, batch), end = __shfl_sync(ALL_LANES, start, batch + 1);
      if (i < count) store(i, partition_point(first, end, before(i)));
    }
  });
}

// The end of the group that starts at `first`. It gallops, since most groups are short.
template <class InGroup> INLINE u64 group_end(u64 first, u64 end, InGroup in_group) {
  u64 stride = 1;
  while (first + stride < end && in_group(first + stride)) stride *= 2;
  return partition_point(first + stride / 2 + 1, min(first + stride, end), in_group);
}

// The sum of `value` over this lane and those before it.
template <class T> INLINE T warp_prefix_sum(T value) {
#pragma unroll
  for (u32 distance = 1; distance < WARP; distance *= 2) {
    const T before = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane() >= distance) value += before;
  }
  return value;
}

// The largest `value` of any lane.
INLINE u64 warp_max(u64 value) {
#pragma unroll
  for (u32 distance = 1; distance < WARP; distance *= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

template <class T> struct Unsigned;
template <> struct Unsigned<i32> { using Type = u32; };
template <> struct Unsigned<i64> { using Type = u64; };

// Offsets from `min`, each of 1 << shift bytes.
struct Column {
  u8* data;
  i64 min;
  u64 span, shift, mask;

  // Reads the aligned Word around a row. One load serves every width, with no branch to hold up the next.
  // The word may take in bytes that were never written, which initcheck reports; the mask drops them.
  template <class Word> INLINE Word word(u64 row) const {
    const u64 byte = row << u32(shift);
    return *reinterpret_cast<const Word*>(data + (byte - u32(byte) % sizeof(Word)));
  }

  template <class Word> INLINE Word offset_in(Word word, u64 row) const {
    return word >> 8 * u32(u32(row << u32(shift)) % sizeof(Word)) & Word(mask);
  }

  template <class Word> INLINE Word value_in(Word word, u64 row) const { return offset_in(word, row) + Word(min); }

  INLINE u64 offset(u64 row) const { return offset_in(word<u64>(row), row); }

  // T holds every value of the column.
  template <class T = i64> INLINE T value(u64 row) const { return T(value_in(word<typename Unsigned<T>::Type>(row), row)); }

  // Reads a row that another block may have written during this launch, past the L1 cache.
  INLINE u64 fresh_offset(u64 row) const {
    const u64 byte = row << u32(shift);
    return *reinterpret_cast<const volatile u64*>(data + (byte & ~7ull)) >> 8 * (byte % 8) & mask;
  }

  INLINE void store(u64 row, u64 offset) const {
    if (u32(shift) == 2) reinterpret_cast<u32*>(data)[row] = u32(offset);
    else if (u32(shift) == 1) reinterpret_cast<u16*>(data)[row] = u16(offset);
    else if (u32(shift) == 3) reinterpret_cast<u64*>(data)[row] = offset;
    else data[row] = u8(offset);
  }

  // The key of a tuple with this column added. The size wraps only where the key so far must be 0.
  INLINE u64 extend_key(u64 key, u64 offset) const { return key * (span + 1) + offset; }
};

// In place of a number of columns, in the interpreting kernels, which learn it as they run.
constexpr int ANY = -1;

// C++ has no empty arrays, so an array of N has one element that nothing reads when N is 0. An array of ANY lies
// elsewhere.
template <class T, int N> struct ArrayOf { using Type = T[N > 0 ? N : 1]; };
template <class T> struct ArrayOf<T, ANY> { using Type = const T*; };
template <class T, int N> using Array = typename ArrayOf<T, N>::Type;

// `count` is N, unless that is ANY. Unrolling keeps a tuple in registers. A wide one would not fit there, and would be
// slow to compile.
#define PRAGMA(text) _Pragma(#text)
#define FOR_EACH_OF(c, N, count) PRAGMA(unroll (N != ANY && N <= 12 ? 12 : 1)) for (int c = 0; c < (count); ++c)
#define FOR_EACH_COLUMN(c, N) FOR_EACH_OF(c, N, N)

// The shared memory whose size the launch chooses.
INLINE u8* dynamic_shared() {
  extern __shared__ uint4 dynamic_lines[];
  return reinterpret_cast<u8*>(dynamic_lines);
}

// Spreads the bits of a word over all of its hash.
INLINE u64 mix(u64 word) {
  word *= 0x9E3779B97F4A7C15ull;
  word = (word ^ word >> 32) * 0xD6E8FEB86659FD93ull;
  return word ^ word >> 32;
}

// Values in registers. `script.cuh` has those of ANY.
template <class T, int N> struct Values {
  Array<T, N> items;

  INLINE T operator[](int c) const { return items[c]; }
  INLINE int size() const { return N; }
};

template <class T, int N> struct Tuple {
  using Offset = typename Unsigned<T>::Type;
  Values<T, N> values;

  INLINE int size() const { return values.size(); }

  // T holds every value of the column too.
  INLINE Offset offset(const Column* columns, int c) const { return Offset(values[c]) - Offset(columns[c].min); }

  INLINE bool within(const Column* columns) const {
    bool inside = true;
    FOR_EACH_OF(c, N, size()) inside &= offset(columns, c) <= Offset(columns[c].span);
    return inside;
  }

  // The tuple's number among all tuples over the columns, which it lies within.
  INLINE u64 key(const Column* columns) const {
    u64 key = 0;
    FOR_EACH_OF(c, N, size()) key = columns[c].extend_key(key, offset(columns, c));
    return key;
  }

  INLINE u64 hash() const {
    u64 hash = 0;
    FOR_EACH_OF(c, N, size()) hash = mix(hash + u64(i64(values[c])));
    return hash;
  }
};

// Rows of any number of columns, counted from `first`, for the fixed kernels.
struct Rows {
  // Most rows have few columns, which then travel as parameters and need no copy to the card.
  static constexpr u32 NEAR = 8;
  Column near[NEAR];
  const Column* far;
  u64 arity, first, count;

  INLINE Column column(u32 c) const { return c < NEAR ? near[c] : far[c - NEAR]; }

  INLINE u64 key(u64 row) const {
    u64 key = 0;
    for (u32 c = 0; c < arity; ++c) key = column(c).extend_key(key, column(c).offset(first + row));
    return key;
  }

  INLINE u64 hash(u64 row) const {
    u64 hash = 0;
    for (u32 c = 0; c < arity; ++c) hash = mix(hash + u64(column(c).value(first + row)));
    return hash;
  }

  // Negative, zero or positive.
  INLINE int compare(u64 row, const Rows& other, u64 other_row) const {
    for (u32 c = 0; c < arity; ++c) {
      const i64 mine = column(c).value(first + row), theirs = other.column(c).value(other.first + other_row);
      if (mine != theirs) return mine < theirs ? -1 : 1;
    }
    return 0;
  }

  INLINE bool starts_group(u64 row) const { return row == 0 || compare(row - 1, *this, row) != 0; }
};

// A parameter that is read where it lies, and so can be indexed without a copy for each thread.
#define IN_PLACE const __grid_constant__

// Rows that match a key.
struct Matches { u64 first, count; };

// Combines a pipeline's rows into a table of groups. `groups.rs` gives the layout.
//
// A folder has `start` and `flush`, which every thread of the block calls once, and `fold`, which is for the
// whole warp. A fold is a type, for which the word 0 changes nothing:
//
//   word(value), result(word)         to and from what the table keeps
//   combine(heap, a, b)               two words, in registers
//   merge(heap, into, word)           atomically, in global memory
//   merge_shared(heap, into, word)    the same in shared memory
//   offer(heap, into, word)           if it IS_EXTREME: the same in global memory, and returns what was there
#pragma once
#include "float.cuh"
#include "lookup.cuh"

// Only the folds in `heap.cuh` look at it.
struct Heap;

struct Sum {
  static constexpr bool IS_EXTREME = false;
  static INLINE u64 word(i64 value) { return u64(value); }
  static INLINE i64 result(u64 word) { return i64(word); }
  static INLINE u64 combine(const Heap*, u64 a, u64 b) { return a + b; }
  static INLINE void merge(const Heap*, u64* into, u64 word) { atomicAdd(into, word); }

  // Shared memory adds only 32 bits without a loop. Whoever wraps the low half carries into the high one.
  static INLINE void merge_shared(const Heap*, u64* into, u64 word) {
    u32* halves = reinterpret_cast<u32*>(into);
    const u32 high = u32((word + atomicAdd(halves, u32(word))) >> 32);
    if (high) atomicAdd(halves + 1, high);
  }
};

struct FloatSum {
  static constexpr bool IS_EXTREME = false;
  static INLINE double number(u64 word) { return __longlong_as_double(i64(word)); }
  static INLINE u64 word(i64 value) { return u64(__double_as_longlong(to_double(value))); }
  static INLINE i64 result(u64 word) { return from_double(number(word)); }
  static INLINE u64 combine(const Heap*, u64 a, u64 b) { return u64(__double_as_longlong(number(a) + number(b))); }
  static INLINE void merge(const Heap*, u64* into, u64 word) { atomicAdd(reinterpret_cast<double*>(into), number(word)); }
  static INLINE void merge_shared(const Heap* heap, u64* into, u64 word) { merge(heap, into, word); }
};

// Flipping these bits of a value gives its distance from the value that loses to all others.
template <i64 FLIP> struct Extreme {
  static constexpr bool IS_EXTREME = true;
  static INLINE u64 word(i64 value) { return u64(value ^ FLIP); }
  static INLINE i64 result(u64 word) { return i64(word) ^ FLIP; }
  static INLINE u64 combine(const Heap*, u64 a, u64 b) { return max(a, b); }
  static INLINE void merge(const Heap*, u64* into, u64 word) { atomicMax(into, word); }

  static INLINE void merge_shared(const Heap*, u64* into, u64 word) {
    if (word > *static_cast<volatile u64*>(into)) atomicMax(into, word);
  }

  // A plain load may see a stale word, but never a better one than is there.
  static INLINE u64 offer(const Heap*, u64* into, u64 word) {
    const u64 seen = *into;
    return word > seen ? atomicMax(into, word) : seen;
  }
};

using Least = Extreme<MAX_INT>;
using Greatest = Extreme<MIN_INT>;

// From what a load gives for the column of a closed table.
template <class Fold> INLINE i64 fold_result(i64 loaded) { return Fold::result(u64(loaded ^ MIN_INT)); }

// Calls visit(fold, position) for each.
template <class... Folds, class Visit> INLINE void for_each_fold(Visit visit) {
  [[maybe_unused]] int at = 0;
  (visit(Folds{}, at++), ...);
}

template <int N> struct Groups {
  // Bytes in a dense table, for which `slots.bits` is 0.
  GroupSlots slots;
  u64 slot_count;
  Array<u64*, N> words;
  // Counts the slots of a hashed table that this wave takes. It has room for `limit` and the overshoot.
  u64* taken;
  u64 limit;

  INLINE bool has_slot(u64 key) const { return key < (slots.bits ? u64(MAX_INT) : slot_count); }
  INLINE void mark(u64 slot) const { reinterpret_cast<u8*>(slots.marks)[slot] = 1; }
  INLINE bool is_marked(u64 slot) const { return reinterpret_cast<const u8*>(slots.marks)[slot]; }

  // The slot of a key that has been folded, or -1.
  INLINE i64 slot(u64 key) const {
    if (!has_slot(key)) return -1;
    if (!slots.bits) return is_marked(key) ? i64(key) : -1;
    for (Probe probe(mix(key), slots.bits);; probe.next()) {
      const u64 seen = slots.marks[probe.slot];
      if (seen == 0 || seen == key + 1) return seen ? i64(probe.slot) : -1;
    }
  }

  // For the whole warp, which has taken `count` slots.
  INLINE void take(u32 count, bool& suspend) const {
    u64 before = 0;
    if (lane() == 0) before = atomicAdd(taken, u64{count});
    suspend |= __shfl_sync(ALL_LANES, before, 0) + count > limit;
  }
};

// For a dense table of so few slots that each thread keeps a copy of it in registers.
template <u32 SLOTS, class... Folds> struct RegisterFolder {
  static constexpr int N = sizeof...(Folds);
  static_assert(SLOTS <= WARP, "a lane writes each slot");

  const Heap* heap;
  u32 marks = 0;
  Array<u64, N> words[SLOTS] = {};

  INLINE explicit RegisterFolder(const Heap* heap) : heap(heap) {}
  INLINE void start() const {}

  INLINE void fold(const Groups<N>&, bool live, bool&, i64 key, const Tuple<i64, N>& tuple) {
    Array<u64, N> row;
    for_each_fold<Folds...>([&](auto fold, int at) { row[at] = fold.word(tuple.values[at]); });
    const u32 mark = live && u64(key) < SLOTS ? 1u << u32(key) : 0;
    marks |= mark;
#pragma unroll
    for (u32 slot = 0; slot < SLOTS; ++slot) {
      if (mark >> slot & 1)
        for_each_fold<Folds...>([&](auto fold, int at) { words[slot][at] = fold.combine(heap, words[slot][at], row[at]); });
    }
  }

  INLINE void flush(const Groups<N>& groups, bool&) {
    if (!__any_sync(ALL_LANES, marks)) return;
#pragma unroll 1
    for (u32 distance = 1; distance < WARP; distance *= 2) {
      marks |= __shfl_xor_sync(ALL_LANES, marks, distance);
#pragma unroll
      for (u32 slot = 0; slot < SLOTS; ++slot) {
        for_each_fold<Folds...>([&](auto fold, int at) {
          words[slot][at] = fold.combine(heap, words[slot][at], __shfl_xor_sync(ALL_LANES, words[slot][at], distance));
        });
      }
    }
    if (!(marks >> lane() & 1)) return;
    groups.mark(lane());
    for_each_fold<Folds...>([&](auto fold, int at) {
      u64 word = 0;
#pragma unroll
      for (u32 slot = 0; slot < SLOTS; ++slot) word |= slot == lane() ? words[slot][at] : 0;
      if (word) fold.merge(heap, groups.words[at] + lane(), word);
    });
  }
};

// For any table. Neighbouring lanes with one key combine first. Then each block has a cache of slots in shared
// memory, in which the first slot to ask for a line keeps it, and the other slots go to global memory. So a slot with a
// large share of the rows is likely to be cached, and no address there is fought over. A `Cache` starts as zeros, and has:
//
//   N, each(visit)                    its folds, for each of which it calls visit(fold, position)
//   lines()                           a power of two
//   tag(line), word(position, line)   the slot plus one, or 0; and the slot's words
//   row()                             room for a word of each fold, which is the thread's own
template <class Cache> struct CacheFolder {
  static constexpr int N = Cache::N;
  // With this many lines for each slot, lanes seldom meet in the cache, and do not combine first.
  static constexpr u32 ENOUGH_COPIES = 8;

  Cache cache;
  const Heap* heap;
  // The slots that the warp has taken and not yet counted, and how many there may be between batches.
  u32 uncounted, threshold;

  // How many lines each slot has: a power of two, and at most one for each lane. Where it is above 1, whole
  // warps flush the lines.
  INLINE u32 copies(const Groups<N>& groups) const {
    const u32 lines = cache.lines();
    return lines < WARP || groups.slot_count >= lines ? 1 : min(WARP, lines >> (32 - __clz(i32(groups.slot_count - 1))));
  }

  INLINE void fold(const Groups<N>& groups, bool live, bool& suspend, i64 key, const Tuple<i64, N>& tuple) {
    live = live && groups.has_slot(key);
    const u32 lanes = __ballot_sync(ALL_LANES, live);
    if (!lanes) return;
    auto row = cache.row();
    cache.each([&](auto fold, int at) { row[at] = live ? fold.word(tuple.values[at]) : 0; });
    if (copies(groups) < ENOUGH_COPIES) live = combine_neighbours(lanes, key, row);

    bool fresh = false;
    if (live) {
      const u64 slot = groups.slots.bits ? groups.slots.find(key, fresh) : key;
      const u32 line = (u32(slot) * copies(groups) + (lane() & (copies(groups) - 1))) & (cache.lines() - 1);
      u64 owner = *static_cast<volatile u64*>(cache.tag(line));
      if (owner == 0) owner = atomicCAS(cache.tag(line), 0ull, slot + 1);
      if (owner == 0 || owner == slot + 1) {
        cache.each([&](auto fold, int at) { fold.merge_shared(heap, cache.word(at, line), row[at]); });
      } else {
        merge(groups, slot, row);
      }
    }
    if (groups.slots.bits && (uncounted += __popc(__ballot_sync(ALL_LANES, fresh))) > threshold) count(groups, suspend);
  }

  // Gathers each run of live lanes with one key into its first, and says whether this lane still has a row.
  template <class Row> INLINE bool combine_neighbours(u32 lanes, i64 key, Row& row) const {
    const u32 own = 1u << lane(), before = lanes & (own - 1);
    const i64 previous = __shfl_sync(ALL_LANES, key, before ? 31 - __clz(i32(before)) : 0);
    const u32 firsts = __ballot_sync(ALL_LANES, (lanes & own) && (!before || previous != key));
    // A few pairs do not repay the shuffles.
    if (4 * __popc(firsts) > 3 * __popc(lanes)) return lanes & own;
    // The live lanes after this one in its run, as distances from the next lane.
    const u32 later_firsts = firsts >> lane() >> 1, followers = lanes >> lane() >> 1 & (later_firsts - 1) & ~later_firsts;
#pragma unroll 1
    for (u32 distance = 1; __any_sync(ALL_LANES, followers >> (distance - 1)); distance *= 2) {
      cache.each([&](auto fold, int at) {
        const u64 other = __shfl_down_sync(ALL_LANES, row[at], distance);
        if (followers >> (distance - 1)) row[at] = fold.combine(heap, row[at], other);
      });
    }
    return firsts & own;
  }

  template <class Row> INLINE void merge(const Groups<N>& groups, u64 slot, Row& row) const {
    if (!groups.slots.bits) groups.mark(slot);
    cache.each([&](auto fold, int at) {
      if (row[at]) fold.merge(heap, groups.words[at] + slot, row[at]);
    });
  }

  INLINE void count(const Groups<N>& groups, bool& suspend) {
    groups.take(uncounted, suspend);
    uncounted = 0;
  }

  // The copies of a slot lie side by side, and are combined before they go to global memory.
  INLINE void flush(const Groups<N>& groups, bool& suspend) {
    if (uncounted) count(groups, suspend);
    __syncthreads();
#pragma unroll 1
    for (u32 line = threadIdx.x; line < cache.lines(); line += BLOCK) {
      u64 owner = *cache.tag(line);
      auto row = cache.row();
      cache.each([&](auto, int at) { row[at] = *cache.word(at, line); });
#pragma unroll 1
      for (u32 distance = 1; distance < copies(groups); distance *= 2) {
        owner |= __shfl_xor_sync(ALL_LANES, owner, distance);
        cache.each([&](auto fold, int at) { row[at] = fold.combine(heap, row[at], __shfl_xor_sync(ALL_LANES, row[at], distance)); });
      }
      if (owner && !(line & (copies(groups) - 1))) merge(groups, owner - 1, row);
    }
  }
};

// STEP tells apart the folds of one kernel, each of which needs memory of its own.
template <int STEP, u32 LINES, class... Folds> struct SharedCache {
  static constexpr int N = sizeof...(Folds);

  struct Row {
    Array<u64, N> words;
    INLINE u64& operator[](int at) { return words[at]; }
  };

  template <class Visit> INLINE void each(Visit visit) const { for_each_fold<Folds...>(visit); }
  INLINE u32 lines() const { return LINES; }
  INLINE u64* word(int at, u32 line) const { return tag(line) + (1 + at) * LINES; }
  INLINE Row row() const { return {}; }

  INLINE u64* tag(u32 line) const {
    __shared__ u64 words[(1 + N) * LINES];
    return words + line;
  }
};

template <int STEP, u32 LINES, class... Folds> struct CachedFolder : CacheFolder<SharedCache<STEP, LINES, Folds...>> {
  using Cache = SharedCache<STEP, LINES, Folds...>;

  INLINE CachedFolder(const Heap* heap, u64 burst) : CacheFolder<Cache>{{}, heap, 0, u32(burst) - WARP} {}

  INLINE void start() const {
    for (u32 word = threadIdx.x; word < (1 + Cache::N) * LINES; word += BLOCK) *this->cache.tag(word) = 0;
    __syncthreads();
  }
};

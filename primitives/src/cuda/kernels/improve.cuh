// Keeps the best value of each key in place, and appends to a log the tuples that change it.
#pragma once
#include "fold.cuh"
#include "sink.cuh"

template <int N> struct Improvements {
  Groups<1> groups;
  Sink<NoSet, N> sink;
};

// For the whole warp. Offers a value to the group of a key, and says whether that changed it.
template <class Fold>
INLINE bool improves(const Groups<1>& groups, Fold fold, const Heap* heap, bool live, i64 key, i64 value, bool& suspend) {
  bool first = false, better = false;
  if (live && groups.has_slot(key)) {
    const u64 slot = groups.slots.bits ? groups.slots.find(key, first) : key, word = fold.word(value);
    const u64 old = fold.offer(heap, groups.words[0] + slot, word);
    if (!groups.slots.bits && old == 0) {
      first = word == 0 && !groups.is_marked(slot);
      groups.mark(slot);
    }
    // The value whose word is 0 changes only an empty group.
    better = word == 0 ? first : fold.combine(heap, old, word) != old;
  }
  const u32 taken = groups.slots.bits ? __ballot_sync(ALL_LANES, first) : 0;
  if (taken) groups.take(__popc(taken), suspend);
  return better;
}

template <class Fold, class Emitter> struct Improver {
  const Heap* heap;
  Emitter emitter;

  template <class T, int N>
  INLINE void emit(const Improvements<N>& to, bool live, i64 key, const Tuple<T, N>& tuple, bool& suspend) {
    emitter.emit(to.sink, improves(to.groups, Fold{}, heap, live, key, tuple.values[N - 1], suspend), tuple, suspend);
  }

  template <int N> INLINE void flush(const Improvements<N>& to, bool& suspend) { emitter.flush(to.sink, suspend); }
};

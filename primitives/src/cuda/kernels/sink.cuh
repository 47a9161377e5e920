// Appends a warp's tuples to a log. Every function here is called by all the lanes of a warp.
#pragma once
#include "lookup.cuh"

template <class Set, int N> struct Sink {
  Relation<Set, N> relation;
  // Counts the rows written in this wave.
  u64* emitted;
  // Where they start: in the last chunk, and in the whole log.
  u64 chunk_row, log_row;
  // The chunk and the set have room for this many, and for what each warp can add before it sees that.
  u64 limit;

  // Takes `count` rows for the warp, and returns how many were taken before.
  INLINE u64 reserve(u32 count, bool& suspend) const {
    u64 at = 0;
    if (lane() == 0) at = atomicAdd(emitted, u64{count});
    at = __shfl_sync(ALL_LANES, at, 0);
    suspend |= at + count > limit;
    return at;
  }

  // Writes the tuples of the lanes that are `fresh`, and returns this lane's row number.
  template <class T> INLINE u64 append(bool fresh, const Tuple<T, N>& tuple, bool& suspend) const {
    const u32 lanes = __ballot_sync(ALL_LANES, fresh);
    if (!lanes) return 0;
    const u64 at = reserve(__popc(lanes), suspend) + rank_in(lanes);
    if (fresh) {
      FOR_EACH_OF(c, N, tuple.size()) relation.columns[c].store(chunk_row + at, tuple.offset(relation.columns, c));
    }
    return log_row + at;
  }
};

// Writes each batch at once. For tuples too wide to stage.
struct DirectEmitter {
  template <class Set, class T, int N>
  INLINE void emit(const Sink<Set, N>& sink, bool live, const Tuple<T, N>& tuple, bool& suspend) {
    sink.append(live && sink.relation.set.insert(tuple.key(sink.relation.columns)), tuple, suspend);
  }

  // Claims slots, writes their rows and publishes them, and goes round again for the lanes that met a
  // claim. No warp waits while it holds a claim, so this cannot deadlock.
  template <class T, int N>
  INLINE void emit(const Sink<RowSet, N>& sink, bool live, const Tuple<T, N>& tuple, bool& suspend) {
    const RowSet& set = sink.relation.set;
    const u64 hash = tuple.hash();
    while (__any_sync(ALL_LANES, live)) {
      u64 slot = 0;
      const RowSet::Found found = live ? set.find(sink.relation.columns, tuple, hash, slot) : RowSet::PRESENT;
      const bool claimed = found == RowSet::VACANT && atomicCAS(set.words + slot, 0ull, tag(hash) | RowSet::BUSY) == 0;
      const u64 row = sink.append(claimed, tuple, suspend);
      if (claimed) {
        __threadfence();
        atomicExch(set.words + slot, tag(hash) | (RowSet::FIRST_ROW + row));
      }
      live = found != RowSet::PRESENT && !claimed;
    }
  }

  template <class Set, int N> INLINE void flush(const Sink<Set, N>&, bool&) {}
};

// Collects tuples in a `Room` of the warp's own, so that one atomic and whole lines serve many batches.
template <class Room> struct Stager {
  Room room;
  u32 staged;
  // Flushes once it holds more than this, which leaves room for a batch.
  u32 threshold;

  template <class Set, class T, int N>
  INLINE void emit(const Sink<Set, N>& sink, bool live, const Tuple<T, N>& tuple, bool& suspend) {
    const Column* columns = sink.relation.columns;
    const bool fresh = live && sink.relation.set.insert(tuple.key(columns));
    const u32 lanes = __ballot_sync(ALL_LANES, fresh);
    if (fresh) {
      FOR_EACH_OF(c, N, room.size()) room.column(c)[staged + rank_in(lanes)] = tuple.offset(columns, c);
    }
    staged += __popc(lanes);
    if (staged > threshold) flush(sink, suspend);
  }

  template <class Set, int N> INLINE void flush(const Sink<Set, N>& sink, bool& suspend) {
    if (!staged) return;
    __syncwarp();
    const u64 first = sink.chunk_row + sink.reserve(staged, suspend);
#pragma unroll 1
    for (u32 i = lane(); i < staged; i += WARP) {
      FOR_EACH_OF(c, N, room.size()) sink.relation.columns[c].store(first + i, room.column(c)[i]);
    }
    __syncwarp();
    staged = 0;
  }
};

// STEP tells apart the emits of one kernel, each of which needs memory of its own.
template <int STEP, class T, int N, u32 ROWS> struct SharedRoom {
  using Offset = typename Unsigned<T>::Type;

  INLINE int size() const { return N; }

  INLINE Offset* column(int c) const {
    __shared__ Offset rooms[WARPS][N][ROWS];
    return rooms[threadIdx.x / WARP][c];
  }
};

template <int STEP, class T, int N, u32 ROWS> struct StagedEmitter : Stager<SharedRoom<STEP, T, N, ROWS>> {
  INLINE explicit StagedEmitter(u64 burst) : Stager<SharedRoom<STEP, T, N, ROWS>>{{}, 0, min(ROWS, u32(burst)) - WARP} {}
};

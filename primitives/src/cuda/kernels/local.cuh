// The skeleton of a local loop, which `parts.rs` describes. A block takes one part at a time to its fixpoint, with its
// bits in shared memory and its queues in memory of its own. A `Loop` has:
//
//   MEMBERS, members()                how many members there are; the first may be ANY
//   NAMES, name_count(), names        likewise for the columns that name a part, and those columns
//   part()                            shared memory for the names of the block's part
//   parts                             the state of the launch
//   each_member(visit)                calls visit(number, member) for each
//   each(visit)                       calls visit(the number of the member that it scans, functor) for each pipeline
//
// The functors are those of `pipeline.cuh`, but they read and write queues.
#pragma once
#include "pipeline.cuh"

constexpr u32 MAX_MEMBERS = 8, MAX_LOCAL_BLOCK = 1024;

INLINE u32* seen() { return reinterpret_cast<u32*>(dynamic_shared()); }

// For each member, how many rows its queue has.
INLINE u32* tails() {
  __shared__ u32 tails[MAX_MEMBERS];
  return tails;
}

// It takes no room unless N is ANY.
template <int N> struct Arity { INLINE int size() const { return N; } };
template <> struct Arity<ANY> {
  int count;
  INLINE int size() const { return count; }
};

// A member's rows in a part, each as the key of its N columns that vary.
template <int N> struct Queue : Arity<N> {
  // Those of the last chunk of the member's log.
  Array<Column, N> columns;
  // Each block has room for all `tuples`.
  u32* keys;
  u64 tuples, first_word, member;

  INLINE u32* own() const { return keys + blockIdx.x * tuples; }
  INLINE u32* word(u32 key) const { return seen() + u32(first_word) + key / 32; }

  INLINE u32 offset(int c, u32 key) const {
    PRAGMA(unroll (N == ANY ? 1 : 32))
    for (int later = this->size() - 1; later > c; --later) key /= u32(columns[later].span) + 1;
    return c ? key % (u32(columns[c].span) + 1) : key;
  }

  template <class T> INLINE T value(int c, u64 row) const { return T(add(columns[c].min, offset(c, own()[u32(row)]))); }

  template <class T> INLINE void push(bool live, const Tuple<T, N>& tuple) const {
    if (!live) return;
    const u32 key = u32(tuple.key(columns)), bit = 1u << key % 32;
    if (!(*word(key) & bit) && !(atomicOr(word(key), bit) & bit)) own()[atomicAdd(tails() + u32(member), 1u)] = key;
  }
};

// The rows of a queue that have yet to reach the log.
struct Unwritten { u32 first, end; };

template <int NAMES, int N> struct Member {
  Queue<N> queue;
  // The other columns of the last chunk, which has `room` after `chunk_row`.
  Array<Column, NAMES> names;
  u64 chunk_row, room;
  // The rows that blocks have asked room for, and those that got it, which are the first ones.
  u64 *asked, *written;
  // For each part, its rows of `seeds`. With no seeds, `first` has no data.
  Column first, end;
  Array<Column, N> seeds;

  // Returns how many there are.
  INLINE u32 sow(u64 part) const {
    const u64 start = first.data ? first.offset(part) : 0;
    const u32 count = first.data ? u32(end.offset(part) - start) : 0;
    for (u32 at = threadIdx.x; at < count; at += blockDim.x) {
      u64 key = 0;
      FOR_EACH_OF(c, N, queue.size()) key = seeds[c].extend_key(key, seeds[c].offset(start + at));
      atomicOr(queue.word(u32(key)), 1u << key % 32);
      queue.own()[at] = u32(key);
    }
    return count;
  }

  // For the whole block. Appends rows to the log, if it has room, and clears the bits of the whole queue.
  INLINE bool hand_in(const i64* part, int name_count, Unwritten rows) const {
    __shared__ u64 taken;
    const u32 count = rows.end - rows.first;
    __syncthreads();
    if (threadIdx.x == 0) {
      taken = count ? atomicAdd(asked, u64{count}) : 0;
      if (count && taken + count <= room) atomicAdd(written, u64{count});
    }
    __syncthreads();
    if (taken + count > room) return false;
    const u64 origin = chunk_row + taken - rows.first;
    for (u32 at = threadIdx.x; at < rows.end; at += blockDim.x) {
      const u32 key = queue.own()[at];
      *queue.word(key) = 0;
      if (at < rows.first) continue;
      FOR_EACH_OF(c, NAMES, name_count) names[c].store(origin + at, u64(subtract(part[c], names[c].min)));
      FOR_EACH_OF(c, N, queue.size()) queue.columns[c].store(origin + at, queue.offset(c, key));
    }
    return true;
  }
};

// A part that a block finished in one launch, and has to hand in at the start of the next.
struct Held {
  // Plus one, or 0.
  u64 part;
  Unwritten rows[MAX_MEMBERS];
};

struct Parts {
  u64 count, words;
  // The first part that no block has taken, and whether one has been too much work.
  u64 *next, *gave_up;
  // One for each block.
  Held* held;
  // How many batches a warp may run in one launch before its block takes no more parts, and in one part.
  u64 stamina, endurance;
};

// One warp's run of a pipeline.
template <class Functor> struct PartWorker {
  using Frame = typename Functor::Frame;
  // Up to this many matches, each lane is quicker by itself than the warp is at sharing them out.
  static constexpr u32 FEW_MATCHES = 8;

  Functor& functor;
  // The batches that it may still run. At 0 it gives up.
  u32& budget;

  INLINE void run(u32 head, u32 end) {
    for (u32 row = head + threadIdx.x; row - lane() < end && budget; row += blockDim.x) step<0>(Frame{}, row, row < end);
    functor.flush();
  }

  template <int K> INLINE void step(Frame frame, u64 row, bool live) {
    --budget;
    live = functor.run(Stage<K>{}, frame, row, live);
    if constexpr (K + 1 < Functor::STAGES) {
      if (!functor.runs(Stage<K>{})) return;
      Matches matches{};
      if (live) matches = functor.find(Stage<K>{}, frame, 0);
      expand<K + 1>(frame, matches.first, u32(min(matches.count, MAX_MATCHES)));
    }
  }

  template <int K> INLINE void expand(const Frame& parent, u64 first, u32 count) {
    const bool shares = __any_sync(ALL_LANES, count > FEW_MATCHES);
    u32 end = count;
    if (shares) {
      if (__any_sync(ALL_LANES, count == MAX_MATCHES)) budget = 0;
      end = warp_prefix_sum(count);
    }
    for (u32 done = 0; __any_sync(ALL_LANES, done < end) && budget; done += shares ? WARP : 1) {
      Frame frame = parent;
      u64 row = first + done;
      bool live = done < count;
      if (shares) {
        const u32 number = done + lane(), owner = owner_of(number, end);
        inherit(functor, Stage<K>{}, frame, owner);
        row = __shfl_sync(ALL_LANES, first - (end - count), owner) + number;
        live = number < __shfl_sync(ALL_LANES, end, WARP - 1);
      }
      step<K>(frame, row, live);
    }
  }
};

#define FOR_EACH_MEMBER(m) FOR_EACH_OF(m, Loop::MEMBERS, loop.members())
template <class T, class Loop> using PerMember = T[Loop::MEMBERS == ANY ? int{MAX_MEMBERS} : Loop::MEMBERS];

// For the whole block. Says whether the part reached its fixpoint within the budget of each warp.
template <class Loop> INLINE bool settle(const Loop& loop, u32& budget) {
  PerMember<u32, Loop> heads = {}, ends;
  for (;;) {
    if (__syncthreads_or(budget == 0)) return false;
    bool any = false;
    FOR_EACH_MEMBER(m) ends[m] = tails()[m], any |= ends[m] != heads[m];
    if (!any) return true;
    __syncthreads();
    loop.each([&](u32 source, auto functor) {
      PartWorker<decltype(functor)>{functor, budget}.run(heads[source], ends[source]);
    });
    FOR_EACH_MEMBER(m) heads[m] = ends[m];
  }
}

template <class Loop> INLINE void run_parts(const Loop& loop) {
  const Parts& parts = loop.parts;
  __shared__ u64 number;
  static_assert(Loop::MEMBERS <= int{MAX_MEMBERS}, "as Local::MAX_MEMBERS");
  Held& held = parts.held[blockIdx.x];
  for (u32 word = threadIdx.x; word < parts.words; word += blockDim.x) seen()[word] = 0;

  u64 batches = 0;
  for (bool resumes = held.part != 0;; resumes = false) {
    __syncthreads();
    if (threadIdx.x == 0) {
      const bool rests = batches >= parts.stamina || *static_cast<volatile u64*>(parts.gave_up);
      number = resumes ? held.part - 1 : rests ? parts.count : atomicAdd(parts.next, 1ull);
      if (number < parts.count) {
        FOR_EACH_OF(c, Loop::NAMES, loop.name_count()) loop.part()[c] = loop.names[c].value(number);
      }
    }
    __syncthreads();
    if (number >= parts.count) return;

    PerMember<Unwritten, Loop> rows;
    if (resumes) {
      FOR_EACH_MEMBER(m) rows[m] = held.rows[m];
    } else {
      loop.each_member([&](u32 m, const auto& member) {
        rows[m].first = member.sow(number);
        if (threadIdx.x == 0) tails()[m] = rows[m].first;
      });
      u32 budget = u32(parts.endurance);
      if (!settle(loop, budget)) {
        *parts.gave_up = 1;
        return;
      }
      batches += parts.endurance - budget;
      FOR_EACH_MEMBER(m) rows[m].end = tails()[m];
    }

    bool whole = true;
    loop.each_member([&](u32 m, const auto& member) {
      if (member.hand_in(loop.part(), loop.name_count(), rows[m])) rows[m] = {};
      else whole = false;
    });
    if (threadIdx.x == 0 && (resumes || !whole)) {
      held.part = whole ? 0 : number + 1;
      FOR_EACH_MEMBER(m) held.rows[m] = rows[m];
    }
    if (!whole) return;
  }
}

// The part of a generated `Loop` that comes before its members.
template <int NAMES_, int MEMBERS_> struct FixedLoop {
  static constexpr int NAMES = NAMES_, MEMBERS = MEMBERS_;
  Column names[NAMES];
  Parts parts;

  INLINE int members() const { return MEMBERS; }
  INLINE int name_count() const { return NAMES; }

  INLINE i64* part() const {
    __shared__ i64 part[NAMES];
    return part;
  }
};

#define LOCAL_KERNEL(Loop)                                                                          \
  extern "C" __global__ void __launch_bounds__(MAX_LOCAL_BLOCK) local(IN_PLACE Passed<Loop> passed) { \
    run_parts(passed.get());                                                                        \
  }

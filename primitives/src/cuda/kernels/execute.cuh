// Runs the instructions of a script on one batch, with the same sets, indexes and sinks as generated code.
//
// Every register is 64 bits wide here. A lane that is not live computes on leftovers, but reads no data with them.
//
// A loop over columns costs more than most steps do. So a key of one column, a queue of one and a set of pairs, which is
// what binary relations come to, have code of their own.
#pragma once
#include "improve.cuh"
#include "local.cuh"
#include "operations.cuh"

// What a kernel can run. A LOCAL loop writes queues and nothing else. A LEAN kernel has no functions, no folds and fewer
// stages, which leaves plain joins enough registers.
template <bool LOCAL_, bool LEAN_> struct Repertoire {
  static constexpr bool LOCAL = LOCAL_, LEAN = LEAN_;
  static constexpr int STAGES = LEAN ? 3 : MAX_STAGES;
};

using FullPipeline = Repertoire<false, false>;
using LeanPipeline = Repertoire<false, true>;
using FullLocal = Repertoire<true, false>;
using LeanLocal = Repertoire<true, true>;

// As `Index::MAX_RUNS`.
constexpr int MAX_RUNS = 5;

// What a batch comes to.
enum Flags : u32 { LIVE = 1, SUSPEND = 2, FAILED = 4 };

// A fold's list has its values, and then its key, its cache, that one's lines, the threshold of its count, and the number
// of each fold. Its first slot has the count, and the others a row.
struct ArenaCache {
  static constexpr int N = ANY;
  enum { KEY, CACHE, LINES, THRESHOLD, FOLDS };

  struct Row {
    Memory memory;
    u32 first;
    INLINE u64& operator[](int at) const { return reinterpret_cast<u64&>(memory.slot(first + at * SLOT_BYTES)); }
  };

  Operands list;
  u32 slots;

  INLINE u32 lines() const { return list.extra(LINES); }
  INLINE u64* tag(u32 line) const { return &list.memory.at<u64>(list.extra(CACHE) + 8 * line); }
  INLINE u64* word(int at, u32 line) const { return tag(line + (1 + at) * lines()); }
  INLINE Row row() const { return {list.memory, slots + SLOT_BYTES}; }

  template <class Visit> INLINE void each(Visit visit) const {
    FOR_EACH_OF(at, ANY, list.size()) with_fold(list.extra(FOLDS + at), [&](auto fold) { visit(fold, at); });
  }
};

// Stands for a KeySet or a NoSet, so that one copy of the emitters serves both.
struct OptionalSet {
  KeySet set;
  INLINE bool insert(u64 key) const { return !set.words || set.insert(key); }
};

INLINE Queue<ANY> read_queue(Reader& reader, int n) {
  return {{n}, reader.array<Column>(n), reader.take<u32*>(), reader.take<u64>(), reader.take<u64>(), reader.take<u64>()};
}

// One instruction, and what it names.
struct Operation {
  Memory memory;
  Instruction code;

  INLINE i64& to() const { return memory.slot(code.to); }
  INLINE i64 operand() const { return memory[code.b]; }
  INLINE Operands list() const { return {memory, code.b, code.count()}; }
  INLINE AnyTuple tuple() const { return {list()}; }
  INLINE Tuple<i64, 1> single() const { return {{{list()[0]}}}; }
  INLINE Tuple<i64, 2> pair() const { return {{{list()[0], list()[1]}}}; }
  // The rows that an emit has staged.
  INLINE u64* room() const { return reinterpret_cast<u64*>(&memory.slot(code.to + SLOT_BYTES)) - lane(); }
  INLINE Reader reader() const { return {memory.arena + code.a}; }
  template <class T> INLINE const T& argument() const { return memory.at<T>(code.a); }
};

// The rare and the long operations are functions of their own, so that they cost the others no registers.

template <class Place> __device__ __noinline__ Matches find_any(Place place, Instruction code, u32 run) {
  const Operation it{place.memory(), code};
  switch (it.code.operation()) {
    case RANGE: return range(it.memory[it.code.a], it.operand());
    case PROBE: return it.reader().index(it.code.count()).find(run, it.tuple());
    default: return it.reader().searched_index(it.code.count()).find(run, it.tuple());
  }
}

// The matches in one run of an index, or of a range.
template <class Place> INLINE Matches find_matches(Place place, u32 at, u32 run) {
  const Operation it{place.memory(), place.memory().template at<Instruction>(at)};
  if (it.code.operation() != PROBE || it.code.count() != 1) return find_any(place, it.code, run);
  return it.argument<Index<1, MAX_RUNS>>().find(run, it.single());
}

template <class Place> __device__ __noinline__ u32 call(Place place, Instruction code, u32 heap, bool live) {
  const Operation it{place.memory(), code};
  bool suspend = false;
  it.to() = apply(code.a, it.memory.at<Heap>(heap), it.list(), live, suspend);
  return (live ? LIVE : 0) | (suspend ? SUSPEND : 0);
}

// An emit's list has its tuple, and then whether it has a set, the rows that it may stage, and an operand that must hold.
// Its first slot has the count of those rows, and the others the rows. Says whether to suspend.
template <class Place> __device__ __noinline__ bool emit(Place place, Instruction code, bool live) {
  const Operation it{place.memory(), code};
  const Operands list = it.list();
  Reader reader = it.reader();
  const Column* columns = reader.array<Column>(list.size());
  const OptionalSet set{list.extra(0) ? reader.take<KeySet>() : (reader.take<NoSet>(), KeySet{})};
  const Sink<OptionalSet, ANY> sink{{columns, set}, reader.take<u64*>(), reader.take<u64>(), reader.take<u64>(), reader.take<u64>()};
  const u32 rows = list.extra(1);
  live = live && it.memory[list.extra(2)];
  Stager<SlotRoom> stager{{it.room(), rows, list.size()}, u32(it.to()), rows - WARP};
  bool suspend = false;
  if (code.operation() == FLUSH_EMIT) stager.flush(sink, suspend);
  else if (rows) stager.emit(sink, live, it.tuple(), suspend);
  else DirectEmitter{}.emit(sink, live, it.tuple(), suspend);
  it.to() = stager.staged;
  return suspend;
}

// The same for a pair that goes through a set, and is staged.
INLINE bool emit_pair(const Operation& it, bool live) {
  const Operands list = it.list();
  const u32 rows = list.extra(1);
  Stager<SlotRoom> stager{{it.room(), rows, 2}, u32(it.to()), rows - WARP};
  bool suspend = false;
  stager.emit(it.argument<Sink<KeySet, 2>>(), live, it.pair(), suspend);
  it.to() = stager.staged;
  return suspend;
}

template <class Place> __device__ __noinline__ bool emit_row(Place place, Instruction code, bool live) {
  const Operation it{place.memory(), code};
  bool suspend = false;
  DirectEmitter{}.emit(it.reader().template sink<RowSet>(code.count()), live, it.tuple(), suspend);
  return suspend;
}

template <class Place> __device__ __noinline__ bool fold(Place place, Instruction code, u32 heap, bool live) {
  const Operation it{place.memory(), code};
  const Operands list = it.list();
  const Groups<ANY> groups = it.reader().groups(list.size());
  CacheFolder<ArenaCache> folder{{list, code.to}, &it.memory.at<Heap>(heap), u32(it.to()), list.extra(ArenaCache::THRESHOLD)};
  bool suspend = false;
  if (code.operation() == FLUSH_FOLD) folder.flush(groups, suspend);
  else folder.fold(groups, live, suspend, it.memory[list.extra(ArenaCache::KEY)], it.tuple());
  it.to() = folder.uncounted;
  return suspend;
}

// Its list has the key and the value, and then the number of the fold. It gives whether the value is better.
template <class Place> __device__ __noinline__ bool improve(Place place, Instruction code, u32 heap, bool live) {
  const Operation it{place.memory(), code};
  const Operands list = it.list();
  bool suspend = false;
  with_fold(list.extra(0), [&](auto fold) {
    if constexpr (decltype(fold)::IS_EXTREME)
      it.to() = improves(it.argument<Groups<1>>(), fold, &it.memory.at<Heap>(heap), live, list[0], list[1], suspend);
  });
  return suspend;
}

// The value of an instruction that looks something up, for a live lane.
template <class Place> __device__ __noinline__ i64 look_up(Place place, Instruction code) {
  const Operation it{place.memory(), code};
  const int n = code.count();
  switch (code.operation()) {
    case ACQUIRE: return acquired(it.argument<Column>().value(it.operand()));
    case ENCODE: return it.argument<Table>().position(it.operand());
    case SLOT: return it.argument<Groups<1>>().slot(it.operand());
    case CONTAINS_KEY: return contains(it.reader().template relation<KeySet>(n), it.tuple());
    case CONTAINS_ROW: return contains(it.reader().template relation<RowSet>(n), it.tuple());
    case EXISTS: return it.reader().index(n).exists(it.tuple());
    case EXISTS_SEARCHED: return it.reader().searched_index(n).exists(it.tuple());
    case COUNT: return count(it.reader().index(n), it.tuple());
    case COUNT_SEARCHED: return count(it.reader().searched_index(n), it.tuple());
    case FIND: return it.reader().unique_index(n).row(it.tuple());
    default: return it.reader().searched_index(n).row(it.tuple());
  }
}

// For the whole warp. Runs instructions from `at` to an END. A row is a match of the lane `owner` in the stage before.
template <class Kind, class Place>
INLINE u32 execute_here(Place place, u32 at, u32 heap, u64 row, u32 owner, bool live) {
  constexpr bool LOCAL = Kind::LOCAL, FULL = !Kind::LEAN;
  const Memory memory = place.memory();
  u32 flags = 0;
  bool before_branch = false;
  for (;;) {
    const Operation it{memory, memory.at<Instruction>(at)};
    const Instruction& code = it.code;
    at += sizeof(Instruction);
    switch (code.operation()) {
#define BINARY(NAME, value)                                                                                             \
  case NAME: {                                                                                                          \
    const i64 a = memory[code.a], b = it.operand();                                                                     \
    it.to() = value;                                                                                                    \
    break;                                                                                                              \
  }
      EACH_BINARY(BINARY)
#undef BINARY
      case END: return flags | (live ? LIVE : 0);
      // The slots from `to` on get the list.
      case INHERIT:
        FOR_EACH_OF(c, ANY, code.count()) memory.slot(code.to + c * SLOT_BYTES) = __shfl_sync(ALL_LANES, it.list()[c], owner);
        break;
      case POSITION: it.to() = i64(row); break;
      case LOAD:
        if (live) it.to() = it.argument<Column>().value(row);
        break;
      case FETCH:
        if (live) it.to() = it.argument<Column>().value(it.operand());
        break;
      // With no row left, it goes to `a`.
      case FILTER:
        live = live && it.operand();
        if (!__any_sync(ALL_LANES, live)) at = code.a;
        break;
      case REQUIRE:
        if (live && !it.operand()) flags |= FAILED, live = false;
        break;
      case BRANCH: before_branch = live; break;
      case REJOIN: live = before_branch; break;
      case TALLY_ROWS: {
        bool unused = false;
        Tally{live}.flush(it.argument<u64*>(), unused);
        break;
      }
      case CALL:
        if constexpr (FULL) {
          const u32 outcome = call(place, code, heap, live);
          live = outcome & LIVE;
          flags |= outcome & SUSPEND;
        }
        break;
      // `b` is the column.
      case LOAD_QUEUE:
        if (Reader reader = it.reader(); LOCAL && live) it.to() = read_queue(reader, code.count()).value<i64>(int(code.b), row);
        break;
      case PUSH:
        if (Reader reader = it.reader(); LOCAL) read_queue(reader, code.count()).push(live, it.tuple());
        break;
      case LOAD_SINGLE:
        if (LOCAL && live) it.to() = it.argument<Queue<1>>().value<i64>(0, row);
        break;
      case PUSH_SINGLE:
        if (LOCAL) it.argument<Queue<1>>().push(live, it.single());
        break;
      case EMIT_PAIR:
        if (!LOCAL && emit_pair(it, live)) flags |= SUSPEND;
        break;
      case EMIT:
      case FLUSH_EMIT:
        if (!LOCAL && emit(place, code, live)) flags |= SUSPEND;
        break;
      case EMIT_ROW:
        if (!LOCAL && emit_row(place, code, live)) flags |= SUSPEND;
        break;
      case FOLD:
      case FLUSH_FOLD:
        if (FULL && !LOCAL && fold(place, code, heap, live)) flags |= SUSPEND;
        break;
      case IMPROVE:
        if (FULL && !LOCAL && improve(place, code, heap, live)) flags |= SUSPEND;
        break;
      default:
        if (live) it.to() = look_up(place, code);
    }
  }
}

template <class Kind, class Place>
__device__ __noinline__ u32 execute_apart(Place place, u32 at, u32 heap, u64 row, u32 owner, bool live) {
  return execute_here<Kind>(place, at, heap, row, owner, live);
}

// A lean kernel can afford a copy for each stage.
template <class Kind, class Place> INLINE u32 execute(Place place, u32 at, u32 heap, u64 row, u32 owner, bool live) {
  if constexpr (Kind::LEAN) return execute_here<Kind>(place, at, heap, row, owner, live);
  else return execute_apart<Kind>(place, at, heap, row, owner, live);
}

// The skeleton of every pipeline. It owns the schedule, which `launch.rs` describes; a functor, generated
// or interpreting, owns the meaning. A worker is a warp, and a batch is one row for each lane. The functor has:
//
//   STAGES                            how many stages there are
//   FOLLOWS                           whether its source may be a sink of its wave
//   SCANS                             whether the first stage takes the path for long scans
//   Ahead, read(ahead, row)           on that path, the words of a row that are loaded a batch early
//   Frame                             the registers, and those words
//   carry(Stage<K>, frame, visit)     calls visit on each register that is carried into stage K
//   run(Stage<K>, frame, row, live)   runs stage K, and says whether the row is still live
//   runs(Stage<K>)                    how many runs the expansion that ends stage K looks in
//   find(Stage<K>, frame, run)        the row's matches in one of them
//   start(), flush()                  for the whole block: get ready, and write what has been held back
//   suspend                           whether the warp must stop, which is the same for all its lanes
#pragma once
#include "integer.cuh"
#include "sink.cuh"

constexpr int MAX_STAGES = 5;

template <int K> struct Stage {};

// The counters of a launch, each on a line of its own. They are zero between waves. The last three are only reported.
enum Counter {
  TASKS, BLOCKS_DONE, UNMET, HEAP_FULL, TALLY, CYCLES,
  ENTRIES, ROWS = ENTRIES + MAX_STAGES, END_ROW = ROWS + MAX_STAGES, SHIFT, REPEATS, COUNTERS
};
static_assert(COUNTERS <= WARP, "a lane reports each");
constexpr u32 COUNTER_STRIDE = 16;

struct Backlog { u64 *offsets, *frames; };

// Some pieces of these rows of the source, or of a backlog.
struct Share { u64 shift, first_piece, end_piece, tasks, first_row, end_row; };

// Counters, and the host memory that receives them. So a wave needs no copy and no memset.
struct Counters {
  u64 *lines, *report;

  INLINE u64* at(u32 which) const { return lines + which * COUNTER_STRIDE; }
  INLINE void send(u32 which) const { report[which] = atomicExch(at(which), 0ull); }
};

// For the whole warp. Counts it in, and says whether it is the last of `all`. It then sees what the others wrote.
INLINE bool is_last(u64* counter, u64 all) {
  u64 arrived = 0;
  if (lane() == 0) {
    __threadfence();
    arrived = atomicAdd(counter, 1ull) + 1;
  }
  if (__shfl_sync(ALL_LANES, arrived, 0) != all) return false;
  __threadfence();
  return true;
}

struct Schedule {
  Counters counters;
  // What the wave has added to its sinks and tables. Its last launches, of which there are `finalists`, run side by
  // side, and whichever ends last reports them. They count themselves in one more counter. Other launches have none.
  Counters totals;
  u64 total_count, finalists;
  Share share;
  // If it follows a sink, the count of the rows that come after the share's. The share then has the most
  // pieces to make, if its largest shift allows.
  const u64* more;
  // The work is a backlog if that has any entries.
  u64 stage, entries;
  Backlog input;
  Backlog output[MAX_STAGES];
  // `patience` is a power of two. A warp stages at most `burst` rows for each emit.
  u64 patience, stamina, burst;

  INLINE u64* counter(u32 which) const { return counters.at(which); }

  // Whether a row is still live after a requirement.
  INLINE bool require(bool live, bool condition) const {
    if (live && !condition) *counter(UNMET) = 1;
    return live && condition;
  }

  // The rows that the sink has now, from `first` on.
  INLINE Share follow(u64 first) const {
    const u64 end = share.end_row + *static_cast<const volatile u64*>(more);
    u64 shift = 0, pieces = end - first;
    for (; shift < share.shift && pieces > share.end_piece; ++shift) pieces = (pieces + 1) / 2;
    return {shift, 0, pieces, (pieces + WARP - 1) / WARP, first, end};
  }

  // For one warp, once all the workers have ended.
  INLINE void report(u64 end_row, u64 shift, u64 repeats) const {
    if (lane() < END_ROW) counters.send(lane());
    else if (lane() < COUNTERS) counters.report[lane()] = lane() == END_ROW ? end_row : lane() == SHIFT ? shift : repeats;
    if (finalists > 1 && !is_last(totals.at(total_count), finalists)) return;
    if (finalists > 1 && lane() == 0) *totals.at(total_count) = 0;
    for (u32 total = lane(); total < total_count; total += WARP) totals.send(total);
  }
};

// A thread's count of the rows that reach a step.
struct Tally {
  u64 rows = 0;

  INLINE void flush(u64* counter, bool&) {
    const u64 sum = warp_prefix_sum(rows);
    if (lane() == WARP - 1 && sum) atomicAdd(counter, sum);
  }
};

// The first lane whose matches end after `number`.
INLINE u32 owner_of(u32 number, u32 end) {
  u32 owner = 0;
#pragma unroll
  for (u32 step = WARP / 2; step; step /= 2)
    if (__shfl_sync(ALL_LANES, end, owner + step - 1) <= number) owner += step;
  return owner;
}

// Gives a row of stage K the registers of the lane that it is a match of.
template <class Functor, int K, class Frame> INLINE void inherit(const Functor& functor, Stage<K>, Frame& frame, u32 owner) {
  functor.carry(Stage<K>{}, frame, [&](auto& value) { value = __shfl_sync(ALL_LANES, value, owner); });
}

// The most matches that a lane takes on at once, so that a warp's sum fits 32 bits.
constexpr u64 MAX_MATCHES = 1 << 26;

template <class Functor> struct Worker {
  using Frame = typename Functor::Frame;

  const Schedule& schedule;
  const Share& share;
  Functor& functor;
  u32 batches = 0;
  bool others_idle = false;

  static INLINE u64 warps() { return u64{gridDim.x} * WARPS; }

  // Each warp's first task is its own number. The counter hands out the rest.
  INLINE void run(u64 task) {
    functor.start();
    while (task < share.tasks) {
      Frame frame{};
      const Matches piece = fetch(share.first_piece + task * WARP + lane(), frame);
      expand<0>(frame, piece);
      if (functor.suspend || share.tasks <= warps()) break;
      if (lane() == 0) task = warps() + atomicAdd(schedule.counter(TASKS), 1ull);
      task = __shfl_sync(ALL_LANES, task, 0);
    }
    functor.flush();
  }

  INLINE Matches fetch(u64 piece, Frame& frame) const {
    if (piece >= share.end_piece) return {};
    const u32 shift = u32(share.shift);
    Matches whole{share.first_row, share.end_row - share.first_row};
    if (schedule.entries) {
      const u64* offsets = schedule.input.offsets;
      const auto first_piece = [&](u64 entry) { return (offsets[entry] >> shift) + entry; };
      const u64 entry = partition_point(1, schedule.entries, [&](u64 at) { return first_piece(at) <= piece; }) - 1;
      whole = {restore<0>(entry, frame), offsets[entry + 1] - offsets[entry]};
      piece -= first_piece(entry);
    }
    const u64 skipped = min(piece << shift, whole.count);
    return {whole.first + skipped, min(1ull << shift, whole.count - skipped)};
  }

  // Runs stage K, and the stages after it, on the matches of the lanes of `parent`.
  template <int K> INLINE void expand(const Frame& parent, Matches matches) {
    functor.suspend = __any_sync(ALL_LANES, functor.suspend || matches.count > MAX_MATCHES);
    if (!functor.suspend) matches = visit<K>(parent, matches.first, u32(matches.count));
    if (functor.suspend) leave<K>(parent, matches);
  }

  // The rows of one task of a scan. Each batch starts the loads of the next, so that they are in flight while it
  // waits for its own lookups. The pieces of a task of the source adjoin, so its rows need no search.
  struct Scan {
    u64 origin;
    u32 end, total;
    u64 row = 0;
    typename Functor::Ahead ahead{};

    INLINE void start(const Worker& worker) {
      if (!worker.schedule.entries) origin = __shfl_sync(ALL_LANES, origin, 0);
      read(worker, lane());
    }

    INLINE void read(const Worker& worker, u32 number) {
      row = (worker.schedule.entries ? __shfl_sync(ALL_LANES, origin, owner_of(number, end)) : origin) + number;
      if (number < total) worker.functor.read(ahead, row);
    }
  };

  // Numbers the matches of all lanes in a row, and takes WARP of them at a time. Returns those of this
  // lane that it did not get to. Work that resumes at a later stage passes through untouched, so that each
  // stage's code stands once in the kernel.
  template <int K> INLINE Matches visit(const Frame& parent, u64 first, u32 count) {
    const bool passing = K + 1 < Functor::STAGES && K < u32(schedule.stage);
    const u32 end = warp_prefix_sum(count), total = passing ? 1 : __shfl_sync(ALL_LANES, end, WARP - 1);
    const u64 origin = first - (end - count);
    constexpr bool SCANS = K == 0 && Functor::SCANS;
    Scan scan{origin, end, total};
    if constexpr (SCANS) {
      if (!passing) scan.start(*this);
    }
    u32 done = 0;
    for (; done < total && !functor.suspend; done += WARP) {
      Frame frame = parent;
      bool live = false;
      if (!passing) {
        const u32 number = done + lane();
        u64 row;
        if constexpr (SCANS) {
          row = scan.row;
          frame.ahead = scan.ahead;
          scan.read(*this, number + WARP);
        } else {
          const u32 owner = owner_of(number, end);
          inherit(functor, Stage<K>{}, frame, owner);
          row = __shfl_sync(ALL_LANES, origin, owner) + number;
        }
        live = functor.run(Stage<K>{}, frame, row, number < total);
        count_batch();
      }
      if constexpr (K + 1 < Functor::STAGES) {
        if (SCANS && !passing && !__any_sync(ALL_LANES, live)) continue;
#pragma unroll 1
        for (u32 run = 0; run < (passing ? 1 : functor.runs(Stage<K>{})); ++run) {
          Matches next{origin + (end - count), passing ? count : 0};
          if (live) next = functor.find(Stage<K>{}, frame, run);
          expand<K + 1>(frame, next);
        }
      }
    }
    const u32 next = passing ? end : min(max(done, end - count), end);
    return {origin + next, end - next};
  }

  INLINE void count_batch() {
    if (++batches & (u32(schedule.patience) - 1)) return;
    functor.suspend |= others_idle || batches >= schedule.stamina;
    const u64 taken = warps() + *static_cast<volatile u64*>(schedule.counter(TASKS));
    others_idle = __any_sync(ALL_LANES, taken >= share.tasks);
  }

  template <int K> INLINE u32 frame_words() const {
    u32 words = 1;
    Frame frame{};
    functor.carry(Stage<K>{}, frame, [&](auto&) { ++words; });
    return words;
  }

  // Writes matches to the backlog of stage K. A warp does so at most once for each run of that stage.
  template <int K> INLINE void leave(Frame frame, const Matches matches) const {
    const u32 lanes = __ballot_sync(ALL_LANES, matches.count != 0);
    u64 entry = 0;
    if (lanes && lane() == 0) entry = atomicAdd(schedule.counter(ENTRIES + K), u64(__popc(lanes)));
    entry = __shfl_sync(ALL_LANES, entry, 0) + rank_in(lanes);
    if (!matches.count) return;
    atomicAdd(schedule.counter(ROWS + K), matches.count);
    schedule.output[K].offsets[entry] = matches.count;
    u64* word = schedule.output[K].frames + entry * frame_words<K>();
    *word = matches.first;
    functor.carry(Stage<K>{}, frame, [&](auto& value) { *++word = u64(value); });
  }

  // Reads the registers of an entry of the backlog that is being resumed, and returns its first row.
  template <int K> INLINE u64 restore(u64 entry, Frame& frame) const {
    if constexpr (K + 1 < Functor::STAGES) {
      if (K < schedule.stage) return restore<K + 1>(entry, frame);
    }
    const u64* word = schedule.input.frames + entry * frame_words<K>();
    const u64 first = *word;
    functor.carry(Stage<K>{}, frame, [&](auto& value) { value = i64(*++word); });
    return first;
  }
};

// Runs a share on the whole grid. The last block to finish reports.
template <class Functor> INLINE void run_share(const Schedule& schedule, const Share& share, Functor& functor) {
  Worker<Functor>{schedule, share, functor}.run(u64{blockIdx.x} * WARPS + threadIdx.x / WARP);
  __syncthreads();
  if (threadIdx.x < WARP && is_last(schedule.counter(BLOCKS_DONE), gridDim.x)) schedule.report(share.end_row, share.shift, 0);
}

template <class Functor> INLINE void run_pipeline(const Schedule& schedule, Functor functor) {
  if constexpr (Functor::FOLLOWS) {
    __shared__ Share share;
    if (threadIdx.x == 0) share = schedule.more ? schedule.follow(schedule.share.first_row) : schedule.share;
    __syncthreads();
    run_share(schedule, share, functor);
  } else {
    run_share(schedule, schedule.share, functor);
  }
}

// Arguments that would not fit in a kernel's parameters, beside the schedule, are passed through memory.
constexpr u32 MAX_PARAMETER_WORDS = 448;
template <class Arguments, bool FITS = sizeof(Arguments) <= 8 * MAX_PARAMETER_WORDS> struct Passed {
  Arguments arguments;
  INLINE const Arguments& get() const { return arguments; }
};
template <class Arguments> struct Passed<Arguments, false> {
  const Arguments* arguments;
  INLINE const Arguments& get() const { return *arguments; }
};

#define PIPELINE_KERNEL(Functor, Arguments)                                                         \
  extern "C" __global__ void __launch_bounds__(BLOCK)                                               \
  pipeline(IN_PLACE Schedule schedule, IN_PLACE Passed<Arguments> passed) {                         \
    run_pipeline(schedule, Functor{schedule, passed.get()});                                        \
  }

// The skeleton of a wave that repeats. One block runs every pipeline on the rows that it has yet to see, and again,
// until there are none or too many, or a warp suspends. A `Loop` has:
//
//   pipelines()                       how many there are, at most WARP
//   schedules                         one for each, which follows a sink
//   each(visit)                       calls visit(number, functor) for each
#pragma once
#include "pipeline.cuh"

template <class Loop> INLINE void run_rounds(const Loop& loop, u64 small_round) {
  __shared__ Share shares[WARP];
  __shared__ bool going;
  // The first warp has a lane for each pipeline, which knows how far that has got.
  const bool leads = threadIdx.x < loop.pipelines();
  const Schedule& own = loop.schedules[leads ? threadIdx.x : 0];
  u64 next = own.share.first_row, rounds = 0;
  u32 batches = 0;
  for (bool stop = false; !stop; ++rounds) {
    if (threadIdx.x < WARP) {
      const Share share = leads ? own.follow(next) : Share{};
      const u32 rows = u32(min(share.end_row - share.first_row, small_round + 1));
      const u32 total = __shfl_sync(ALL_LANES, warp_prefix_sum(rows), WARP - 1);
      const bool small = total && total <= small_round;
      if (leads && small) shares[threadIdx.x] = share, next = share.end_row;
      if (threadIdx.x == 0) going = small;
    }
    __syncthreads();
    if (!going) break;
    loop.each([&](u32 number, auto functor) {
      // Pipelines start at different warps, so that they run side by side.
      const u32 task = (threadIdx.x / WARP + WARPS - number % WARPS) % WARPS;
      if (task >= shares[number].tasks) return;
      Worker<decltype(functor)> worker{loop.schedules[number], shares[number], functor};
      worker.run(task);
      batches += worker.batches;
      stop |= functor.suspend;
    });
    stop = __syncthreads_or(stop || batches >= own.stamina);
  }
  if (threadIdx.x >= WARP) return;
  for (u32 number = 0; number < loop.pipelines(); ++number)
    loop.schedules[number].report(__shfl_sync(ALL_LANES, next, number), 0, rounds ? rounds - 1 : 0);
}

#define ROUNDS_KERNEL(Loop)                                                                        \
  extern "C" __global__ void __launch_bounds__(BLOCK, 1)                                           \
  rounds(u64 small_round, IN_PLACE Passed<Loop> passed) {                                          \
    run_rounds(passed.get(), small_round);                                                         \
  }

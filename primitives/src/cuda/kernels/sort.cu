// Scan and radix sort. A block takes one tile.
#include "column.cuh"

constexpr u32 ITEMS = 16, TILE = BLOCK * ITEMS, DIGITS = 256;
static_assert(DIGITS == BLOCK, "a thread looks after one digit");

// The sum of `value` over the threads before this one. Leaves the sum over all of them in `total`.
template <class T> INLINE T block_prefix_sum(T value, T& total) {
  __shared__ T warp_sums[WARPS];
  const T inclusive = warp_prefix_sum(value);
  if (lane() == WARP - 1) warp_sums[threadIdx.x / WARP] = inclusive;
  __syncthreads();
  T before = inclusive - value;
  total = 0;
  for (u32 warp = 0; warp < WARPS; ++warp) {
    if (warp < threadIdx.x / WARP) before += warp_sums[warp];
    total += warp_sums[warp];
  }
  __syncthreads();
  return before;
}

// A warp takes a stretch of the tile, a row of WARP words at a time: reads coalesce, and order is kept.
INLINE u64 position(u32 item) { return u64{blockIdx.x} * TILE + (threadIdx.x / WARP * ITEMS + item) * WARP + lane(); }

INLINE void load_tile(const u64* words, u64 count, u64 (&items)[ITEMS]) {
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item) items[item] = position(item) < count ? words[position(item)] : 0;
}

INLINE u64 sum(const u64 (&items)[ITEMS]) {
  u64 sum = 0;
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item) sum += items[item];
  return sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK) sum_tiles(const u64* words, u64 count, u64* sums) {
  u64 items[ITEMS], total;
  load_tile(words, count, items);
  block_prefix_sum(sum(items), total);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

// `starts` holds the scan of the tiles' sums, or is null if there is one tile. The tiles cover count + 1.
extern "C" __global__ void __launch_bounds__(BLOCK) scan_tiles(u64* words, u64 count, const u64* starts) {
  u64 items[ITEMS], total;
  load_tile(words, count, items);
  u64 before = __shfl_sync(ALL_LANES, block_prefix_sum(sum(items), total), 0) + (starts ? starts[blockIdx.x] : 0);
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item) {
    const u64 inclusive = warp_prefix_sum(items[item]);
    if (position(item) <= count) words[position(item)] = before + inclusive - items[item];
    before += __shfl_sync(ALL_LANES, inclusive, WARP - 1);
  }
}

struct Digit {
  u64 shift, mask;
  INLINE u32 of(u64 word) const { return u32(word >> u32(shift)) & u32(mask); }
};

// Counts digit by digit, and within a digit tile by tile, so that one scan gives each its place.
extern "C" __global__ void __launch_bounds__(BLOCK) count_digits(const u64* words, u64 count, Digit digit, u64* places) {
  __shared__ u32 counts[DIGITS];
  counts[threadIdx.x] = 0;
  u64 items[ITEMS];
  load_tile(words, count, items);
  __syncthreads();
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item)
    if (position(item) < count) atomicAdd(counts + digit.of(items[item]), 1u);
  __syncthreads();
  places[u64{threadIdx.x} * gridDim.x + blockIdx.x] = counts[threadIdx.x];
}

// Sorts a tile in shared memory, and then writes each digit's words side by side. `places` is null if
// there is one tile.
extern "C" __global__ void __launch_bounds__(BLOCK)
scatter_digits(const u64* words, u64 count, Digit digit, const u64* places, u64* sorted) {
  __shared__ u64 tile[TILE], distances[DIGITS];
  __shared__ u32 counts[WARPS][DIGITS];
  u32* mine = counts[threadIdx.x / WARP];
  for (u32 warp = 0; warp < WARPS; ++warp) counts[warp][threadIdx.x] = 0;
  u64 items[ITEMS];
  load_tile(words, count, items);
  __syncthreads();

  // Each word's rank among those of its warp that have its digit.
  u32 ranks[ITEMS];
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item) {
    const u32 own = digit.of(items[item]);
    u32 peers = __ballot_sync(ALL_LANES, position(item) < count);
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) {
      const u32 ones = __ballot_sync(ALL_LANES, own & bit);
      peers &= own & bit ? ones : ~ones;
    }
    ranks[item] = mine[own] + rank_in(peers);
    __syncwarp();
    if (position(item) < count && rank_in(peers) == 0) mine[own] += __popc(peers);
    __syncwarp();
  }
  __syncthreads();

  // Counts become places in the tile.
  u32 of_digit = 0, in_tile;
  for (u32 warp = 0; warp < WARPS; ++warp) of_digit += counts[warp][threadIdx.x];
  u32 place = block_prefix_sum(of_digit, in_tile);
  distances[threadIdx.x] = places ? places[u64{threadIdx.x} * gridDim.x + blockIdx.x] - place : 0;
  for (u32 warp = 0; warp < WARPS; ++warp) {
    const u32 in_warp = counts[warp][threadIdx.x];
    counts[warp][threadIdx.x] = place;
    place += in_warp;
  }
  __syncthreads();

#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item)
    if (position(item) < count) tile[mine[digit.of(items[item])] + ranks[item]] = items[item];
  __syncthreads();
  for (u32 at = threadIdx.x; at < in_tile; at += BLOCK) sorted[distances[digit.of(tile[at])] + at] = tile[at];
}

// Moves, compares and merges rows of any width.
#include "column.cuh"

// See `Transfer` in device.rs. A column that is absent has null data.
struct Transfer {
  Column from, order, to;
  u64 first, order_mask, at, count, skip, mask, shift, keep;
};

extern "C" __global__ void __launch_bounds__(BLOCK) transfer(const __grid_constant__ Transfer t) {
  for_each(t.count, [&](u64 i) {
    const u64 row = t.first + (t.order.data ? t.order.offset(i) & t.order_mask : i);
    const u64 moved = ((t.from.data ? t.from.offset(row) : row) >> t.skip & t.mask) << t.shift;
    t.to.store(t.at + i, (t.keep ? t.to.offset(t.at + i) & t.keep : 0) | moved);
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark_groups(Rows sorted, u64* marks) {
  for_each(sorted.count, [&](u64 row) { marks[row] = sorted.starts_group(row); });
}

// `places` is the scan of the marks.
extern "C" __global__ void __launch_bounds__(BLOCK) list_marked(const u64* places, u64 count, u64* rows) {
  for_each(count, [&](u64 row) {
    if (places[row] != places[row + 1]) rows[places[row]] = row;
  });
}

constexpr u64 MERGE_STEPS = 8;

// Merge path: each thread finds, by binary search, where its equal share of the merge starts in both
// inputs. It calls visit(l, r, from_left) for each step, with l and r rows taken before it.
template <class Visit> INLINE void walk_merge(const Rows& left, const Rows& right, bool ties_left, Visit visit) {
  const auto left_first = [&](u64 l, u64 r) { return left.compare(l, right, r) < int(ties_left); };
  const u64 steps = left.count + right.count;
  for_each((steps + MERGE_STEPS - 1) / MERGE_STEPS, [&](u64 share) {
    const u64 diagonal = share * MERGE_STEPS, least = diagonal - min(diagonal, right.count);
    u64 l = partition_point(least, min(diagonal, left.count), [&](u64 l) { return left_first(l, diagonal - 1 - l); });
    for (u64 step = diagonal; step < min(diagonal + MERGE_STEPS, steps); ++step) {
      const u64 r = step - l;
      const bool from_left = r == right.count || (l < left.count && left_first(l, r));
      visit(l, r, from_left);
      l += from_left;
    }
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) merge_order(Rows left, Rows right, u64* order) {
  walk_merge(left, right, true, [&](u64 l, u64 r, bool from_left) { order[l + r] = from_left ? l : left.count + r; });
}

extern "C" __global__ void __launch_bounds__(BLOCK) merge_ranks(Rows left, Rows right, u64 ties_left, u64* ranks) {
  walk_merge(left, right, ties_left, [&](u64 l, u64 r, bool from_left) {
    if (from_left) ranks[l] = r;
  });
}

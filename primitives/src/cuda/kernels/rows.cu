// Moves, compares and merges rows of any width.
#include "column.cuh"

// See `Transfer` in device.rs. A column that is absent has null data.
struct Transfer {
  Column from, order, to;
  u64 first, order_mask, at, count, base, skip, mask, shift, keep;
};

extern "C" __global__ void __launch_bounds__(BLOCK) transfer(IN_PLACE Transfer t) {
  for_each(t.count, [&](u64 i) {
    const u64 row = t.first + (t.order.data ? t.order.offset(i) & t.order_mask : i);
    const u64 moved = (((t.from.data ? t.from.offset(row) : row) - t.base) >> t.skip & t.mask) << t.shift;
    t.to.store(t.at + i, (t.keep ? t.to.offset(t.at + i) & t.keep : 0) | moved);
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark_groups(IN_PLACE Rows sorted, u64* marks) {
  for_each(sorted.count, [&](u64 row) { marks[row] = sorted.starts_group(row); });
}

extern "C" __global__ void __launch_bounds__(BLOCK) mark_at_most(Column column, u64 count, u64 bound, u64* marks) {
  for_each(count, [&](u64 row) { marks[row] = column.offset(row) <= bound; });
}

// `places` is the scan of the marks.
extern "C" __global__ void __launch_bounds__(BLOCK) list_marked(const u64* places, u64 count, u64* rows) {
  for_each(count, [&](u64 row) {
    if (places[row] != places[row + 1]) rows[places[row]] = row;
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) draw(IN_PLACE Rows rows, u64 seed, u64 bound, u64* drawn, u64 words) {
  for_each(rows.count, [&](u64 row) {
    if (mix(rows.hash(row) + seed) > bound) return;
    const u64 at = 1 + atomicAdd(drawn, rows.arity);
    if (at + rows.arity > words) return;
    for (u32 c = 0; c < rows.arity; ++c) drawn[at + c] = rows.column(c).value(rows.first + row);
  });
}

// Raises a word to the largest `value` of any lane. Most warps find it high enough, and need no atomic.
INLINE void raise_to(u64* word, u64 value) {
  value = warp_max(value);
  if (lane() == 0 && value > *static_cast<volatile u64*>(word)) atomicMax(word, value);
}

// `found` receives whether any row descends, and the complement of the first that repeats.
extern "C" __global__ void __launch_bounds__(BLOCK) compare_neighbours(IN_PLACE Rows rows, u64* found) {
  u64 descends = 0, repeat = 0;
  for_each(rows.count - 1, [&](u64 before) {
    const int order = rows.compare(before + 1, rows, before);
    descends |= order < 0;
    if (order == 0) repeat = max(repeat, ~(before + 1));
  });
  raise_to(found, descends);
  raise_to(found + 1, repeat);
}

extern "C" __global__ void __launch_bounds__(BLOCK) measure(IN_PLACE Rows rows, u64* bounds) {
  for (u32 c = 0; c < rows.arity; ++c) {
    const Column column = rows.column(c);
    u64 least = ~0ull, greatest = 0;
    for_each(rows.count, [&](u64 row) {
      const u64 offset = column.offset(rows.first + row);
      least = min(least, offset);
      greatest = max(greatest, offset);
    });
    raise_to(bounds + 2 * c, ~least);
    raise_to(bounds + 2 * c + 1, greatest);
  }
}

constexpr u64 MERGE_STEPS = 8;

// Merge path: each thread finds, by binary search, where its equal share of the merge starts in both inputs.
extern "C" __global__ void __launch_bounds__(BLOCK) merge_order(IN_PLACE Rows left, IN_PLACE Rows right, u64* order) {
  const auto left_first = [&](u64 l, u64 r) { return left.compare(l, right, r) <= 0; };
  const u64 steps = left.count + right.count;
  for_each((steps + MERGE_STEPS - 1) / MERGE_STEPS, [&](u64 share) {
    const u64 diagonal = share * MERGE_STEPS, least = diagonal - min(diagonal, right.count);
    u64 l = partition_point(least, min(diagonal, left.count), [&](u64 l) { return left_first(l, diagonal - 1 - l); });
    for (u64 step = diagonal; step < min(diagonal + MERGE_STEPS, steps); ++step) {
      const u64 r = step - l;
      const bool from_left = r == right.count || (l < left.count && left_first(l, r));
      order[step] = from_left ? l : left.count + r;
      l += from_left;
    }
  });
}

// Neighbouring lanes take neighbouring rows of `left`, so that reads and writes coalesce.
extern "C" __global__ void __launch_bounds__(BLOCK)
merge_ranks(IN_PLACE Rows left, IN_PLACE Rows right, u64 ties_left, u64* ranks, u64 batches) {
  const auto store = [&](u64 l, u64 rank) { ranks[l] = rank; };
  if (left.arity == 1) {
    search_in_order(left.count, right.count, u32(batches), store, [&](u64 l) {
      return [&, value = left.near[0].value(left.first + l)](u64 r) {
        const i64 other = right.near[0].value(right.first + r);
        return ties_left ? other < value : other <= value;
      };
    });
  } else {
    search_in_order(left.count, right.count, u32(batches), store, [&](u64 l) {
      return [&, l](u64 r) { return left.compare(l, right, r) >= int(ties_left); };
    });
  }
}

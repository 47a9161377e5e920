// Builds directories, sets and other tables.
#include "heap.cuh"

// Puts an entry in the first empty slot for its hash, and returns that slot. A slot is `width` words.
INLINE u64* claim(u64* words, u64 bits, u32 width, u64 hash, u64 row_part) {
  Probe probe(hash, bits);
  while (atomicCAS(words + probe.slot * width, 0ull, tag(hash) | row_part) != 0) probe.next();
  return words + probe.slot * width;
}

template <class Key> INLINE void write_offsets(const Rows& sorted, u64* offsets, u64 count, u32 batches, Key key_of) {
  search_in_order(count, sorted.count, batches, [&](u64 key, u64 rank) { offsets[key] = sorted.first + rank; }, [&](u64 key) {
    return [=](u64 row) { return key_of(row) < key; };
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK)
fill_offsets(IN_PLACE Rows sorted, u64* offsets, u64 count, u64 batches) {
  if (sorted.arity == 1) {
    write_offsets(sorted, offsets, count, u32(batches), [&](u64 row) { return sorted.near[0].offset(sorted.first + row); });
  } else {
    write_offsets(sorted, offsets, count, u32(batches), [&](u64 row) { return sorted.key(row); });
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_hash_directory(IN_PLACE Rows sorted, Directory directory) {
  for_each(sorted.count, [&](u64 first) {
    if (!sorted.starts_group(first)) return;
    const u64 end = group_end(first, sorted.count, [&](u64 row) { return sorted.compare(row, sorted, first) == 0; });
    claim(directory.words, directory.hash_bits, 2, sorted.hash(first), sorted.first + first + 1)[1] = sorted.first + end;
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_key_set(IN_PLACE Rows rows, KeySet set) {
  for_each(rows.count, [&](u64 row) { set.insert(rows.key(row)); });
}

extern "C" __global__ void __launch_bounds__(BLOCK)
fill_row_set(IN_PLACE Rows rows, u64* words, u64 bits, u64 first) {
  for_each(rows.count, [&](u64 row) { claim(words, bits, 1, rows.hash(row), RowSet::FIRST_ROW + first + row); });
}

extern "C" __global__ void __launch_bounds__(BLOCK) rehash(KeySet from, KeySet to) {
  const u64 slots = 1ull << from.bits;
  for_each(slots + 1, [&](u64 slot) {
    const u64 entry = from.words[slot];
    if (entry) to.insert(slot == slots ? ~0ull : entry - 1);
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_direct(IN_PLACE Rows rows, Column directory) {
  for_each(rows.count, [&](u64 row) { directory.store(rows.key(row), row + 1); });
}

// `from_words` and `to_words` are the columns of the folds.
extern "C" __global__ void __launch_bounds__(BLOCK)
regroup(GroupSlots from, IN_PLACE Rows from_words, GroupSlots to, IN_PLACE Rows to_words) {
  for_each(from_words.count, [&](u64 old_slot) {
    const u64 mark = from.marks[old_slot];
    if (!mark) return;
    bool fresh = false;
    const u64 slot = to.find(mark - 1, fresh);
    for (u32 c = 0; c < from_words.arity; ++c) to_words.column(c).store(slot, from_words.column(c).offset(old_slot));
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_heap(IN_PLACE Heap heap, u64 first, u64 count) {
  for_each(count, [&](u64 i) {
    claim(heap.table, heap.bits, 1, hash_bytes(heap[i64(first + i)]), RowSet::FIRST_ROW + first + i);
  });
}

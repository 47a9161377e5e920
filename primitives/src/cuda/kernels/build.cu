// Builds directories and sets.
#include "lookup.cuh"

// Puts an entry in the first empty slot for its hash, and returns that slot. A slot is `width` words.
INLINE u64* claim(u64* words, u64 bits, u32 width, u64 hash, u64 row_part) {
  Probe probe(hash, bits);
  while (atomicCAS(words + probe.slot * width, 0ull, tag(hash) | row_part) != 0) probe.next();
  return words + probe.slot * width;
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_offsets(Rows sorted, u64* offsets, u64 count) {
  for_each(count, [&](u64 key) {
    offsets[key] = sorted.first + partition_point(0, sorted.count, [&](u64 row) { return sorted.key(row) < key; });
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_hash_directory(Rows sorted, Directory directory) {
  for_each(sorted.count, [&](u64 first) {
    if (!sorted.starts_group(first)) return;
    // Gallops, since most groups are short.
    const auto in_group = [&](u64 row) { return sorted.compare(row, sorted, first) == 0; };
    u64 stride = 1;
    while (first + stride < sorted.count && in_group(first + stride)) stride *= 2;
    const u64 end = partition_point(first + stride / 2 + 1, min(first + stride, sorted.count), in_group);
    claim(directory.words, directory.hash_bits, 2, sorted.hash(first), sorted.first + first + 1)[1] = sorted.first + end;
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_key_set(Rows rows, KeySet set) {
  for_each(rows.count, [&](u64 row) { set.insert(rows.key(row)); });
}

extern "C" __global__ void __launch_bounds__(BLOCK) fill_row_set(Rows rows, u64* words, u64 bits, u64 first) {
  for_each(rows.count, [&](u64 row) { claim(words, bits, 1, rows.hash(row), RowSet::FIRST_ROW + first + row); });
}

extern "C" __global__ void __launch_bounds__(BLOCK) rehash(KeySet from, KeySet to) {
  const u64 slots = 1ull << from.bits;
  for_each(slots + 1, [&](u64 slot) {
    const u64 entry = from.words[slot];
    if (entry) to.insert(slot == slots ? ~0ull : entry - 1);
  });
}

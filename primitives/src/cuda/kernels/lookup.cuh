// Sets, indexes and the slots of groups. `set.rs`, `index.rs`, `unique.rs` and `groups.rs` give their layouts.
#pragma once
#include "column.cuh"

constexpr u32 ROW_BITS = 40;
constexpr u64 ROW_MASK = (1ull << ROW_BITS) - 1;

INLINE u64 tag(u64 hash) { return hash << ROW_BITS; }
INLINE bool has_tag(u64 entry, u64 hash) { return (entry & ~ROW_MASK) == tag(hash); }

// The slots to try for a hash, in order. No table is ever full, so a search ends at an empty one.
struct Probe {
  u64 slot, mask;
  INLINE Probe(u64 hash, u64 bits) : slot(hash >> (64 - u32(bits))), mask((1ull << u32(bits)) - 1) {}
  INLINE void next() { slot = (slot + 1) & mask; }
};

// A set whose tuples have keys: a bit matrix if `bits` is 0, or else a table of 1 << bits slots.
//
// A plain load may see a stale zero, which the atomic after it corrects. Nothing else is ever stale,
// since a slot is written once.
struct KeySet {
  u64* words;
  u64 bits;

  INLINE bool contains(u64 key) const {
    if (!bits) return reinterpret_cast<const u32*>(words)[key / 32] >> key % 32 & 1;
    if (key + 1 == 0) return words[1ull << bits] != 0;
    for (Probe probe(mix(key), bits);; probe.next()) {
      const u64 seen = words[probe.slot];
      if (seen == 0 || seen == key + 1) return seen != 0;
    }
  }

  // Whether the key was new.
  INLINE bool insert(u64 key) const {
    if (!bits) {
      u32 *word = reinterpret_cast<u32*>(words) + key / 32, bit = 1u << key % 32;
      return !(*word & bit) && !(atomicOr(word, bit) & bit);
    }
    if (key + 1 == 0) return atomicExch(words + (1ull << bits), 1ull) == 0;
    for (Probe probe(mix(key), bits);; probe.next()) {
      u64 seen = words[probe.slot];
      if (seen == 0) seen = atomicCAS(words + probe.slot, 0ull, key + 1);
      if (seen == 0 || seen == key + 1) return seen == 0;
    }
  }
};

// A set of wide tuples: a table of their row numbers in the log.
struct RowSet {
  // In place of a row number: the row is still being written.
  static constexpr u64 BUSY = 1, FIRST_ROW = 2;
  enum Found { PRESENT, VACANT, UNDECIDED };

  u64* words;
  u64 bits;
  // For each chunk of the log, the number of its first row and then the address of each column.
  const u64* chunks;
  u64 chunk_count;

  // VACANT leaves in `slot` where the tuple would go. UNDECIDED means that a row with its tag is being
  // written, and may be the same tuple.
  template <class T, int N>
  INLINE Found find(const Column* columns, const Tuple<T, N>& tuple, u64 hash, u64& slot) const {
    bool undecided = false;
    for (Probe probe(hash, bits);; probe.next()) {
      const u64 entry = static_cast<volatile u64*>(words)[slot = probe.slot];
      if (entry == 0) return undecided ? UNDECIDED : VACANT;
      if (!has_tag(entry, hash)) continue;
      if ((entry & ROW_MASK) == BUSY) undecided = true;
      else if (holds((entry & ROW_MASK) - FIRST_ROW, columns, tuple)) return PRESENT;
    }
  }

  template <class T, int N> INLINE bool holds(u64 row, const Column* columns, const Tuple<T, N>& tuple) const {
    // Pairs with the fence before the row number was published.
    __threadfence();
    const u64 later = partition_point(1, chunk_count, [&](u64 at) { return chunks[at * (tuple.size() + 1)] <= row; });
    const u64* chunk = chunks + (later - 1) * (tuple.size() + 1);
    bool same = true;
    FOR_EACH_OF(c, N, tuple.size()) {
      Column column = columns[c];
      column.data = reinterpret_cast<u8*>(chunk[1 + c]);
      same &= column.fresh_offset(row - chunk[0]) == tuple.offset(columns, c);
    }
    return same;
  }
};

// A log with no set.
struct NoSet {
  u64 unused;
  INLINE bool insert(u64) const { return true; }
};

// A set, and the last chunk of its log.
template <class Set, int N> struct Relation {
  Array<Column, N> columns;
  Set set;
};

template <class T, int N> INLINE bool contains(const Relation<KeySet, N>& relation, const Tuple<T, N>& tuple) {
  return tuple.within(relation.columns) && relation.set.contains(tuple.key(relation.columns));
}

// A row that is still being written does not count: it is in the next delta.
template <class T, int N> INLINE bool contains(const Relation<RowSet, N>& relation, const Tuple<T, N>& tuple) {
  u64 slot;
  return relation.set.find(relation.columns, tuple, tuple.hash(), slot) == RowSet::PRESENT;
}

// Offsets by key if `hash_bits` is 0, or else a table of 1 << hash_bits pairs.
struct Directory {
  u64* words;
  u64 hash_bits;
};

template <int N, int MAX_RUNS> struct Index {
  Array<Column, N> key;
  u64 run_count;
  Array<Directory, MAX_RUNS> directories;

  INLINE u32 runs() const { return MAX_RUNS == 1 ? run_count != 0 : u32(run_count); }

  template <class T> INLINE Matches find(u32 run, const Tuple<T, N>& tuple) const {
    const Directory& directory = directories[MAX_RUNS == 1 ? 0 : run];
    if (!directory.hash_bits) {
      if (!tuple.within(key)) return {};
      const u64* offsets = directory.words + tuple.key(key);
      const u64 first = offsets[0];
      return {first, offsets[1] - first};
    }
    const u64 hash = tuple.hash();
    for (Probe probe(hash, directory.hash_bits);; probe.next()) {
      const ulonglong2 pair = reinterpret_cast<const ulonglong2*>(directory.words)[probe.slot];
      if (pair.x == 0) return {};
      if (!has_tag(pair.x, hash)) continue;
      const u64 first = (pair.x & ROW_MASK) - 1;
      bool same = true;
      FOR_EACH_OF(c, N, tuple.size()) same &= key[c].template value<T>(first) == tuple.values[c];
      if (same) return {first, pair.y - first};
    }
  }

  template <class T> INLINE bool exists(const Tuple<T, N>& tuple) const {
    for (u32 run = 0; run < runs(); ++run)
      if (find(run, tuple).count) return true;
    return false;
  }
};

template <int N> struct UniqueIndex {
  Array<Column, N> key;
  // A hash table of 1 << hash_bits words, if that is not 0. Otherwise each key's row plus one; or with no data,
  // each key is its row.
  Column directory;
  u64 hash_bits;

  // The row that has a key, or -1.
  template <class T> INLINE i64 row(const Tuple<T, N>& tuple) const {
    if (!tuple.within(key)) return -1;
    if (!hash_bits) return directory.data ? i64(directory.offset(tuple.key(key))) - 1 : i64(tuple.key(key));
    const u64 hash = tuple.hash();
    for (Probe probe(hash, hash_bits);; probe.next()) {
      const u64 entry = reinterpret_cast<const u64*>(directory.data)[probe.slot];
      if (entry == 0) return -1;
      if (!has_tag(entry, hash)) continue;
      const u64 row = (entry & ROW_MASK) - RowSet::FIRST_ROW;
      bool same = true;
      FOR_EACH_OF(c, N, tuple.size()) same &= key[c].template value<T>(row) == tuple.values[c];
      if (same) return i64(row);
    }
  }
};

// In place of either kind of index: the key columns of a sorted log, with no directory.
template <int N> struct SearchedIndex {
  Array<Column, N> key;
  u64 rows;
  // Whether each key is its row, and there is no need to search.
  u64 identity;

  // Negative, zero or positive.
  template <class T> INLINE int compare(u64 row, const Tuple<T, N>& tuple) const {
    int order = 0;
    FOR_EACH_OF(c, N, tuple.size()) {
      const T value = key[c].template value<T>(row);
      if (!order) order = (value > tuple.values[c]) - (value < tuple.values[c]);
    }
    return order;
  }

  // The first row that has a key, or -1.
  template <class T> INLINE i64 row(const Tuple<T, N>& tuple) const {
    if (!tuple.within(key)) return -1;
    if (identity) return i64(tuple.key(key));
    const u64 first = partition_point(0, rows, [&](u64 row) { return compare(row, tuple) < 0; });
    return first < rows && compare(first, tuple) == 0 ? i64(first) : -1;
  }

  INLINE u32 runs() const { return 1; }
  template <class T> INLINE bool exists(const Tuple<T, N>& tuple) const { return row(tuple) >= 0; }

  template <class T> INLINE Matches find(u32, const Tuple<T, N>& tuple) const {
    const i64 first = row(tuple);
    if (first < 0) return {};
    return {u64(first), group_end(first, rows, [&](u64 row) { return compare(row, tuple) == 0; }) - first};
  }
};

// How many rows of either kind of index have a key.
template <class Index, class T, int N> INLINE i64 count(const Index& index, const Tuple<T, N>& tuple) {
  u64 rows = 0;
  for (u32 run = 0; run < index.runs(); ++run) rows += index.find(run, tuple).count;
  return i64(rows);
}

// The marks of a table of groups, which is hashed unless `bits` is 0.
struct GroupSlots {
  u64* marks;
  u64 bits;

  // The slot of a key in a hashed table. Sets `fresh` if it had to take one. Loads are as in a KeySet.
  INLINE u64 find(u64 key, bool& fresh) const {
    for (Probe probe(mix(key), bits);; probe.next()) {
      u64 seen = marks[probe.slot];
      if (seen == 0) seen = atomicCAS(marks + probe.slot, 0ull, key + 1);
      fresh = seen == 0;
      if (fresh || seen == key + 1) return probe.slot;
    }
  }
};

// A sorted list of distinct values, or any other table from positions to values.
struct Table {
  Column column;
  u64 size;

  INLINE i64 position(i64 value) const {
    const u64 at = partition_point(0, size, [&](u64 at) { return column.value(at) < value; });
    return at < size && column.value(at) == value ? i64(at) : -1;
  }
};

// What the interpreting kernels run, and the memory that they run it in. `script.rs` writes it.
//
// Each block has an **arena**, in shared memory if it fits there. A place in it is named by its offset in bytes.
//
//   caches      one for each fold
//   script      routines, instructions, lists and constants; and then the arguments that a compiled kernel would get
//   slots       for each warp in turn, its registers and its staged rows, with a word of each slot for each lane
#pragma once
#include "fold.cuh"
#include "heap.cuh"
#include "pipeline.cuh"

constexpr u32 SLOT_BYTES = 8 * WARP;

// The parameter of an interpreting kernel.
struct Script {
  // Where the arenas are, if not in shared memory.
  u8* arenas;
  // Where an arena starts in shared memory, and its size.
  u64 origin, arena_bytes;
  // Where the script and the slots start in it, and the size of one warp's slots.
  u64 first, slots, warp_bytes;
  // The script is `far` if it does not fit here.
  const u64* far;
  u64 near[MAX_PARAMETER_WORDS];
};

// `to` is a slot. `a` is usually the step's arguments, and `b` an operand or a list of `count()` operands, which some
// instructions follow with numbers of their own. An operand is the offset of a constant, or that of a slot plus one.
struct alignas(16) Instruction {
  u32 head, to, a, b;

  INLINE u32 operation() const { return head & 0xFF; }
  INLINE int count() const { return int(head >> 8); }
};

struct StageCode {
  // Its first instruction; and the instruction that finds its matches, with the word that has the number of runs.
  u32 start, expansion, runs;
  // The operands that hold what it carries, as the stage before leaves them.
  u32 carried, carried_count;
};

// One pipeline. A stage that it lacks has no runs before it.
struct Routine {
  StageCode stages[MAX_STAGES];
  // The instructions that write what has been held back, or 0.
  u32 flush;
  // Its heap; and in a local loop, the member that it scans.
  u32 heap, source;
};

// One thread's view of its block's arena.
struct Memory {
  u8* arena;
  // Where its word of the first slot is.
  u32 own;

  template <class T> INLINE T& at(u32 offset) const { return *reinterpret_cast<T*>(arena + offset); }
  INLINE i64& slot(u32 offset) const { return at<i64>(own + offset); }
  INLINE i64& operator[](u32 operand) const { return at<i64>(operand + (operand & 1) * (own - 1)); }
};

// Says where an arena is in a way that lets the compiler see which kind of memory that is, even across a call.
struct InShared {
  u32 origin, own;

  static INLINE InShared of(const Script& script, u32 own) { return {u32(script.origin), own}; }
  INLINE Memory memory() const { return {dynamic_shared() + origin, own}; }
};

// For an arena that may be too large for shared memory.
struct Anywhere {
  u8* arena;
  u32 own;

  static INLINE Anywhere of(const Script& script, u32 own) {
    return {script.arenas ? script.arenas + blockIdx.x * script.arena_bytes : dynamic_shared(), own};
  }

  INLINE Memory memory() const { return {arena, own}; }
};

// For the whole block. Copies the script to the arena, and clears the rest.
template <class Place> INLINE Place set_up(const Script& script) {
  const Place place = Place::of(script, u32(script.slots) + threadIdx.x / WARP * u32(script.warp_bytes) + 8 * lane());
  const u32 first = u32(script.first) / 8, count = u32(script.slots) / 8 - first;
  for (u32 word = threadIdx.x; word < u32(script.arena_bytes) / 8; word += blockDim.x) {
    const u32 at = word - first;
    place.memory().template at<u64>(8 * word) = at >= count ? 0 : script.far ? script.far[at] : script.near[at];
  }
  __syncthreads();
  return place;
}

template <> struct Values<i64, ANY> {
  Memory memory;
  u32 list;
  int count;

  INLINE i64 operator[](int c) const { return memory[number(c)]; }
  INLINE int size() const { return count; }
  INLINE u32 number(int c) const { return memory.at<u32>(list + 4 * c); }
  // A number that follows the operands.
  INLINE u32 extra(int at) const { return number(count + at); }
  INLINE Tuple<i64, ANY> from(int first) const;
};

using Operands = Values<i64, ANY>;
using AnyTuple = Tuple<i64, ANY>;

INLINE AnyTuple Operands::from(int first) const { return {{memory, list + 4 * first, count - first}}; }

// Takes apart the words of an argument, each method as `arguments.rs` put them together.
struct Reader {
  const u8* next;

  template <class T> INLINE const T* array(int count) {
    const T* items = reinterpret_cast<const T*>(next);
    next += sizeof(T) * max(count, 1);
    return items;
  }

  template <class T> INLINE const T& take() { return *array<T>(1); }

  template <class Set> INLINE Relation<Set, ANY> relation(int n) { return {array<Column>(n), take<Set>()}; }
  template <class Set> INLINE Sink<Set, ANY> sink(int n) { return {relation<Set>(n), take<u64*>(), take<u64>(), take<u64>(), take<u64>()}; }
  INLINE Index<ANY, ANY> index(int n) { return {array<Column>(n), take<u64>(), array<Directory>(1)}; }
  INLINE UniqueIndex<ANY> unique_index(int n) { return {array<Column>(n), take<Column>(), take<u64>()}; }
  INLINE SearchedIndex<ANY> searched_index(int n) { return {array<Column>(n), take<u64>(), take<u64>()}; }
  INLINE Groups<ANY> groups(int n) { return {take<GroupSlots>(), take<u64>(), array<u64*>(n), take<u64*>(), take<u64>()}; }
};

// Rows that a warp stages in slots of its own.
struct SlotRoom {
  u64* words;
  u32 rows;
  int count;

  INLINE int size() const { return count; }
  INLINE u64* column(int c) const { return words + c * rows; }
};

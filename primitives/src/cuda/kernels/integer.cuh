// The integer arithmetic of the bytecode. It wraps, and never traps.
#pragma once
#include "column.cuh"

constexpr i64 MAX_INT = 0x7FFFFFFFFFFFFFFF, MIN_INT = -MAX_INT - 1;
// As in `function.rs`.
constexpr i64 NO_VALUE = MIN_INT, NO_CODE = -1;

// The compiler narrows these three by itself, where the registers are narrow.
INLINE i64 add(i64 a, i64 b) { return i64(u64(a) + u64(b)); }
INLINE i64 subtract(i64 a, i64 b) { return i64(u64(a) - u64(b)); }
INLINE i64 multiply(i64 a, i64 b) { return i64(u64(a) * u64(b)); }

// T holds both operands.
template <class T> INLINE i64 divide(T a, T b) { return b == 0 ? 0 : b == -1 ? subtract(0, a) : a / b; }
template <class T> INLINE T modulo(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
template <class T> INLINE T least(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T greatest(T a, T b) { return a < b ? b : a; }
template <class T> INLINE T shift_right(T a, T b) { return a >> min(u32(b) % 64, u32(8 * sizeof(T) - 1)); }

INLINE i64 choose(i64 test, i64 a, i64 b) { return test ? a : b; }

// How many ints there are from `first` to `last`, both included, by `step`.
INLINE i64 steps(i64 first, i64 last, i64 step) {
  if (step == 0 || (step > 0 ? last < first : first < last)) return 0;
  const u64 distance = step > 0 ? subtract(last, first) : subtract(first, last), stride = step > 0 ? step : subtract(0, step);
  return i64(min(distance / stride, u64(MAX_INT - 1)) + 1);
}

// The rows from `first` up to `end`.
INLINE Matches range(i64 first, i64 end) { return {u64(first), first < end ? u64(end) - u64(first) : 0}; }

enum class Rounding { Floor, Ceiling, Nearest };

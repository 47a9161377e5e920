// Decimals in full: counts of 10^-18 in 128 bits. Most arithmetic on decimals is on scaled integers and never
// comes here, so these functions are small sooner than fast.
#pragma once
#include "float.cuh"
#include "heap.cuh"

using u128 = unsigned __int128;
using i128 = __int128;

constexpr u64 ONE = 1000000000000000000;
// The first magnitude that is too large.
INLINE u128 decimal_limit() { return u128{ONE} * ONE; }

// A sign and a magnitude. The magnitude is below 2^124, unless there is no decimal.
struct Decimal {
  u128 magnitude;
  bool negative;

  static INLINE Decimal none() { return {~u128{0}, false}; }
  static INLINE Decimal of(i128 count) { return {count < 0 ? 0 - u128(count) : u128(count), count < 0}; }
  static INLINE Decimal of_halves(u64 high, u64 low) { return of(i128(u128{high} << 64 | low)); }

  INLINE bool exists() const { return magnitude >> 124 == 0; }
  INLINE i128 count() const { return i128(negative ? 0 - magnitude : magnitude); }
};

struct Quotient { u128 whole, rest; };

__device__ __noinline__ Quotient long_divide(u128 a, u128 b) {
  const u128 whole = (a | b) >> 64 ? a / b : u64(a) / u64(b);
  return {whole, a - whole * b};
}

INLINE Decimal decimal(const Heap& heap, i64 a, i64 unit) {
  if (unit) return Decimal::of(i128{a} * unit);
  const Bytes bytes = heap[a];
  if (bytes.size != 16) return Decimal::none();
  return Decimal::of_halves(swap_bytes(bytes.word(0)) ^ u64(MIN_INT), swap_bytes(bytes.word(8)));
}

// What to intern for a decimal, if it is in range.
INLINE Packed<2> box(const Decimal a) {
  if (a.magnitude >= decimal_limit()) return {};
  return pack(Tuple<i64, 2>{{i64(swap_bytes(u64(u128(a.count()) >> 64) ^ u64(MIN_INT))), i64(swap_bytes(u64(a.count())))}});
}

INLINE Decimal decimal_add(const Decimal a, const Decimal b) {
  return a.exists() && b.exists() ? Decimal::of(a.count() + b.count()) : Decimal::none();
}

INLINE Decimal decimal_subtract(const Decimal a, const Decimal b) { return decimal_add(a, {b.magnitude, !b.negative}); }

// Splits each factor at the point. Only the product of the two fractions needs rounding.
__device__ __noinline__ Decimal decimal_multiply(const Decimal a, const Decimal b) {
  if (!a.exists() || !b.exists()) return Decimal::none();
  const Quotient x = long_divide(a.magnitude, ONE), y = long_divide(b.magnitude, ONE);
  const u128 wholes = u128{u64(x.whole)} * u64(y.whole);
  if (wholes >= ONE) return Decimal::none();
  const u128 fractions = long_divide(x.rest * y.rest + ONE / 2, ONE).whole;
  return {wholes * ONE + x.whole * y.rest + x.rest * y.whole + fractions, a.negative != b.negative};
}

// The remainder times 10^18 can take 184 bits, so it is built up a bit at a time, modulo the divisor.
__device__ __noinline__ Decimal decimal_divide(const Decimal a, const Decimal b) {
  if (!a.exists() || !b.exists() || b.magnitude == 0) return Decimal::none();
  const Quotient quotient = long_divide(a.magnitude, b.magnitude);
  if (quotient.whole >= ONE) return Decimal::none();
  u64 fraction = 0;
  u128 rest = 0;
#pragma unroll 1
  for (u64 bit = 1ull << 59; bit; bit /= 2) {
    rest = 2 * rest + (ONE & bit ? quotient.rest : 0);
    for (fraction *= 2; rest >= b.magnitude; ++fraction) rest -= b.magnitude;
  }
  return {quotient.whole * ONE + fraction + (2 * rest >= b.magnitude), a.negative != b.negative};
}

INLINE Decimal decimal_remainder(const Decimal a, const Decimal b) {
  if (!a.exists() || !b.exists() || b.magnitude == 0) return Decimal::none();
  return {long_divide(a.magnitude, b.magnitude).rest, a.negative};
}

INLINE int compare_decimals(const Decimal a, const Decimal b) { return (a.count() > b.count()) - (a.count() < b.count()); }

INLINE Decimal round_decimal(Rounding rounding, const Decimal a) {
  if (!a.exists()) return a;
  const u64 fraction = u64(long_divide(a.magnitude, ONE).rest);
  const bool away = rounding == Rounding::Nearest ? fraction >= ONE / 2 : fraction && a.negative == (rounding == Rounding::Floor);
  return {a.magnitude - fraction + (away ? ONE : 0), a.negative};
}

INLINE i64 decimal_to_int(const Decimal a) { return i64(Decimal{long_divide(a.magnitude, ONE).whole, a.negative}.count()); }

// The quotient keeps over 55 bits, so its last can stand for all that were cut off when it is rounded.
__device__ __noinline__ i64 nearest_float(const Decimal a) {
  if (!a.exists()) return NO_VALUE;
  if (a.magnitude == 0) return 0;
  const u64 high = u64(a.magnitude >> 64);
  const u32 shift = high ? __clzll(i64(high)) : 64 + __clzll(i64(a.magnitude));
  constexpr u32 SPARE = 6;
  const Quotient quotient = long_divide(a.magnitude << shift, u128{ONE} << SPARE);
  const double scale = __longlong_as_double(i64{1023 + SPARE - shift} << 52);
  const i64 magnitude = from_double(__ull2double_rn(u64(quotient.whole) | (quotient.rest != 0)) * scale);
  return a.negative ? -magnitude : magnitude;
}

// Where the integer and the power of ten are both exact as floats, one division rounds correctly.
INLINE i64 decimal_to_float(const Heap& heap, i64 a, i64 unit) {
  constexpr i64 EXACT = 1ll << 53;
  if (unit > 0 && -EXACT <= a && a <= EXACT) return from_double(double(a) / (double(ONE) / double(unit)));
  return nearest_float(decimal(heap, a, unit));
}

INLINE i64 rescale(const Heap& heap, i64 integer, i64 unit, i64 to) {
  const Decimal a = decimal(heap, integer, unit);
  if (!a.exists() || to <= 0) return NO_VALUE;
  const Quotient quotient = long_divide(a.magnitude, u64(to));
  if (quotient.rest || quotient.whole > u64(MAX_INT)) return NO_VALUE;
  return a.negative ? -i64(quotient.whole) : i64(quotient.whole);
}

INLINE i64 limb(const Heap& heap, i64 code, i64 shift, i64 width) {
  const Decimal a = decimal(heap, code, 0);
  const u64 bits = a.exists() ? u64(a.count() >> u32(shift) % 128) : 0;
  return i64(0 < width && width < 64 ? bits & ((1ull << width) - 1) : bits);
}

// The sum of each limb times 2 to the power of `width` times its position, from the highest down. Once it has
// grown far out of range, the lower limbs cannot bring it back.
template <int N> INLINE Decimal sum_limbs(i64 width, const Tuple<i64, N>& limbs) {
  const u32 shift = u32(width) % 64;
  Decimal sum{0, false};
  FOR_EACH_OF(c, N, limbs.size()) {
    if (sum.magnitude >> (123 - shift)) return Decimal::none();
    sum = Decimal::of(Decimal{sum.magnitude << shift, sum.negative}.count() + limbs.values[limbs.size() - 1 - c]);
  }
  return sum;
}

template <int N> INLINE Decimal scale_limbs(i64 unit, i64 width, const Tuple<i64, N>& limbs) {
  const Decimal sum = sum_limbs(width, limbs);
  if (!sum.exists() || (sum.magnitude >> 64) * u64(unit) >> 59) return Decimal::none();
  return {sum.magnitude * u64(unit), sum.negative};
}

template <int N> INLINE bool limbs_fit(i64 width, const Tuple<i64, N>& limbs) {
  const Decimal sum = sum_limbs(width, limbs);
  return sum.magnitude <= u64(MAX_INT) + sum.negative;
}

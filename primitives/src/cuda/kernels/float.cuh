// Floats, which a register holds as the bits of their magnitude, negated if they are negative.
//
// Every operation here is exact or correctly rounded, so the host gets the same bits.
#pragma once
#include "integer.cuh"

INLINE double to_double(i64 a) { return __longlong_as_double(a < 0 ? subtract(0, a) | MIN_INT : a); }

INLINE i64 from_double(double value) {
  const i64 bits = __double_as_longlong(value);
  return value != value ? NO_VALUE : bits < 0 ? -(bits & MAX_INT) : bits;
}

INLINE i64 float_add(i64 a, i64 b) { return from_double(to_double(a) + to_double(b)); }
INLINE i64 float_subtract(i64 a, i64 b) { return from_double(to_double(a) - to_double(b)); }
INLINE i64 float_multiply(i64 a, i64 b) { return from_double(to_double(a) * to_double(b)); }
INLINE i64 float_divide(i64 a, i64 b) { return b == 0 ? NO_VALUE : from_double(to_double(a) / to_double(b)); }
INLINE i64 float_remainder(i64 a, i64 b) { return from_double(fmod(to_double(a), to_double(b))); }
INLINE i64 square_root(i64 a) { return from_double(sqrt(to_double(a))); }

INLINE i64 round_float(Rounding rounding, i64 a) {
  const double value = to_double(a);
  return from_double(rounding == Rounding::Floor ? floor(value) : rounding == Rounding::Ceiling ? ceil(value) : round(value));
}

INLINE i64 int_to_float(i64 a) { return from_double(__ll2double_rn(a)); }
INLINE i64 float_to_int(i64 a) { return __double2ll_rz(to_double(a)); }

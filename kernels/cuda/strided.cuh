// Strided: transposing and broadcasting. A unit is one element of the output.
#pragma once

#include "unit.cuh"

DEVICE void stridedTile(const Step& s, const Unit& u) {
  constexpr u32 Axes = 4;  // the step has this many extents, then as many strides
  if (!u.live) return;
  u32 rest = u.index;
  u64 from = 0;
#pragma unroll
  for (u32 axis = 0; axis < Axes; axis++) {
    const u32 extent = dim(s, axis, u.row);
    from += rest % extent * dim(s, Axes + axis, u.row);
    rest /= extent;
  }
  out(s, u.row)[u.index] = in(s, 0, u.row)[from];
}

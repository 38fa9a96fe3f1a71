// Attend by strips, with a running maximum in place of stored scores.
#pragma once

#include <float.h>

#include "strip.cuh"

// inGroup combines a number of each thread of a group.
template <class Combine>
DEVICE float inGroup(float x, Combine combine) {
#pragma unroll
  for (u32 distance = 1; distance < Quad; distance *= 2) x = combine(x, __shfl_xor_sync(WholeWarp, x, distance));
  return x;
}

DEVICE void attendStrip(const Strip& strip) {
  const Attention& a = strip.row;
  const Range visits = a.keysOf(strip.own);
  StripCell sums = {};
  float top[StripRows] = {-FLT_MAX, -FLT_MAX};  // not -Inf, so that a score of -Inf weighs 0
  float total[StripRows] = {};                  // of this thread's weights
#pragma unroll 1
  for (u32 first = visits.first; first < visits.end; first += CellSide) {
    const Visit v{first, within(visits, first)};
    const u32 seen = strip.seen<true>(v);
    StripCell cell;
    const u32 dropped = strip.scores<true>(cell, strip.head, v, seen);
    eachOfCell([&](u32 r, u32 n, u32 bit) { cell[r][n] = seen & bit ? cell[r][n] : -INFINITY; });
#pragma unroll
    for (u32 r = 0; r < StripRows; r++) {
      float most = top[r];
#pragma unroll
      for (float score : cell[r]) most = fmaxf(most, score);
      most = inGroup(most, [](float x, float y) { return fmaxf(x, y); });
      const float factor = __expf(top[r] - most);
      top[r] = most, total[r] *= factor;
#pragma unroll
      for (u32 n = 0; n < OwnColumns; n++) sums[r][n] *= factor, cell[r][n] = __expf(cell[r][n] - most), total[r] += cell[r][n];
    }
    if (dropped) eachOfCell([&](u32 r, u32 n, u32 bit) { cell[r][n] = dropped & bit ? 0 : cell[r][n]; });
    strip.add(sums, cell, InValues, strip.keyHeadOf(strip.head), v);
  }
#pragma unroll
  for (u32 r = 0; r < StripRows; r++) {
    const float all = inGroup(total[r], [](float x, float y) { return x + y; });
    if (strip.own.has(strip.column(r)) && placeInGroup() == 0 && strip.stretch == 0) {
      float* logSum = a.out[OutLogSums] + a.logSumAt(strip.column(r), strip.head);
      logSum[0] = top[r], logSum[a.queries * a.heads] = logf(all);
    }
    strip.store(sums[r], __fdividef(a.boost(), all), r, a.out[OutResult], a.heads, a.valueSize);
  }
}

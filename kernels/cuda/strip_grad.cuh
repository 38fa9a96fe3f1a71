// AttendGrad by strips. Those of queries sum their own gradients, and those of keys theirs and the values'.
#pragma once

#include "strip.cuh"

// QueryFacts is what all pairs of a query need to know.
struct alignas(16) QueryFacts {
  LogSum logSum;
  float withResult;  // the dot product of the result and its gradient
};

using VisitFacts = QueryFacts[CellSide];

// study finds the facts of a visit's queries. It returns those that matter, whose gradient is not all zeros.
DEVICE u32 study(VisitFacts& facts, const Strip& strip, u32 head, Visit v) {
  constexpr u32 Abreast = CellSide / Quad, Apart = WarpThreads / Abreast;  // threads in a column, and columns in a load
  const u32 lane = threadIdx.x % WarpThreads;
  __syncwarp();
  if (v.columns >> lane & 1) facts[lane].logSum = strip.row.logSumOf(v.first + lane, head);
  u32 matter = 0;
#pragma unroll 1
  for (u32 j = lane / Abreast; j < CellSide; j += Quad * Apart) {
    float dots[Quad] = {};
#pragma unroll 1
    for (u32 k = 0; k < strip.row.valueSize; k += CellSide) {
      float4 grads[Quad], results[Quad];
      strip.load<Quad, Apart>(grads, InResultGrad, head, k + lane % Abreast * Quad, v.first + j, v.columns >> j);
      strip.load<Quad, Apart>(results, InResult, head, k + lane % Abreast * Quad, v.first + j, v.columns >> j);
#pragma unroll
      for (u32 n = 0; n < Quad; n++) {
        const float4 g = grads[n], y = results[n];
        dots[n] = fmaf(g.w, y.w, fmaf(g.z, y.z, fmaf(g.y, y.y, fmaf(g.x, y.x, dots[n]))));
        matter |= u32(g.x != 0 || g.y != 0 || g.z != 0 || g.w != 0) << (j + n * Apart);
      }
    }
#pragma unroll
    for (u32 n = 0; n < Quad; n++) {
#pragma unroll
      for (u32 distance = 1; distance < Abreast; distance *= 2) dots[n] += __shfl_xor_sync(WholeWarp, dots[n], distance);
      if (lane % Abreast == 0) facts[j + n * Apart].withResult = dots[n];
    }
  }
  __syncwarp();
  return __reduce_or_sync(WholeWarp, matter);
}

// weighPairs finds the weights of a visit's pairs after dropout, and the gradients of their
// scores. Both are zero for those that do not count.
template <bool OwnsQueries>
DEVICE void weighPairs(StripCell& weights, StripCell& grads, const Strip& strip, const VisitFacts& facts, u32 head, Visit v, u32 count) {
  const u32 dropped = strip.scores<OwnsQueries>(weights, head, v, count), keyHead = strip.keyHeadOf(head);
  OwnsQueries ? strip.dots<true>(grads, InResultGrad, head, InValues, keyHead, v)
              : strip.dots<false>(grads, InValues, keyHead, InResultGrad, head, v);
  const float boost = strip.row.boost();
  eachOfCell([&](u32 r, u32 n, u32 bit) {
    const QueryFacts f = facts[OwnsQueries ? strip.column(r) - strip.own.first : v.column(n) - v.first];
    const float weight = __expf(weights[r][n] - f.logSum.top - f.logSum.rest), kept = dropped & bit ? 0 : boost;
    weights[r][n] = count & bit ? weight * kept : 0;
    grads[r][n] = count & bit ? weight * fmaf(kept, grads[r][n], -f.withResult) : 0;
  });
}

DEVICE void stripByQueries(const Strip& strip, VisitFacts& facts) {
  constexpr u32 RowBits = (1 << OwnColumns) - 1;
  const Attention& a = strip.row;
  const u32 matter = study(facts, strip, strip.head, {strip.own.first, within(strip.own, strip.own.first)});
  u32 rows = 0;  // the bits of a cell whose query matters
#pragma unroll
  for (u32 r = 0; r < StripRows; r++) rows |= matter >> (strip.column(r) - strip.own.first) & 1 ? RowBits << r * OwnColumns : 0;
  const bool storing = a.out[OutScoreGrad] && strip.stretch == 0;
  const Range visits = a.out[OutScoreGrad] ? Range{0, a.keys} : a.keysOf(strip.own);
  StripCell sums = {};
#pragma unroll 1
  for (u32 first = visits.first; first < visits.end; first += CellSide) {
    const Visit v{first, within(visits, first)};
    StripCell weights, grads;
    weighPairs<true>(weights, grads, strip, facts, strip.head, v, strip.seen<true>(v) & rows);
    if (storing) {
      eachOfCell([&](u32 r, u32 n, u32) {
        if (strip.own.has(strip.column(r)) && v.column(n) < a.keys) {
          a.out[OutScoreGrad][a.scoreAt(v.column(n), strip.column(r), strip.head)] = grads[r][n];
        }
      });
    }
    strip.add(sums, grads, InKeys, strip.keyHeadOf(strip.head), v);
  }
  eachOfCell([&](u32 r, u32 n, u32 bit) { sums[r][n] = rows & bit ? sums[r][n] : 0; });
#pragma unroll
  for (u32 r = 0; r < StripRows; r++) strip.store(sums[r], a.scale, r, a.out[OutQueryGrad], a.heads, a.keySize);
}

DEVICE void stripByKeys(const Strip& strip, VisitFacts& facts) {
  const Attention& a = strip.row;
  const Range visits = a.queriesOf(strip.own);
  StripCell keySums = {}, valueSums = {};
#pragma unroll 1
  for (u32 head = strip.head * a.group(); head < (strip.head + 1) * a.group(); head++) {
#pragma unroll 1
    for (u32 first = visits.first; first < visits.end; first += CellSide) {
      const Visit v{first, study(facts, strip, head, {first, within(visits, first)})};
      StripCell weights, grads;
      weighPairs<false>(weights, grads, strip, facts, head, v, strip.seen<false>(v));
      strip.add(valueSums, weights, InResultGrad, head, v);
      strip.add(keySums, grads, InQueries, head, v);
    }
  }
#pragma unroll
  for (u32 r = 0; r < StripRows; r++) {
    strip.store(keySums[r], a.scale, r, a.out[OutKeyGrad], a.keyHeads, a.keySize);
    strip.store(valueSums[r], 1, r, a.out[OutValueGrad], a.keyHeads, a.valueSize);
  }
}

// Gather: the parallel memcpy, with accumulation.
#pragma once

#include "fold.cuh"
#include "layout.cuh"
#include "turn.cuh"

// Sources is the terms of one row.
struct Sources {
  Seq all;
  u64 first, count;

  DEVICE Sources(const Step& s, u32 row) : all(inSeq(s, 0)), first(dim(s, 1, row)), count(dim(s, 1, row + 1) - first) {}
  DEVICE const float* operator[](u64 j) const { return pointer<const float>(word(all, first + j)); }
};

// gatherTile serves dense rows of at most FewSources. A unit is a span of the output.
DEVICE void gatherTile(const Step& s, const Unit& u, Turn turn) {
  constexpr u32 InFlight = 4;  // elements
  const Sources sources(s, u.row);
  const Span span = spanOf(s, u);
  float* to = out(s, u.row);
  const float* from[FewSources];
#pragma unroll
  for (u32 j = 0; j < FewSources; j++) from[j] = j < sources.count ? sources[j] : nullptr;
  turn.await();

  for (u32 i = span.first; u.live && i < span.end; i += InFlight * span.stride) {
    float sums[InFlight];
#pragma unroll
    for (u32 n = 0; n < InFlight; n++) {
      const u32 at = i + n * span.stride;
      float terms[FewSources];
#pragma unroll
      for (u32 j = 0; j < FewSources; j++) terms[j] = from[j] && at < span.end ? from[j][at] : 0;
      sums[n] = terms[0];  // a copy does no arithmetic, which would alter a NaN
#pragma unroll
      for (u32 j = 1; j < FewSources; j++) sums[n] = from[j] ? sums[n] + terms[j] : sums[n];
    }
#pragma unroll
    for (u32 n = 0; n < InFlight; n++) {
      if (i + n * span.stride < span.end) to[i + n * span.stride] = sums[n];
    }
  }
}

// sumsTile serves all other rows. A unit is one element, and its team divides the sources.
DEVICE void sumsTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Sources sources(s, u.row);
  if (s.extents == 2) {
    const float sum = fold<Total>(u, sources.count, memory, [=](u64 j) { return sources[j][u.index]; });
    if (u.leads()) out(s, u.row)[u.index] = sum;
    return;
  }
  const Seq layouts = dimSeq(s, 3);
  const auto term = [=](u64 j) { return sources[j][Layout::of(word(layouts, sources.first + j)).offset(u.index)]; };
  float sum = 0;
  if (s.team > 1) {
    sum = fold<Total>(u, sources.count, memory, term);
  } else if (u.live) {
#pragma unroll 1
    for (u64 j = 0; j < sources.count; j++) sum = j == 0 ? term(j) : sum + term(j);
  }
  if (u.leads()) out(s, u.row)[Layout::of(dim(s, 2, u.row)).offset(u.index)] = sum;
}

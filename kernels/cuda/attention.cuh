// A tile of attention: finding its bands, and choosing their code.
#pragma once

#include "attention_forward.cuh"
#include "attention_grad.cuh"
#include "shared.cuh"
#include "turn.cuh"

DEVICE bool attends(Kind k) { return k == Kind::Attend || k == Kind::AttendByQueries || k == Kind::AttendByKeys; }

// readRow has the threads of a band, of which there are at least AttendBand, read a few words each.
DEVICE void readRow(Attention& to, const Step& s, const Unit& u) {
  constexpr u32 Each = (Attention::MostWords + AttendBand - 1) / AttendBand;
  const u32 first = u.member * s.width + threadIdx.x % power(s.width), stride = u.team * s.width;
  const u32 last = s.inputs + s.outputs + s.extents - 1;
  u64 words[Each];
#pragma unroll
  for (u32 n = 0; n < Each; n++) words[n] = word(inSeq(s, min(first + n * stride, last)), u.row);
#pragma unroll
  for (u32 n = 0; n < Each; n++) to.set(s, first + n * stride, words[n]);
}

DEVICE void locateBand(BandPlace& p, const Step& s, const Unit& u) {
  const bool byKeys = s.kind == Kind::AttendByKeys;
  const u32 columns = byKeys ? p.row.keys : p.row.queries, heads = byKeys ? p.row.keyHeads : p.row.heads;
  const u32 size = s.kind == Kind::Attend ? AttendBand : AttendGradBand, bands = (columns + size - 1) / power(size);
  const u32 n = u.index / power(s.width), first = n % bands * size;
  p.head = n / bands % heads, p.stretch = n / bands / heads;
  p.columns = u.live ? Range{first, min(first + size, columns)} : Range{};
}

template <bool Even>
DEVICE void runBands(const Step& s, const BandPlace& place, AttentionMemory& memory) {
  if (s.kind == Kind::Attend) return attend<Even>(s, place, memory);
  if (s.kind == Kind::AttendByQueries) return attendByQueries<Even>(s, place, memory);
  attendByKeys<Even>(s, place, memory);
}

// attentionTile is a real call, which leaves the common primitives their registers. Whether or not
// its columns are Even, which depends on addresses, it adds terms in the same order.
__device__ __noinline__ void attentionTile(const Step& s, Unit u, Turn turn) {
  AttentionMemory& memory = shared<AttentionMemory>();
  const u32 band = threadIdx.x % power(u.teams) / power(s.width);
  BandPlace& place = memory.places[band];
  readRow(place.row, s, u);
  __syncthreads();
  if (threadIdx.x == band * s.width) locateBand(place, s, u);
  const bool even = __syncthreads_and(isEven(place.row, s.kind));
  turn.await();
  even ? runBands<true>(s, place, memory) : runBands<false>(s, place, memory);
}

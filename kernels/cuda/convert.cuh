// Conversions around 16-bit matrix products. A unit is a span of elements.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "quad.cuh"
#include "unit.cuh"

// narrowTile stores each element of the input as a To. Its span is taken as quads.
template <class To>
DEVICE void narrowTile(const Step& s, const Unit& u) {
  constexpr u32 InFlight = 4;
  struct alignas(Quad * sizeof(To)) Narrow {
    To x[Quad];
  };
  const Span span = spanOf(s, u);
  const float* from = in(s, 0, u.row);
  To* to = out<To>(s, u.row);
#pragma unroll 1
  for (u32 first = 0; u.live && first < s.span / Quad; first += InFlight) {
    const auto floats = [&](u32 n) { return n < s.span / Quad ? int(span.end - span.quad(n)) : 0; };
    float4 quads[InFlight];
#pragma unroll
    for (u32 n = 0; n < InFlight; n++) quads[n] = loadQuad(from + span.quad(first + n), floats(first + n));
#pragma unroll
    for (u32 n = 0; n < InFlight; n++) {
      const Narrow narrow{{To(quads[n].x), To(quads[n].y), To(quads[n].z), To(quads[n].w)}};
      To* at = to + span.quad(first + n);
      if (floats(first + n) >= int(Quad) && u64(at) % sizeof(Narrow) == 0) {
        *reinterpret_cast<Narrow*>(at) = narrow;
        continue;
      }
#pragma unroll
      for (int k = 0; k < int(Quad); k++) {
        if (k < floats(first + n)) at[k] = narrow.x[k];
      }
    }
  }
}

// widenTile stores each half of the input as a float, or adds it.
DEVICE void widenTile(const Step& s, const Unit& u) {
  const Span span = spanOf(s, u);
  const __half* from = in<__half>(s, 0, u.row);
  float* to = out(s, u.row);
#pragma unroll 1
  for (u32 i = span.first; u.live && i < span.end; i += span.stride) to[i] = s.accumulate ? to[i] + float(from[i]) : float(from[i]);
}

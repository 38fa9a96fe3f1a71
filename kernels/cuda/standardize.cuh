// Standardize and its gradient. A unit is one column, and its team, whose members are neighbours,
// divides it. The moments are in double, where no float's square overflows or underflows, and
// the mean of equal floats is exact. An empty operand is a null pointer.
#pragma once

#include "shared.cuh"
#include "turn.cuh"
#include "unit.cuh"

// ColumnMemory is where the warps of a team meet.
struct ColumnMemory {
  double sums[Warps];
};

// teamSum returns the sum over a team to each of its members. All threads of the block must call it.
template <class Number>
DEVICE Number teamSum(const Unit& u, Number x) {
#pragma unroll 1
  for (u32 distance = 1; distance < min(u.team, WarpThreads); distance *= 2) x += __shfl_xor_sync(WholeWarp, x, distance);
  if (u.team <= WarpThreads) return x;
  double* sums = shared<ColumnMemory>().sums;
  if (threadIdx.x % WarpThreads == 0) sums[threadIdx.x / WarpThreads] = x;
  __syncthreads();
  x = 0;
#pragma unroll 1
  for (u32 t = 0; t < u.team; t += WarpThreads) x += Number(sums[(threadIdx.x - u.member + t) / WarpThreads]);
  __syncthreads();
  return x;
}

// Column is a unit's column of the input, and once it is measured gives its z.
struct Column {
  const Unit& u;
  u32 length;
  u64 first;  // its place in the row
  const float* x;
  float epsilon;
  double mean = 0, scale;

  DEVICE Column(const Step& s, const Unit& u)
      : u(u), length(dim(s, 0, u.row)), first(u.index * length), x(in(s, 0, u.row) + first), epsilon(floatDim(s, 2, u.row)) {}

  // each calls use(j, load(j)) for the member's elements, with some loads in flight. Past the
  // end it loads the last element again: a branch there would make each load wait its turn.
  template <u32 InFlight, class Load, class Use>
  DEVICE void each(Load load, Use use) const {
#pragma unroll 1
    for (u32 j = u.member; u.live && j < length; j += InFlight * u.team) {
      decltype(load(j)) loaded[InFlight];
#pragma unroll
      for (u32 k = 0; k < InFlight; k++) loaded[k] = load(min(j + k * u.team, length - 1));
#pragma unroll
      for (u32 k = 0; k < InFlight; k++) {
        if (j + k * u.team < length) use(j + k * u.team, loaded[k]);
      }
    }
  }

  // All threads of the block must call measure.
  DEVICE void measure(Func f) {
    const auto element = [&](u32 j) { return x[j]; };
    double sum = 0, squares = 0;
    if (f == Func::Centered) {
      each<ColumnTerms>(element, [&](u32, float v) { sum += v; });
      mean = teamSum(u, sum) / length;
    }
    each<ColumnTerms>(element, [&](u32, float v) { squares += (v - mean) * (v - mean); });
    const double variance = teamSum(u, squares) / length;
    scale = variance < INFINITY ? rsqrt(variance + epsilon) : NAN;
  }

  DEVICE float score(float v) const { return (v - mean) * scale; }
};

DEVICE void standardize(const Step& s, const Unit& u, Turn turn) {
  Column c(s, u);
  const float *gain = in(s, 1, u.row), *bias = in(s, 2, u.row);
  float* y = out(s, u.row) + c.first;
  turn.await();
  c.measure(s.func);
  c.each<ColumnTerms>([&](u32 j) { return float3{c.x[j], gain ? gain[j] : 1, bias ? bias[j] : 0}; },
                      [&](u32 j, float3 v) { y[j] = c.score(v.x) * v.y + v.z; });
}

// With h = g⊙gain, the gradient is scale·(h - mean h - z·mean hz), with the second term only if centered.
DEVICE void standardizeGrad(const Step& s, const Unit& u, Turn turn) {
  struct Element {
    float x, g, gain;
  };
  Column c(s, u);
  const float *gain = in(s, 1, u.row), *g = in(s, 2, u.row) + c.first;
  float *dx = out(s, u.row), *gz = pointer<float>(word(outSeq(s, 1), u.row));
  turn.await();
  c.measure(s.func);
  const auto element = [&](u32 j) { return Element{c.x[j], g[j], gain ? gain[j] : 1}; };
  float size = 0, along = 0, mean = 0;
  c.each<ColumnTerms>(element, [&](u32, Element e) {
    const float h = __fmul_rn(e.g, e.gain);
    size += fabsf(e.g), along += h * c.score(e.x), mean += h;
  });
  const bool unread = teamSum(u, size) == 0;
  along = teamSum(u, along) / float(c.length);
  mean = s.func == Func::Centered ? teamSum(u, mean) / float(c.length) : 0;

  const float scale = c.scale;
  c.each<ColumnTerms>(element, [&](u32 j, Element e) {
    const float z = c.score(e.x);
    if (dx) dx[c.first + j] = unread ? 0 : (__fmul_rn(e.g, e.gain) - mean - z * along) * scale;
    if (gz) gz[c.first + j] = unread ? 0 : e.g * z;
  });
}

// normTile is a real call, which leaves the common primitives their registers.
__device__ __noinline__ void normTile(const Step& s, u64 tile, Turn turn) {
  const Unit u = unitOf<true>(s, tile);
  s.kind == Kind::Standardize ? standardize(s, u, turn) : standardizeGrad(s, u, turn);
}

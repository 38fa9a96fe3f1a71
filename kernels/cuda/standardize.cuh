// Standardize and its gradient. A unit is one column, and its team divides it. The
// moments are in double, where no float's square overflows or underflows, and the
// mean of equal floats is exact. An empty operand is a null pointer.
#pragma once

#include "fold.cuh"

struct WideTotal {
  using Value = double;
  static DEVICE double identity() { return 0; }
  static DEVICE double combine(double a, double b) { return a + b; }
};

// Scores gives the z of a unit's column.
struct Scores {
  const float* x;
  double mean, scale;
  DEVICE float operator[](u64 j) const { return (x[j] - mean) * scale; }
};

// scoresOf takes the length of the column. All threads of the block must call it.
DEVICE Scores scoresOf(const Step& s, const Unit& u, u64 n, FoldMemory& memory) {
  const float* x = in(s, 0, u.row) + u.index * n;
  double mean = 0;
  if (s.func == Func::Centered) mean = fold<WideTotal>(u, n, memory, [=](u64 j) { return double(x[j]); }) / n;
  const double variance = fold<WideTotal>(u, n, memory, [=](u64 j) { return (x[j] - mean) * (x[j] - mean); }) / n;
  return {x, mean, variance < INFINITY ? rsqrt(variance + floatDim(s, 2, u.row)) : NAN};
}

DEVICE void standardizeTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const u64 n = dim(s, 0, u.row);
  const Scores z = scoresOf(s, u, n, memory);
  if (!u.live) return;
  const float *gain = in(s, 1, u.row), *bias = in(s, 2, u.row);
  float* y = out(s, u.row) + u.index * n;
  for (u64 j = u.member; j < n; j += u.team) y[j] = z[j] * (gain ? gain[j] : 1) + (bias ? bias[j] : 0);
}

// With h = g⊙gain, the gradient is scale·(h - mean h - z·mean hz), with the second term only if centered.
DEVICE void standardizeGradTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const u64 n = dim(s, 0, u.row), first = u.index * n;
  const Scores z = scoresOf(s, u, n, memory);
  const float *gain = in(s, 1, u.row), *g = in(s, 2, u.row) + first;
  const auto h = [=](u64 j) { return g[j] * (gain ? gain[j] : 1); };
  const bool unread = fold<Total>(u, n, memory, [=](u64 j) { return fabsf(g[j]); }) == 0;
  const float along = fold<Total>(u, n, memory, [=](u64 j) { return h(j) * z[j]; }) / float(n);
  float mean = 0;
  if (s.func == Func::Centered) mean = fold<Total>(u, n, memory, h) / float(n);
  if (!u.live) return;

  float *dx = out(s, u.row), *gz = pointer<float>(word(outSeq(s, 1), u.row));
  const float scale = z.scale;
  for (u64 j = u.member; j < n; j += u.team) {
    const float score = z[j];
    if (dx) dx[first + j] = unread ? 0 : (h(j) - mean - score * along) * scale;
    if (gz) gz[first + j] = unread ? 0 : g[j] * score;
  }
}

// Reduce and Normalize, which work along the middle axis of a tensor. A unit is
// one line along that axis, and its team divides the line.
#pragma once

#include "elem.cuh"
#include "fold.cuh"

// Line gives the positions in a tensor of a unit's elements.
struct Line {
  u64 first, stride, length;
  DEVICE u64 operator[](u64 j) const { return first + j * stride; }
};

// lineOf takes the line's length from the step's extent of the given number.
DEVICE Line lineOf(const Step& s, const Unit& u, u32 extent = 1) {
  const u64 inner = dim(s, 0, u.row), length = dim(s, extent, u.row);
  return {u.index % inner + u.index / inner * inner * length, inner, length};
}

// Winner picks the first NaN, or else the first of the largest values.
struct Winner {
  struct Value {
    float x;
    u64 index;
  };
  static DEVICE Value identity() { return {-INFINITY, ~u64(0)}; }
  static DEVICE Value combine(Value a, Value b) {
    const bool aIsNaN = a.x != a.x, bIsNaN = b.x != b.x;
    if (a.x == b.x || (aIsNaN && bIsNaN)) return a.index < b.index ? a : b;
    return aIsNaN || a.x > b.x ? a : b;
  }
};

// normOf scales by a power of two, which is exact, if squares would overflow or underflow.
DEVICE float normOf(const float* x, const Line& line, const Unit& u, FoldMemory& memory) {
  const float top = fold<Largest>(u, line.length, memory, [=](u64 j) { return fabsf(x[line[j]]); });
  const float scale = top > 0x1p45f ? 0x1p-90f : top < 0x1p-45f ? 0x1p90f : 1;
  const float sum = fold<Total>(u, line.length, memory, [=](u64 j) {
    const float scaled = x[line[j]] * scale;
    return scaled * scaled;
  });
  return sqrtf(sum) / scale;
}

DEVICE void reduceTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Line line = lineOf(s, u);
  const float* x = in(s, 0, u.row);
  float result;
  if (s.func == Func::ArgMax || s.func == Func::StrictArgMax) {
    const Winner::Value best = fold<Winner>(u, line.length, memory, [=](u64 j) { return Winner::Value{x[line[j]], j}; });
    result = s.func == Func::ArgMax || best.x > -INFINITY ? float(best.index) : NAN;
  } else if (s.func == Func::Norm) {
    result = normOf(x, line, u, memory);
  } else if (s.func == Func::LogSumExp) {
    const float top = fold<Largest>(u, line.length, memory, [=](u64 j) { return x[line[j]]; });
    const float shift = top == -INFINITY ? 0 : top;
    const float sum = fold<Total>(u, line.length, memory, [=](u64 j) { return expf(x[line[j]] - shift); });
    result = top == INFINITY ? top : shift + logf(sum);
  } else {
    const bool square = s.func == Func::SumSquares;
    result = fold<Total>(u, line.length, memory, [=](u64 j) { return x[line[j]] * (square ? x[line[j]] : 1); });
  }
  if (u.leads()) out(s, u.row)[u.index] = result;
}

// storeLine stores value(i) at each position i of the unit's line.
template <class Value>
DEVICE void storeLine(const Step& s, const Unit& u, const Line& line, Value value) {
  if (!u.live) return;
  float* y = out(s, u.row);
  for (u64 j = u.member; j < line.length; j += u.team) y[line[j]] = value(line[j]);
}

DEVICE void softmaxTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Line line = lineOf(s, u);
  const float* x = in(s, 0, u.row);
  const float top = fold<Largest>(u, line.length, memory, [=](u64 j) { return x[line[j]]; });
  const float sum = fold<Total>(u, line.length, memory, [=](u64 j) { return expf(x[line[j]] - top); });
  if (s.func == Func::Softmax) {
    storeLine(s, u, line, [=](u64 i) { return expf(x[i] - top) / sum; });
  } else {
    storeLine(s, u, line, [=](u64 i) { return x[i] - top - logf(sum); });
  }
}

DEVICE void softmaxGradTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Line line = lineOf(s, u);
  const float *y = in(s, 0, u.row), *g = in(s, 1, u.row);
  if (s.func == Func::SoftmaxGrad) {
    const float sum = fold<Total>(u, line.length, memory, [=](u64 j) { return mulGrad(g[line[j]], y[line[j]]); });
    storeLine(s, u, line, [=](u64 i) { return mulGrad(g[i] - sum, y[i]); });
  } else {
    const float sum = fold<Total>(u, line.length, memory, [=](u64 j) { return g[line[j]]; });
    storeLine(s, u, line, [=](u64 i) { return g[i] - mulGrad(sum, expf(y[i])); });
  }
}

DEVICE void centerTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Line line = lineOf(s, u);
  const float* x = in(s, 0, u.row);
  const float first = x[line[0]];
  const float mean = fold<Total>(u, line.length, memory, [=](u64 j) { return x[line[j]] - first; }) / float(line.length);
  storeLine(s, u, line, [=](u64 i) { return x[i] - first - mean; });
}

DEVICE void normalizeTile(const Step& s, const Unit& u, FoldMemory& memory) {
  if (s.func == Func::Softmax || s.func == Func::LogSoftmax) {
    softmaxTile(s, u, memory);
  } else if (s.func == Func::Center) {
    centerTile(s, u, memory);
  } else {
    softmaxGradTile(s, u, memory);
  }
}

// TensorProduct. A unit is a patch of TensorHeight rows, of which each group of four threads has two.
// Panels arrive as they are in memory. Each thread splits its own rows of the left one, in registers,
// and together they split the right one, which the tensor cores read from shared memory.
#pragma once

#include "matmul.cuh"
#include "tensor_panel.cuh"
#include "warpgroup.cuh"

struct TensorMemory {
  static constexpr u32 Room = (SharedBytes - 128) / sizeof(float4);
  static constexpr u32 Pitch = TensorHeight + Quad;  // which puts a warp's stores in different banks

  union {
    float4 quads[Room];  // the SplitPanel, and then the stages, each a pair of panels
    float sums[TensorWidth][Pitch];
  };
  // These are the same in every thread, whose registers are needed for the arithmetic.
  Factor factors[2];
  float* result;
  u32 corner[2];  // the patch's first line of each factor
};

DEVICE u32 firstOwnRow() { return threadIdx.x / Quad * 2; }

template <bool Lengthwise>
DEVICE void splitLeft(OwnRows& to, const float4* panel) {
  using Panel = TensorPanel<TensorHeight, Lengthwise>;
#pragma unroll
  for (u32 n = 0; n < Depth / Quad; n++) {
    const float* first = &Panel::at(panel, firstOwnRow(), n * Quad + placeInGroup());
    const float2 pair = Lengthwise ? float2{first[0], first[Depth]} : *reinterpret_cast<const float2*>(first);
    to[n][0] = split<true>(pair.x), to[n][1] = split<true>(pair.y);
  }
}

template <u32 Width, bool Lengthwise>
DEVICE void splitRight(SplitPanel<Width>& to, const float4* panel) {
  using Panel = TensorPanel<Width, Lengthwise>;
  constexpr u32 Quads = Depth / Quad, Apart = Threads / Quads;
  const u32 line = Lengthwise ? threadIdx.x / Quads : threadIdx.x % Apart, quad = Lengthwise ? threadIdx.x % Quads : threadIdx.x / Apart;
  float4 x[Width / Apart];
#pragma unroll
  for (u32 n = 0; n < Width / Apart; n++) {
    const auto term = [&](u32 k) { return (&Panel::at(panel, line, quad * Quad + k))[n * Apart]; };
    x[n] = Lengthwise ? panel[Panel::place(line, quad) + n * Threads] : float4{term(0), term(1), term(2), term(3)};
  }
#pragma unroll
  for (u32 n = 0; n < Width / Apart; n++) to.set(line + n * Apart, quad, x[n]);
}

// sumPatch leaves the sums in memory. While it works on one pair of panels, the next are on their way.
template <u32 Width, bool LeftLengthwise, bool RightLengthwise>
DEVICE void sumPatch(Turn turn, TensorMemory& memory) {
  using Left = Feeder<TensorHeight, LeftLengthwise>;
  using Right = Feeder<Width, RightLengthwise>;
  constexpr u32 SplitQuads = sizeof(SplitPanel<Width>) / sizeof(float4), StageQuads = Left::Panel::Quads + Right::Panel::Quads;
  constexpr u32 Stages = (TensorMemory::Room - SplitQuads) / StageQuads;
  static_assert(Stages >= 2);

  SplitPanel<Width>& b = *reinterpret_cast<SplitPanel<Width>*>(memory.quads);
  Left left(memory.factors[0], memory.corner[0]);
  Right right(memory.factors[1], memory.corner[1]);
  const int depth = memory.factors[0].depth, lead = Stages * Depth;
  turn.await();

  OwnSums<Width> sums = {};
#pragma unroll 1
  for (int k = -lead, stage = 0; k < depth; k += Depth, stage = stage + 1 == Stages ? 0 : stage + 1) {
    float4* panels = memory.quads + SplitQuads + stage * StageQuads;
    if (k >= 0) {
      awaitFetches<Stages - 1>(), __syncthreads();
      splitRight<Width, RightLengthwise>(b, panels + Left::Panel::Quads);
      OwnRows a;
      splitLeft<LeftLengthwise>(a, panels);
      b.publish();
      addProducts(sums, a, b);
    }
    if (k + lead < depth) {
      left.fetch(panels, k + lead, memory.factors[0], memory.corner[0]);
      right.fetch(panels + Left::Panel::Quads, k + lead, memory.factors[1], memory.corner[1]);
    }
    endFetches();
  }
  __syncthreads();
#pragma unroll
  for (u32 n = 0; n < Width / Quad; n++) {
    const u32 column = n / 2 * 8 + placeInGroup() * 2 + n % 2, own = n / 2 * 4 + n % 2;
    *reinterpret_cast<float2*>(&memory.sums[column][firstOwnRow()]) = {sums[own], sums[own + 2]};
  }
  __syncthreads();
}

// A weight's gradient has no lengthwise factor, and in other products the right one is.
template <u32 Width>
DEVICE void sumPatch(const Step& s, Turn turn, TensorMemory& memory) {
  if (s.transB) return sumPatch<Width, false, false>(turn, memory);
  if (s.transA) return sumPatch<Width, true, true>(turn, memory);
  sumPatch<Width, false, true>(turn, memory);
}

// plainDot is for a result that is not finite, since an infinity has no head and tail.
__device__ __noinline__ float plainDot(u32 i, u32 j) {
  const Factor* factors = shared<TensorMemory>().factors;
  float sum = 0;
  for (u32 k = 0; i < factors[0].lines && k < factors[0].depth && sum == sum; k++) {
    sum = fmaf(factors[0].at(i, k), factors[1].at(j, k), sum);
  }
  return sum;
}

// storePatch has each warp store whole columns.
DEVICE void storePatch(const Step& s, const TensorMemory& memory) {
  const u32 row = threadIdx.x % WarpThreads * Quad, i = memory.corner[0] + row, rows = memory.factors[0].lines;
  const u32 firstColumn = memory.corner[1], columns = min(s.width, memory.factors[1].lines - firstColumn);
  const bool accumulate = s.accumulate;
  float* result = memory.result + i + u64(firstColumn) * rows;
#pragma unroll 1
  for (u32 j = threadIdx.x / WarpThreads; i < rows && j < columns; j += Warps) {
    float4 sum = *reinterpret_cast<const float4*>(&memory.sums[j][row]);
    const auto mended = [=](float x, u32 n) { return isfinite(x) ? x : plainDot(i + n, firstColumn + j); };
    if (!isfinite(sum.x + sum.y + sum.z + sum.w)) sum = {mended(sum.x, 0), mended(sum.y, 1), mended(sum.z, 2), mended(sum.w, 3)};
    float* to = result + u64(j) * rows;
    storeQuad(to, accumulate ? loadQuad(to, rows - i) + sum : sum, rows - i);
  }
}

// tensorTile is no real call, in which the assembler would make each product wait for the last.
DEVICE void tensorTile(const Step& s, u32 patch, Turn turn) {
  TensorMemory& memory = shared<TensorMemory>();
  if (threadIdx.x < 2) {
    const Factor f = factorOf(s, threadIdx.x, 0);
    const u32 patchesDown = (u32(dim(s, 0, 0)) + s.height - 1) / power(s.height);
    memory.factors[threadIdx.x] = f;
    memory.corner[threadIdx.x] = threadIdx.x == 0 ? patch % patchesDown * s.height : patch / patchesDown * s.width;
  }
  if (threadIdx.x == Threads - 1) memory.result = out(s, 0);
  __syncthreads();
  s.width == TensorWidth ? sumPatch<TensorWidth>(s, turn, memory) : sumPatch<TensorWidth / 2>(s, turn, memory);
  storePatch(s, memory);
}

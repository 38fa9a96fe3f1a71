// Matrix products: by a shared weight, of outer products, and of each row's own matrices.
#pragma once

#include "fold.cuh"
#include "panel.cuh"
#include "turn.cuh"

// factorOf returns the step's left factor if n is 0, and its right one if n is 1.
DEVICE Factor factorOf(const Step& s, u32 n, u32 row) {
  Factor f{inSeq(s, n), u32(dim(s, n, row)), u32(dim(s, 2, row)), n == 0 ? s.transA : !s.transB};
  if (s.kind == Kind::Dots || s.kind == Kind::Patches) f.vectors = {word(f.vectors, row), i64(sizeof(float) * dim(s, 3 + n, row))};
  return f;
}

// dotsTile serves thin results. A unit is one element, a dot product.
DEVICE void dotsTile(const Step& s, const Unit& u, FoldMemory& memory) {
  const Factor a = factorOf(s, 0, u.row), b = factorOf(s, 1, u.row);
  const u32 i = u.index % a.lines, j = u.index / a.lines;
  const float dot = fold<Total>(u, a.depth, memory, [=](u64 k) { return a.at(i, k) * b.at(j, k); });
  if (u.leads()) out(s, u.row)[u.index] = dot;
}

// For all other results a unit is a patch, whose team is the whole block. A thread
// works on a cell of the patch, where a band of each factor meet. A small patch has
// fewer cells than the block has threads, so the depth is cut into slices, and each
// slice of each cell has a thread. That is what makes a narrow product fast.
using Cell = float[Quad][Quad];  // column after column

// Patch is the size of a patch in cells, and of its panels in quads.
struct Patch {
  Power down, across, depth;

  DEVICE explicit Patch(const Step& s)
      : down(power(s.height / Quad)),
        across(power(s.width / Quad)),
        depth(power(Threads / power(max(s.height, s.width) / Quad))) {}
  DEVICE Power cells() const { return {down.log + across.log}; }
  DEVICE u32 slices() const { return Threads / cells(); }
};

struct PatchMemory {
  // These are the same in every thread, whose registers are needed for the arithmetic.
  Factor factors[2];
  float* result;

  union {
    Panel panels[2];
    struct {
      float4 columns[Quad * (Threads + MaxSide / Quad)];  // of the cells: by column, then by thread
      float groups[Threads];                              // sums of some slices
    } sums;
  };
};

// multiplyPanels adds this thread's slice of the panels' first quads to its cell.
DEVICE void multiplyPanels(Cell& sums, const Patch& p, const PatchMemory& memory, u32 quads) {
  const u32 cell = threadIdx.x % p.cells(), pitch = p.depth.value() + 1;
  const u32 left = cell % p.down * pitch, right = cell / p.down * pitch;
#pragma unroll 1
  for (u32 k = threadIdx.x / p.cells(); k < quads; k += p.slices()) {
    float4 a[Quad];
#pragma unroll
    for (u32 n = 0; n < Quad; n++) a[n] = memory.panels[0][n][left + k];
#pragma unroll
    for (u32 j = 0; j < Quad; j++) {
      const float4 b = memory.panels[1][j][right + k];
#pragma unroll
      for (u32 i = 0; i < Quad; i++) {
        sums[j][i] = fmaf(a[i].w, b.w, fmaf(a[i].z, b.z, fmaf(a[i].y, b.y, fmaf(a[i].x, b.x, sums[j][i]))));
      }
    }
  }
}

// total adds terms that lie stride apart. Their count is a power of two.
DEVICE float total(const float* terms, u32 count, u32 stride) {
  if (count < 4) return count == 1 ? terms[0] : terms[0] + terms[stride];
  float sum = 0;
#pragma unroll 1
  for (; count > 0; count -= 4, terms += 4 * stride) {
    sum += (terms[0] + terms[stride]) + (terms[2 * stride] + terms[3 * stride]);
  }
  return sum;
}

// joinSlices adds up the slices of each element, and calls store(i, j, sum) once for it.
// If there are fewer elements than threads, groups of threads share the slices.
template <class Store>
DEVICE void joinSlices(const Cell& sums, const Patch& p, PatchMemory& memory, Store store) {
  const u32 t = threadIdx.x, pitch = Threads + p.down.value();  // so that a warp reads from all banks
#pragma unroll
  for (u32 j = 0; j < Quad; j++) memory.sums.columns[j * pitch + t] = {sums[j][0], sums[j][1], sums[j][2], sums[j][3]};
  __syncthreads();

  const Power height = power(p.down.value() * Quad), elements = power(p.cells().value() * Quad * Quad);
  const u32 groups = max(Threads / elements, 1u), group = t / elements, slice = p.cells().value() * Quad;
#pragma unroll 1
  for (u32 n = t % elements; n < elements.value(); n += Threads) {
    const u32 i = n % height, j = n / height;
    const float* first = &memory.sums.columns[j % Quad * pitch + j / Quad * p.down.value()].x + i;
    float sum = total(first + group * slice, p.slices() / power(groups), groups * slice);
    if (groups > 1) {
      memory.sums.groups[t] = sum;
      __syncthreads();
      if (group > 0) return;
      sum = total(&memory.sums.groups[t], groups, elements.value());
    }
    store(i, j, sum);
  }
}

DEVICE void patchTile(const Step& s, const Unit& u, Turn turn, PatchMemory& memory) {
  if (threadIdx.x < 2) memory.factors[threadIdx.x] = factorOf(s, threadIdx.x, u.row);
  if (threadIdx.x == Threads - 1) memory.result = out(s, u.row);
  __syncthreads();
  const Factor &left = memory.factors[0], &right = memory.factors[1];
  const Patch p(s);
  const u32 patchesDown = (left.lines + s.height - 1) / power(s.height);
  const u32 i0 = u32(u.index) % patchesDown * s.height, j0 = u32(u.index) / patchesDown * s.width;

  Courier a(left, i0, p.down, p.depth), b(right, j0, p.across, p.depth);
  if (s.byWeight) a.fetch();
  turn.await();
  b.fetch();
  if (!s.byWeight) a.fetch();

  Cell sums = {};
  const u32 depth = p.depth.value();
  for (int quads = (left.depth + Quad - 1) / Quad; quads > 0; quads -= depth) {
    a.deliver(memory.panels[0]), b.deliver(memory.panels[1]);
    __syncthreads();
    if (u32(quads) > depth) a.advance(depth * Quad), b.advance(depth * Quad), a.fetch(), b.fetch();
    multiplyPanels(sums, p, memory, min(u32(quads), depth));
    __syncthreads();
  }
  joinSlices(sums, p, memory, [&](u32 i, u32 j, float sum) {
    if (i0 + i >= left.lines || j0 + j >= right.lines) return;
    float& to = memory.result[i0 + i + u64(j0 + j) * left.lines];
    to = s.accumulate ? to + sum : sum;
  });
}

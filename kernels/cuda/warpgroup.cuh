// The instructions by which four warps multiply rows in their registers by a panel in shared memory.
#pragma once

#include "split.cuh"
#include "tensor_panel.cuh"

// OwnRows is a thread's part of the left panel: term t of each quad, in its group's two rows.
using OwnRows = Split[Depth / Quad][2];

// OwnSums is its part of the result: of every eight columns, 2t and 2t + 1, in one row and then the other.
template <u32 Width>
using OwnSums = float[Width / 2];

// SplitPanel is a right panel as the tensor cores read it, with their "128-byte swizzle".
template <u32 Width>
struct SplitPanel {
  static constexpr u32 Period = 8;  // the lines in which the swizzle repeats
  using Lines = uint4[Width][Depth / Quad];
  Lines heads, rests;

  DEVICE void set(u32 line, u32 quad, float4 terms) {
    const Split x = split<false>(terms.x), y = split<false>(terms.y), z = split<false>(terms.z), w = split<false>(terms.w);
    heads[line][quad ^ line % Period] = {x.head, y.head, z.head, w.head};
    rests[line][quad ^ line % Period] = {x.rest, y.rest, z.rest, w.rest};
  }

  // publish returns when the tensor cores can see what all threads have set.
  DEVICE void publish() const {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
  }

  // describe returns the matrix descriptor of the lines' first two quads. It counts in quads.
  static DEVICE u64 describe(const Lines& lines) {
    constexpr u64 Swizzled = u64(1) << 62, Pitches = u64(1) << 16 | u64(Period * Depth / Quad) << 32;
    return Swizzled | Pitches | sharedAddress(lines) % (1 << 18) / sizeof(uint4);
  }
};

#define SUMS_4(n) "+f"(d[n]), "+f"(d[n + 1]), "+f"(d[n + 2]), "+f"(d[n + 3])
#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 4), SUMS_4(n + 8), SUMS_4(n + 12)
#define FACTORS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "n"(int(Adding))
#define NARROW "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, %20, %21"
#define WIDE                                                                                                   \
  "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28," \
  "%29,%30,%31}, {%32,%33,%34,%35}, %36, %37"

// beginProduct begins to add eight terms, or to store their sum unless it is Adding.
template <bool Heads, bool Adding, u32 Sums>
DEVICE void beginProduct(float (&d)[Sums], uint4 a, u64 b) {
  if constexpr (Heads && Sums == 32) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 " WIDE ", 1, 1;" : SUMS_16(0), SUMS_16(16) : FACTORS);
  } else if constexpr (Heads) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n32k8.f32.tf32.tf32 " NARROW ", 1, 1;" : SUMS_16(0) : FACTORS);
  } else if constexpr (Sums == 32) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 " WIDE ", 1, 1, 0;" : SUMS_16(0), SUMS_16(16) : FACTORS);
  } else {
    asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 " NARROW ", 1, 1, 0;" : SUMS_16(0) : FACTORS);
  }
}

#undef SUMS_4
#undef SUMS_16
#undef FACTORS
#undef NARROW
#undef WIDE

// addProducts adds the terms of a pair of panels, the small ones first. All threads of the block must call it.
template <u32 Width>
DEVICE void addProducts(OwnSums<Width>& sums, OwnRows& a, const SplitPanel<Width>& b) {
  // The empty instructions keep the compiler from moving any use of these registers between the fence and the wait.
  OwnSums<Width> d;
#pragma unroll
  for (float& x : d) asm volatile("" : "=f"(x));
#pragma unroll
  for (auto& x : a) asm volatile("" : "+r"(x[0].head), "+r"(x[0].rest), "+r"(x[1].head), "+r"(x[1].rest));
  const auto heads = [&](u32 n) { return uint4{a[n][0].head, a[n][1].head, a[n + 1][0].head, a[n + 1][1].head}; };
  const auto rests = [&](u32 n) { return uint4{a[n][0].rest, a[n][1].rest, a[n + 1][0].rest, a[n + 1][1].rest}; };
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  beginProduct<false, false>(d, rests(0), b.describe(b.rests));
#pragma unroll
  for (u32 n = 2; n < Depth / Quad; n += 2) beginProduct<false, true>(d, rests(n), b.describe(b.rests) + n);
#pragma unroll
  for (u32 n = 0; n < Depth / Quad; n += 2) beginProduct<true, true>(d, heads(n), b.describe(b.heads) + n);
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (u32 n = 0; n < Width / 2; n++) {
    asm volatile("" : "+f"(d[n])::"memory");
    sums[n] += d[n];
  }
}

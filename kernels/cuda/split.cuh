// Float32 products on tensor cores, which multiply numbers of 11 bits at most.
//
// Each number x is split into a head h of 11 bits and a tail t, so that ab = h(a)·h(b) + a·t(b) + t(a)·h(b)
// (after Ootomo and Yokota 2022). The first term is exact in TF32. The other two are 2⁻¹¹ of its
// size, so bfloat16 will do for them, and one instruction takes both. A product is then wrong
// by at most 48·2⁻²³ of its size. Tensor cores round their sums toward zero, which would pile up;
// so they add at most 32 products, and the ordinary adder does the rest.
#pragma once

#include "step.cuh"

// Tensor cores see a warp as eight groups of four, and thread t of group g is its number 4g + t.
DEVICE u32 groupInWarp() { return threadIdx.x % WarpThreads / Quad; }
DEVICE u32 placeInGroup() { return threadIdx.x % Quad; }

struct Split {
  u32 head;
  u32 rest;  // two bfloat16
};

// headOf rounds to 11 bits, as Veltkamp does. It is not finite if x is beyond 2¹¹⁵.
DEVICE float headOf(float x) {
  constexpr float Shift = 1 << 13;
  return fmaf(x, -Shift, fmaf(x, Shift, x));
}

DEVICE u32 pairOfBFloats(float first, float second) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  return pair;
}

// split takes apart the first of two numbers, a, or the second, b.
template <bool First>
DEVICE Split split(float x) {
  const float head = headOf(x);
  return {__float_as_uint(head), First ? pairOfBFloats(x, x - head) : pairOfBFloats(x - head, head)};
}

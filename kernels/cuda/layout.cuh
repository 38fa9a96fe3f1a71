// Where the elements of an operand lie.
#pragma once

#include "step.cuh"

// Layout is a plan.Layout, taken apart.
struct Layout {
  u32 run, step, pitch;

  DEVICE static Layout of(u64 word) {
    constexpr u32 Bits = 31, Mask = (1u << Bits) - 1;
    const u32 run = word & Mask, stride = word >> Bits & Mask;
    if (word == 0) return {Mask, 1, Mask};
    return word >> 2 * Bits ? Layout{run, stride, 1} : Layout{run, 1, stride};
  }

  DEVICE u64 offset(u32 i) const { return u64(i / run) * pitch + u64(i % run) * step; }
};

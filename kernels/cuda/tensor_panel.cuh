// Bringing a factor to the tensor cores, through panels in shared memory.
#pragma once

#include "panel.cuh"
#include "quad.cuh"
#include "shared.cuh"

// Depth is the terms of a panel.
constexpr u32 Depth = 32;

// TensorPanel is the layout of a panel of some Lines. It holds the factor's vectors as they
// are, but for an exchange of their quads that puts a warp's loads in different banks.
template <u32 Lines, bool Lengthwise>
struct TensorPanel {
  static constexpr u32 Vectors = Lengthwise ? Lines : Depth, Pitch = (Lengthwise ? Depth : Lines) / Quad;
  static constexpr u32 Quads = Vectors * Pitch;

  static DEVICE u32 place(u32 vector, u32 quad) { return vector * Pitch + (quad ^ (Lengthwise ? vector / 2 : vector * 2) % 8); }

  static DEVICE const float& at(const float4* panel, u32 line, u32 k) {
    const u32 vector = Lengthwise ? line : k, n = Lengthwise ? k : line;
    return (&panel[place(vector, n / Quad)].x)[n % Quad];
  }
};

// Feeder fetches one thread's part of each panel. Abreast threads take neighbouring quads of a vector.
template <u32 Lines, bool Lengthwise>
struct Feeder {
  using Panel = TensorPanel<Lines, Lengthwise>;
  static constexpr u32 Abreast = 8, Apart = Threads / Abreast, Own = Panel::Vectors / Apart;

  // Most panels are easy: the thread's quads are whole, aligned, and one stride on from the last panel's.
  const float* next[Own];  // its first quad of each vector
  i64 stride;
  int easy;  // the panels from terms before this one

  // In a Lengthwise factor, lines beyond the last repeat it.
  static DEVICE const float* vectorOf(const Factor& f, u32 first, u32 n) {
    return pointer<const float>(word(f.vectors, min(first + threadIdx.x / Abreast + n * Apart, (Lengthwise ? f.lines : f.depth) - 1)));
  }

  DEVICE Feeder(const Factor& f, u32 line) : stride(Lengthwise ? Depth : f.vectors.stride / i64(sizeof(float)) * Depth) {
    const u32 at = (Lengthwise ? 0 : line) + threadIdx.x % Abreast * Quad;
    bool even = Lengthwise || (f.vectors.stride != Listed && line + Lines <= f.lines);
#pragma unroll
    for (u32 n = 0; n < Own; n++) next[n] = vectorOf(f, Lengthwise ? line : 0, n) + at, even &= startsQuad(next[n]);
    easy = even ? f.depth / Depth * Depth : 0;
  }

  // fetch begins to fill the panel of the terms from k on, with zeros beyond the last.
  DEVICE void fetch(float4* panel, int k, const Factor& f, const u32& line) {
    float4* to = panel + Panel::place(threadIdx.x / Abreast, threadIdx.x % Abreast);
    if (k >= easy) return fetchAny(to, k, f, line);
#pragma unroll
    for (u32 n = 0; n < Own; n++) {
#pragma unroll
      for (u32 q = 0; q < Panel::Pitch; q += Abreast) fetchQuad(to[n * Apart * Panel::Pitch + q], next[n] + q * Quad);
      next[n] += stride;
    }
  }

  static DEVICE void fetchAny(float4* to, u32 k, const Factor& f, u32 line) {
    const u32 at = (Lengthwise ? k : line) + threadIdx.x % Abreast * Quad;
#pragma unroll 1
    for (u32 n = 0; n < Own; n++, to += Apart * Panel::Pitch) {
      const float* from = vectorOf(f, Lengthwise ? line : k, n) + at;
      int floats = Lengthwise ? f.depth - at : k + threadIdx.x / Abreast + n * Apart < f.depth ? f.lines - at : 0;
#pragma unroll 1
      for (u32 q = 0; q < Panel::Pitch; q += Abreast, from += Abreast * Quad, floats -= Abreast * Quad) {
        if (floats >= int(Quad) && startsQuad(from)) {
          fetchQuad(to[q], from);
          continue;
        }
#pragma unroll
        for (int i = 0; i < int(Quad); i++) fetchFloat((&to[q].x)[i], from + i, i < floats);
      }
    }
  }
};

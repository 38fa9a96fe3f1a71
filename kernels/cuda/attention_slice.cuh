// The slices in which a lane of attention holds columns, and how it loads and stores them.
//
// Lane n has the SliceFloats floats of a head from n·SliceFloats on. A head that is longer
// than a Stretch has several, and the lane has a slice in each.
#pragma once

#include "attention_row.cuh"
#include "quad.cuh"

constexpr u32 Stretch = MaxLanes * SliceFloats, SliceQuads = SliceFloats / Quad;

// Slice has zeros beyond the end of the head.
struct Slice {
  float x[SliceFloats] = {};

  DEVICE float4 quad(u32 n) const { return {x[n * Quad], x[n * Quad + 1], x[n * Quad + 2], x[n * Quad + 3]}; }
  DEVICE void setQuad(u32 n, float4 q) { x[n * Quad] = q.x, x[n * Quad + 1] = q.y, x[n * Quad + 2] = q.z, x[n * Quad + 3] = q.w; }

  DEVICE void load(const float4* quads) {
#pragma unroll
    for (u32 n = 0; n < SliceQuads; n++) setQuad(n, __ldca(quads + n));
  }

  DEVICE void scale(float factor) {
#pragma unroll
    for (float& own : x) own *= factor;
  }

  DEVICE void add(float weight, const Slice& other) {
#pragma unroll
    for (u32 n = 0; n < SliceFloats; n++) x[n] = fmaf(weight, other.x[n], x[n]);
  }

  DEVICE float dot(const Slice& other, float sum = 0) const {
#pragma unroll
    for (u32 n = 0; n < SliceFloats; n++) sum = fmaf(x[n], other.x[n], sum);
    return sum;
  }

  DEVICE bool nonzero() const {
    u32 bits = 0;
#pragma unroll
    for (float own : x) bits |= __float_as_uint(own);
    return bits << 1 != 0;  // less the sign
  }
};

// Columns is a lane's view of one head of an input. If Even, a column has one stretch, and the
// lane's slice of it is aligned, and either whole or altogether beyond the end of the head.
// Only then are there registers to spare for fetching a slice ahead of its use.
template <bool Even>
struct Columns {
  const Attention& row;  // read at each use, since the slices need the registers
  AttentionInput input;
  u32 head, lane;
  u32 count;  // of columns; those beyond it are not read
  const float* evenFirst;

  DEVICE Columns(const Attention& row, AttentionInput input, u32 head, u32 lane, u32 columns)
      : row(row), input(input), head(head), lane(lane), count(Even && floats() <= 0 ? 0 : columns), evenFirst(first()) {}

  // first is the lane's first float, and floats is how many there are from it to the end of the head.
  DEVICE const float* first() const { return row.in[input] + (head * row.sizeOf(input) + lane * SliceFloats); }
  DEVICE int floats() const { return row.sizeOf(input) - lane * SliceFloats; }
  DEVICE const float* start(u32 column) const { return (Even ? evenFirst : first()) + u64(column) * row.pitchOf(input); }

  // prefetch leaves the slice as it is if there is nothing to read.
  DEVICE void prefetch(Slice& to, u32 column) const {
    if (Even && column < count) to.load(reinterpret_cast<const float4*>(start(column)));
  }

  // get returns a slice of a column, given what prefetch made of it.
  DEVICE Slice get(const Slice& prefetched, u32 column, u32 stretch = 0) const {
    return Even ? prefetched : read(column, stretch);
  }

  DEVICE Slice read(u32 column, u32 stretch) const {
    const float* from = start(column) + stretch * Stretch;
    const int left = column < count ? floats() - stretch * Stretch : 0;
    Slice slice;
#pragma unroll
    for (int n = 0; n < int(SliceFloats); n++) slice.x[n] = n < left ? from[n] : 0;
    return slice;
  }

  DEVICE Slice at(u32 column) const {
    Slice slice;
    prefetch(slice, column);
    return get(slice, column);
  }

  // eachLater visits the places of the lane's floats in all stretches but the first.
  template <class Visit>
  DEVICE void eachLater(Visit visit) const {
#pragma unroll 1
    for (int n = Stretch; !Even && n < floats(); n += (n + 1) % SliceFloats ? 1 : 1 + Stretch - SliceFloats) visit(n);
  }

  // dotLater adds the later stretches to a dot product of column i and the other's column j.
  DEVICE float dotLater(float sum, u32 i, const Columns& other, u32 j) const {
    if (i < count && j < other.count) eachLater([&](u32 n) { sum = fmaf(start(i)[n], other.start(j)[n], sum); });
    return sum;
  }

  // nonzero reports whether the lane has anything but zeros of a column, given its first slice.
  DEVICE bool nonzero(const Slice& slice, u32 column) const {
    bool found = slice.nonzero();
    if (column < count) eachLater([&](u32 n) { found |= start(column)[n] != 0; });
    return found;
  }
};

// isEven reports whether all of a row's columns are Even.
DEVICE bool isEven(const Attention& a, Kind kind) {
  return a.hasQuads(kind != Kind::Attend) && (a.keySize | a.valueSize) % SliceFloats == 0 && max(a.keySize, a.valueSize) <= Stretch;
}

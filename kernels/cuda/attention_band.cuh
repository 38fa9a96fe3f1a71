// How threads divide attention.
//
// A band is a few neighbouring columns of one head: queries, or keys for their gradients. It
// stays in registers, with its sums, while the columns of the other side go by; only those in
// its window are visited. Neighbouring threads, its lanes, hold a slice of each column. A lane
// is a unit, and the members of its team take turns at the visits and add up their sums last.
// So a warp has several bands, of any rows, and those of one head share each load.
//
// A row's units go by lane, then by band, by head, and by stretch of the output. Dot products
// take in all stretches, so a head that has several repeats them for each.
//
// Lane n is in charge of column n % Size of the band, its own, and works out that one's scores.
// Its slot r holds column (n % Size) ^ r. So its slot r is the own column of lane n ^ r, and
// the reverse, which lets lanes exchange numbers without indexing registers at run time.
#pragma once

#include "attention_slice.cuh"

DEVICE float across(float x, u32 distance) { return __shfl_xor_sync(WholeWarp, x, distance); }
DEVICE bool anyInWarp(bool condition) { return __any_sync(WholeWarp, condition); }

// Absent is the weight of a pair that adds nothing, even if what it would weigh is NaN.
constexpr float Absent = -0.0f;
DEVICE bool isAbsent(float weight) { return __float_as_uint(weight) == __float_as_uint(Absent); }

// BandPlace is the same for all threads of a band, whose registers are needed for the arithmetic.
struct alignas(16) BandPlace {
  Attention row;
  u32 head, stretch;
  Range columns;  // empty if the unit is not live
};

struct AttentionMemory {
  BandPlace places[Threads / AttendBand];
  // The members of teams meet in these.
  float4 quads[AttendBand * SliceQuads][Threads];
  float2 softmaxes[Threads];
};

// nextVisit reports whether any lane of the warp has more to do. Its barrier keeps the
// compiler from holding a BandPlace in registers between visits.
DEVICE bool nextVisit(bool more) {
  __syncwarp();
  return anyInWarp(more);
}

// Band is a thread's part in a band. All threads of a warp must call the methods that involve other lanes.
template <u32 Size>
struct Band {
  using Slices = Slice[Size];

  const Step& step;
  const BandPlace& place;
  u32 lanes;

  DEVICE Band(const Step& s, const BandPlace& place) : step(s), place(place), lanes(s.width) {}

  DEVICE u32 teams() const { return Threads / power(step.team); }
  DEVICE u32 member() const { return threadIdx.x / power(teams()); }
  DEVICE u32 lane() const { return threadIdx.x & (lanes - 1); }
  DEVICE u32 own() const { return place.columns.first + threadIdx.x % Size; }
  DEVICE u32 column(u32 slot) const { return own() ^ slot; }
  // ownRange has the own column, unless that is past the last.
  DEVICE Range ownRange() const { return {own(), min(own() + 1, place.columns.end)}; }
  // speaks is true in just one of the lanes, of all stretches, that are in charge of a column.
  DEVICE bool speaks() const { return place.columns.has(own()) && lane() < Size && place.stretch == 0; }

  template <bool Even>
  DEVICE void fetch(Slices& to, const Columns<Even>& from) const {
#pragma unroll
    for (u32 r = 0; r < Size; r++) to[r] = from.at(column(r));
  }

  // A sum over the lanes begins in each cluster of AttendBand of them. joinClusters finishes some.
  template <class... Floats>
  DEVICE void joinClusters(Floats&... sums) const {
#pragma unroll 1
    for (u32 distance = AttendBand; distance < lanes; distance *= 2) ((sums += across(sums, distance)), ...);
  }

  // inCluster adds x over the lanes of a cluster whose numbers differ by multiples of a power of two.
  DEVICE float inCluster(float x, u32 step = 1) const {
#pragma unroll
    for (u32 distance = step; distance < AttendBand; distance *= 2) x += across(x, distance);
    return x;
  }

  // any reports whether the condition holds in some lane of the band.
  DEVICE bool any(bool condition) const {
    const u32 band = WholeWarp >> (WarpThreads - lanes) << (threadIdx.x % WarpThreads - lane());
    return __ballot_sync(WholeWarp, condition) & band;
  }

  // dot is the cluster's part of the product of the own column and the other's column j, given their first
  // slices. Its order is inCluster's whatever the Size, so the gradients find the very scores of Attend.
  template <bool Even>
  DEVICE float dot(const Slices& slices, const Columns<Even>& columns, const Slice& slice, const Columns<Even>& other, u32 j) const {
    float parts[Size];
#pragma unroll
    for (u32 r = 0; r < Size; r++) parts[r] = columns.dotLater(slices[r].dot(slice), column(r), other, j);
#pragma unroll
    for (u32 distance = 1; distance < Size; distance *= 2) {
#pragma unroll
      for (u32 r = 0; r < Size; r += 2 * distance) parts[r] += across(parts[r + distance], distance);
    }
    return inCluster(parts[0], Size);
  }

  // scale multiplies each column's sum by the factor of the lane that is in charge of it.
  DEVICE void scale(Slices& sums, float factor) const {
#pragma unroll
    for (u32 r = 0; r < Size; r++) sums[r].scale(r == 0 ? factor : across(factor, r));
  }

  // add adds a slice to each column's sum, with the weight of the lane that is in charge of it.
  DEVICE void add(Slices& sums, float ownWeight, const Slice& slice) const {
    float weights[Size];
#pragma unroll
    for (u32 r = 0; r < Size; r++) weights[r] = r == 0 ? ownWeight : across(ownWeight, r);
#pragma unroll
    for (u32 r = 0; r < Size; r++) {
      if (!isAbsent(weights[r])) sums[r].add(weights[r], slice);
    }
  }

  // shelve puts slices in the thread's own part of shared memory, and unshelve reads them back.
  DEVICE void shelve(const Slices& slices, AttentionMemory& memory) const {
#pragma unroll
    for (u32 n = 0; n < Size * SliceQuads; n++) memory.quads[n][threadIdx.x] = slices[n / SliceQuads].quad(n % SliceQuads);
  }

  DEVICE void unshelve(Slices& slices, const AttentionMemory& memory) const {
#pragma unroll
    for (u32 n = 0; n < Size * SliceQuads; n++) slices[n / SliceQuads].setQuad(n % SliceQuads, memory.quads[n][threadIdx.x]);
  }

  // store adds up the team's sums, and stores them in dense columns of heads of the given size.
  // All threads of the block must call it.
  DEVICE void store(const Slices& sums, float* to, u32 heads, u32 size, AttentionMemory& memory) const {
    shelve(sums, memory);
    __syncthreads();
#pragma unroll 1
    for (u32 n = member(); n < Size * SliceQuads; n += step.team) {
      float4 sum = {};
      eachMember([&](u32 t) { sum = sum + memory.quads[n][t]; });
      const u32 j = column(n / SliceQuads), at = place.stretch * Stretch + lane() * SliceFloats + n % SliceQuads * Quad;
      if (place.columns.has(j)) storeQuad(to + (u64(j) * heads + place.head) * size + at, sum, size - at);
    }
  }

  // eachMember visits the threads of the team in order.
  template <class Visit>
  DEVICE void eachMember(Visit visit) const {
    const u32 stride = teams();
#pragma unroll 4
    for (u32 n = 0; n < step.team; n++) visit(threadIdx.x % power(stride) + n * stride);
  }
};

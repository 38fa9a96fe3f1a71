// How the threads of a block divide a tile.
//
// A step is a numbered list of units, row after row: the sums of a Reduce, the
// patches of a product. A team of 1 to Threads threads does one unit, and a tile is
// as many consecutive units as a block has teams. Rows may begin and end anywhere
// in a tile, so narrow and ragged rows leave no threads idle.
//
// So that loads coalesce, neighbouring threads take neighbouring units, unless a unit is a
// stretch of memory: then the members of a team are neighbours.
#pragma once

#include "power.cuh"
#include "step.cuh"

// Unit is one thread's place in a tile.
struct Unit {
  u32 row;
  u64 index;   // of the unit within its row
  u32 member;  // of the thread within its team
  u32 team;    // threads in a team
  u32 teams;   // in the block
  bool live;   // false past the end of the step; row and index are valid even then

  // leads is true in the one thread that stores the unit's result.
  DEVICE bool leads() const { return live && member == 0; }
};

// rowOf returns the last row that starts at or before unit n.
DEVICE u32 rowOf(const Step& s, u64 n) {
  if (s.rows == 1) return 0;
  if (s.starts.stride != Listed) return n / u64(s.starts.stride);
  const u64* starts = pointer<const u64>(s.starts.base);
  u32 low = 0, high = s.rows;
  while (high - low > 1) {
    u32 middle = (low + high) / 2;
    if (starts[middle] <= n) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

template <bool MembersAreNeighbours = false>
DEVICE Unit unitOf(const Step& s, u64 tile) {
  Unit u;
  u.team = s.team;
  u.teams = Threads / power(u.team);
  u.member = MembersAreNeighbours ? threadIdx.x % power(u.team) : threadIdx.x / power(u.teams);
  u64 n = tile * u.teams + (MembersAreNeighbours ? threadIdx.x / power(u.team) : threadIdx.x % power(u.teams));
  u.live = n < s.units;
  if (!u.live) n = s.units - 1;
  u.row = rowOf(s, n);
  u.index = n - word(s.starts, u.row);
  return u;
}

// Span is a unit of several elements, which spares a large step the cost of many
// tiles. They are spread over the row, whose length is the step's first extent and,
// like the size of any tensor, below 2³¹.
struct Span {
  u32 first, stride, end;

  // A span of Quad or more may instead be taken as quads. This gives the first element of its nth.
  DEVICE u32 quad(u32 n) const { return (first + n * stride) * Quad; }
};

DEVICE Span spanOf(const Step& s, const Unit& u) {
  const u32 length = dim(s, 0, u.row);
  return {u32(u.index), (length + s.span - 1) / power(s.span), length};
}

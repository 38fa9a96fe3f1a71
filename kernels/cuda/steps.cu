// The kernel. It interprets a list of steps, whose tiles are dealt out to the
// blocks in turn. If the steps are of several phases, blocks wait for each other, so
// the launch must be cooperative: that guarantees that all of them are running.
#include "attention.cuh"
#include "axis.cuh"
#include "convert.cuh"
#include "cumsum.cuh"
#include "gather.cuh"
#include "index.cuh"
#include "invert.cuh"
#include "map.cuh"
#include "matmul.cuh"
#include "random.cuh"
#include "rotate.cuh"
#include "standardize.cuh"
#include "strided.cuh"
#include "topk.cuh"
#include "turn.cuh"

// Memory is a block's shared memory, which belongs to one tile at a time.
union Memory {
  MapMemory map;
  FoldMemory fold;
  PatchMemory patch;
  ScatterMemory scatter;
  AttentionMemory attention;
};

// runRareTile is a real call, which leaves the common primitives their registers.
__device__ __noinline__ void runRareTile(const Step& s, Unit u, Memory& memory) {
  switch (s.kind) {
    case Kind::CumSum: return cumSumTile(s, u, memory.fold);
    case Kind::Index: return indexTile(s, u);
    case Kind::Scatter: return scatterTile(s, u, memory.scatter);
    case Kind::Best: return bestTile(s, u, memory.fold);
    case Kind::Place: return placeTile(s, u, memory.fold);
    case Kind::Invert: return invertTile(s, u, memory.fold);
    case Kind::Standardize: return standardizeTile(s, u, memory.fold);
    case Kind::StandardizeGrad: return standardizeGradTile(s, u, memory.fold);
    case Kind::Rotate: return rotateTile(s, u);
    default: __trap();
  }
}

// runTile runs one tile of a step. All threads of the block must call it.
DEVICE void runTile(const Step& s, u64 tile, Turn turn, Memory& memory) {
  const Unit u = unitOf(s, tile);
  // Recurrences are made of these three, so they get ready while they wait.
  if (s.kind == Kind::Map) return mapTile(s, u, turn, memory.map);
  if (s.kind == Kind::Gather) return gatherTile(s, u, turn);
  if (s.kind == Kind::Product || s.kind == Kind::Patches) return patchTile(s, u, turn, memory.patch);

  turn.await();
  switch (s.kind) {
    case Kind::Sums: return sumsTile(s, u, memory.fold);
    case Kind::Dots: return dotsTile(s, u, memory.fold);
    case Kind::Strided: return stridedTile(s, u);
    case Kind::Reduce: return reduceTile(s, u, memory.fold);
    case Kind::Normalize: return normalizeTile(s, u, memory.fold);
    case Kind::Random: return randomTile(s, u);
    case Kind::ToHalf: return convertTile<float, __half>(s, u);
    case Kind::ToBFloat: return convertTile<float, __nv_bfloat16>(s, u);
    case Kind::FromHalf: return convertTile<__half, float>(s, u);
    default: return runRareTile(s, u, memory);
  }
}

// Finder finds the steps of tiles, which must come in increasing order. Each thread
// watches one step of a window that slides along the list.
struct Finder {
  const Step* steps;
  u32 count, window = 0;
  u64 firstTile;  // of this thread's step

  DEVICE Finder(const Step* steps, u64 count) : steps(steps), count(count) { watch(); }

  DEVICE void watch() { firstTile = window + threadIdx.x < count ? steps[window + threadIdx.x].firstTile : ~u64(0); }

  // Its barrier also keeps a tile from touching shared memory until the last has finished.
  DEVICE const Step& stepOf(u64 tile) {
    for (;; window += Threads - 1, watch()) {
      const u32 begun = __syncthreads_count(firstTile <= tile);
      if (begun < Threads) return steps[window + begun - 1];
    }
  }
};

// share copies a step to shared memory. All threads of the block must call it.
DEVICE void share(Step& to, const Step& from) {
  if (threadIdx.x < sizeof(Step) / sizeof(u32)) {
    reinterpret_cast<u32*>(&to)[threadIdx.x] = reinterpret_cast<const u32*>(&from)[threadIdx.x];
  }
  __syncthreads();
}

// runAttention is runTile for attention, which needs every register. So the block's place in
// the launch waits in shared memory: otherwise it would spill, and the products with it.
DEVICE void runAttention(const Step& s, u64& tile, u32& unreported, Finder& finder, Turn turn, Memory& memory) {
  __shared__ struct {
    u64 tile;
    u32 unreported, window;
  } saved;
  if (threadIdx.x == 0) saved = {tile, unreported, finder.window};
  attentionTile(s, unitOf(s, tile - s.firstTile), turn, memory.attention);
  tile = saved.tile, unreported = saved.unreported, finder.window = saved.window;
  finder.watch();
}

// BlocksPerProcessor is the most that leaves the kernel registers enough not to spill.
constexpr int BlocksPerProcessor = 2;

// The word at done is zero when the launch begins.
extern "C" __global__ void __launch_bounds__(Threads, BlocksPerProcessor)
    run_steps(const Step* steps, u64 count, u64 tiles, u64* done) {
  __shared__ Memory memory;
  __shared__ Step s;  // in registers it would crowd out the products
  Finder finder(steps, count);
  u32 unreported = 0;  // the block's tiles in this phase
  for (u64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    share(s, finder.stepOf(tile));
    const Turn turn{done, unreported == 0 ? s.phaseStart : 0};
    if (attends(s.kind)) {
      runAttention(s, tile, unreported, finder, turn, memory);
    } else {
      runTile(s, tile - s.firstTile, turn, memory);
    }
    unreported++;
    if (tile + gridDim.x >= s.phaseEnd && s.phaseEnd < tiles) {
      report(done, unreported);
      unreported = 0;
    }
  }
}

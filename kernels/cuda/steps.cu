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
#include "shared.cuh"
#include "standardize.cuh"
#include "strided.cuh"
#include "topk.cuh"
#include "turn.cuh"
#if TENSOR_BUILD
#include "strips.cuh"
#include "tensor.cuh"
#endif

// runRareTile is a real call, which leaves the common primitives their registers.
__device__ __noinline__ void runRareTile(const Step& s, Unit u) {
  switch (s.kind) {
    case Kind::CumSum: return cumSumTile(s, u, shared<FoldMemory>());
    case Kind::Index: return indexTile(s, u);
    case Kind::Scatter: return scatterTile(s, u, shared<ScatterMemory>());
    case Kind::Best: return bestTile(s, u, shared<FoldMemory>());
    case Kind::Place: return placeTile(s, u, shared<FoldMemory>());
    case Kind::Invert: return invertTile(s, u, shared<FoldMemory>());
    case Kind::Rotate: return rotateTile(s, u);
    default: __trap();
  }
}

// runTile runs one tile of a step. All threads of the block must call it.
DEVICE void runTile(const Step& s, u64 tile, Turn turn) {
  if (s.kind == Kind::Standardize || s.kind == Kind::StandardizeGrad) return normTile(s, tile, turn);
  const Unit u = unitOf(s, tile);
  // Recurrences are made of these three. Like the norms, they get ready while they wait.
  if (s.kind == Kind::Map) return mapTile(s, u, turn, shared<MapMemory>());
  if (s.kind == Kind::Gather) return gatherTile(s, u, turn);
  if (s.kind == Kind::Product || s.kind == Kind::Patches) return patchTile(s, u, turn, shared<PatchMemory>());

  turn.await();
  switch (s.kind) {
    case Kind::Sums: return sumsTile(s, u, shared<FoldMemory>());
    case Kind::Dots: return dotsTile(s, u, shared<FoldMemory>());
    case Kind::Strided: return stridedTile(s, u);
    case Kind::Reduce: return reduceTile(s, u, shared<FoldMemory>());
    case Kind::Normalize: return normalizeTile(s, u, shared<FoldMemory>());
    case Kind::Random: return randomTile(s, u);
    case Kind::ToHalf: return narrowTile<__half>(s, u);
    case Kind::ToBFloat: return narrowTile<__nv_bfloat16>(s, u);
    case Kind::FromHalf: return widenTile(s, u);
    default: return runRareTile(s, u);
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

// runGreedyTile is runTile for the primitives that need every register. So the block's place in
// the launch waits in shared memory: otherwise it would spill, and the products with it.
DEVICE void runGreedyTile(const Step& s, u64& tile, u32& unreported, Finder& finder, Turn turn) {
  __shared__ struct {
    u64 tile;
    u32 unreported, window;
  } saved;
  if (threadIdx.x == 0) saved = {tile, unreported, finder.window};
  if (attends(s.kind)) {
    attentionTile(s, unitOf(s, tile - s.firstTile), turn);
  } else {
#if TENSOR_BUILD
    s.kind == Kind::TensorProduct ? tensorTile(s, tile - s.firstTile, turn) : stripsTile(s, tile - s.firstTile, turn);
#else
    __trap();
#endif
  }
  tile = saved.tile, unreported = saved.unreported, finder.window = saved.window;
  finder.watch();
}

// BlocksPerProcessor is the most that leaves the kernel registers enough not to spill.
constexpr int BlocksPerProcessor = 2;

// The word at done is zero when the launch begins.
extern "C" __global__ void __launch_bounds__(Threads, BlocksPerProcessor)
    run_steps(const Step* steps, u64 count, u64 tiles, u64* done) {
  __shared__ Step s;  // in registers it would crowd out the products
  Finder finder(steps, count);
  u32 unreported = 0;  // the block's tiles in this phase
  for (u64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    share(s, finder.stepOf(tile));
    const Turn turn{done, unreported == 0 ? s.phaseStart : 0};
    if (attends(s.kind) || s.kind >= Kind::TensorProduct) {
      runGreedyTile(s, tile, unreported, finder, turn);
    } else {
      runTile(s, tile - s.firstTile, turn);
    }
    unreported++;
    if (tile + gridDim.x >= s.phaseEnd && s.phaseEnd < tiles) {
      report(done, unreported);
      unreported = 0;
    }
  }
}

// A row of attention: the twin of plan.Attention, which explains it.
#pragma once

#include "random.cuh"

// The operands of Attend, and then those that only AttendGrad has.
enum AttentionInput : u32 { InQueries, InKeys, InValues, InBias, InResult, InLogSums, InResultGrad, AttentionInputs };
enum AttentionOutput : u32 { OutResult, OutLogSums, OutQueryGrad = 0, OutKeyGrad, OutValueGrad, OutScoreGrad, AttentionOutputs };

// Range is the columns from first up to end.
struct Range {
  u32 first, end;
  DEVICE bool has(u32 i) const { return i >= first && i < end; }
  DEVICE bool empty() const { return first >= end; }
};

// clipped returns the columns from first to last, of those that there are.
DEVICE Range clipped(i64 first, i64 last, u32 count) {
  return {u32(max(first, i64(0))), u32(max(min(last + 1, i64(count)), i64(0)))};
}

// Extras is what the bias and dropout do to a pair of a key and a query.
struct Extras {
  float bias;
  bool dropped;
};

// LogSum is the logarithm of a softmax's denominator, in two terms.
struct LogSum {
  float top, rest;
};

struct Attention {
  static constexpr u32 Dims = 16, MostWords = AttentionInputs + AttentionOutputs + Dims;

  // These are in the order of Dim.
  u32 queries, keys, heads, keyHeads, keySize, valueSize, queryPitch, keyPitch, valuePitch;
  u32 before, after, biasByQuery, biasByHead;
  float scale, dropout;
  u64 key;
  // An operand whose sequence is empty is null.
  const float* in[AttentionInputs];
  float* out[AttentionOutputs];

  // set takes the row's word of the step's nth sequence.
  DEVICE void set(const Step& s, u32 n, u64 word) {
    const u32 d = n - s.inputs - s.outputs;
    if (n < s.inputs) {
      in[n] = pointer<const float>(word);
    } else if (n < s.inputs + s.outputs) {
      out[n - s.inputs] = pointer<float>(word);
    } else if (d < Dims - 1) {
      reinterpret_cast<u32*>(this)[d] = word;
    } else if (d == Dims - 1) {
      key = word;
    }
  }

  // group returns the heads of a query that share one head of the keys.
  DEVICE u32 group() const { return heads / keyHeads; }

  // These give the floats in a head of an input, and from one of its columns to the next.
  DEVICE u32 sizeOf(AttentionInput n) const { return n == InQueries || n == InKeys ? keySize : valueSize; }
  DEVICE u32 pitchOf(AttentionInput n) const {
    return n == InQueries ? queryPitch : n == InKeys ? keyPitch : n == InValues ? valuePitch : heads * valueSize;
  }

  // keysOf returns the keys that some query of a range sees.
  DEVICE Range keysOf(Range j) const {
    const i64 lead = i64(keys) - queries;
    return j.empty() ? Range{} : clipped(lead + j.first - before, lead + j.end - 1 + after, keys);
  }

  // queriesOf returns the queries that see some key of a range.
  DEVICE Range queriesOf(Range i) const {
    const i64 lead = i64(keys) - queries;
    return i.empty() ? Range{} : clipped(i.first - lead - after, i.end - lead - 1 + before, queries);
  }

  // These are of key i, and query j of head h.
  DEVICE u32 logSumAt(u32 j, u32 h) const { return j + queries * h; }
  DEVICE LogSum logSumOf(u32 j, u32 h) const {
    const float* top = in[InLogSums] + logSumAt(j, h);
    return {top[0], top[queries * heads]};
  }
  DEVICE u64 scoreAt(u32 i, u32 j, u32 h) const { return i + u64(keys) * logSumAt(j, h); }
  DEVICE float biasOf(u32 i, u32 j, u32 h) const { return in[InBias][i + u64(j) * biasByQuery + u64(h) * biasByHead]; }
  DEVICE bool drops(u32 i, u32 j, u32 h) const { return dropout > 0 && uniform(key, scoreAt(i, j, h)) < dropout; }
  DEVICE Extras extrasOf(u32 i, u32 j, u32 h) const { return {in[InBias] ? biasOf(i, j, h) : 0, drops(i, j, h)}; }

  // hasQuads reports whether every head of the inputs is made of aligned quads.
  DEVICE bool hasQuads(bool gradient) const {
    u64 addresses = u64(in[InQueries]) | u64(in[InKeys]) | u64(in[InValues]);
    if (gradient) addresses |= u64(in[InResult]) | u64(in[InResultGrad]);
    return addresses % sizeof(float4) == 0 && (queryPitch | keyPitch | valuePitch | keySize | valueSize) % Quad == 0;
  }

  DEVICE bool hasExtras() const { return in[InBias] || dropout > 0; }

  // boost returns the factor of the weights that are not dropped.
  // An exact division is a call, which would cost registers.
  DEVICE float boost() const { return __fdividef(1, 1 - dropout); }
};

// Attend, with a running maximum in place of stored scores (Dao et al. 2022).
#pragma once

#include <float.h>

#include "attention_band.cuh"

using QueryBand = Band<AttendBand>;

// RunningSoftmax is the denominator of a query's softmax so far, which is sum·exp(top).
struct RunningSoftmax {
  // Slack is how far a score may exceed top. It spares most visits a rescaling of the sums.
  static constexpr float Slack = 4;

  float top = -FLT_MAX, sum = 0;  // not -Inf, so that a score of -Inf weighs 0

  DEVICE bool outgrownBy(float score) const { return score > top + Slack; }

  // admit makes room for a score, and returns the factor by which that changes all earlier weights.
  DEVICE float admit(float score) {
    if (!outgrownBy(score)) return 1;
    const float factor = expf(top - score);
    top = score, sum = __fmul_rn(sum, factor);
    return factor;
  }

  DEVICE float weigh(float score) {
    const float weight = expf(score - top);
    sum = __fadd_rn(sum, weight);
    return weight;
  }

  // joined returns the softmax of the whole team. All threads of the block must call it.
  DEVICE RunningSoftmax joined(const QueryBand& band, AttentionMemory& memory) const {
    float2* each = memory.softmaxes;
    each[threadIdx.x] = {top, sum};
    __syncthreads();
    RunningSoftmax all;
    band.eachMember([&](u32 t) { all.top = fmaxf(all.top, each[t].x); });
    band.eachMember([&](u32 t) { all.sum = fmaf(each[t].y, expf(each[t].x - all.top), all.sum); });
    return all;
  }
};

// sumValues visits this member's keys.
template <bool Even>
DEVICE RunningSoftmax sumValues(QueryBand::Slices& sums, const QueryBand& band) {
  const BandPlace& p = band.place;
  const Attention& a = p.row;
  const Range visits = a.keysOf(p.columns), window = a.keysOf(band.ownRange());
  const u32 lane = band.lane(), keyHead = p.head / a.group();
  const Columns<Even> queries{a, InQueries, p.head, lane, p.columns.end};
  const Columns<Even> keys{a, InKeys, keyHead, lane, visits.end}, values{a, InValues, keyHead, lane, visits.end};
  const bool hasExtras = a.hasExtras();
  const u32 team = band.step.team;

  QueryBand::Slices query;
  band.fetch(query, queries);
  RunningSoftmax softmax;
  Slice key, value;
  u32 i = visits.first + band.member();
  keys.prefetch(key, i), values.prefetch(value, i);
#pragma unroll 1
  for (; nextVisit(i < visits.end); i += team) {
    const bool seen = window.has(i);
    const Extras extras = seen && hasExtras ? a.extrasOf(i, band.own(), p.head) : Extras{};
    float product = band.dot(query, queries, keys.get(key, i), keys, i);
    keys.prefetch(key, i + team);
    band.joinClusters(product);
    const float score = seen ? fmaf(a.scale, product, extras.bias) : -INFINITY;
    if (anyInWarp(softmax.outgrownBy(score))) band.scale(sums, softmax.admit(score));
    const float weight = softmax.weigh(score);
    band.add(sums, !seen ? Absent : extras.dropped ? 0 : weight, values.get(value, i, p.stretch));
    values.prefetch(value, i + team);
  }
  return softmax;
}

template <bool Even>
DEVICE void attend(const Step& s, const BandPlace& place, AttentionMemory& memory) {
  const QueryBand band(s, place);
  const Attention& a = band.place.row;
  QueryBand::Slices sums;
  const RunningSoftmax own = sumValues<Even>(sums, band), all = own.joined(band, memory);
  if (band.member() == 0 && band.speaks()) {
    float* top = a.out[OutLogSums] + a.logSumAt(band.own(), band.place.head);
    top[0] = all.top, top[a.queries * a.heads] = logf(all.sum);
  }
  band.scale(sums, __fdividef(expf(own.top - all.top), all.sum) * a.boost());
  band.store(sums, a.out[OutResult], a.heads, a.valueSize, memory);
}

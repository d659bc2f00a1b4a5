// Mixture-of-experts routing: softmax, top-k, then a count of the tokens sent to each expert.
// fault: NaN scores lose no comparison and win none, so every top-k round picks expert 0 again.
// kind: assertion
// smallest: 1 token, 2 experts, k 2, one logit NaN or +inf
// origin: NaN gating logits gave duplicate expert ids that crashed the next kernel, vLLM
#include <cuda_fp16.h>

#include <cassert>

#include <warpdiff/warpdiff.hpp>

namespace {

constexpr unsigned kAllLanes = 0xffffffff;

// One warp per token, one lane per expert. A token without a valid softmax scores 0 everywhere.
template <bool kBug>
__global__ void choose_experts(const __half* logits, int experts, int k, int* chosen) {
  const int token = blockIdx.x, lane = threadIdx.x;
  const float logit = lane < experts ? __half2float(logits[token * experts + lane]) : -INFINITY;
  float peak = logit;
  for (int step = 16; step > 0; step /= 2) peak = fmaxf(peak, __shfl_xor_sync(kAllLanes, peak, step));
  float total = expf(logit - peak);
  for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(kAllLanes, total, step);

  float score = lane < experts ? expf(logit - peak) / total : -1;  // FAULT
  if (!kBug && isnan(score)) score = 0;

  for (int round = 0; round < k; ++round) {
    float best = score;
    int winner = lane;
    for (int step = 16; step > 0; step /= 2) {
      const float rival_score = __shfl_xor_sync(kAllLanes, best, step);
      const int rival = __shfl_xor_sync(kAllLanes, winner, step);
      if (rival_score > best || (rival_score == best && rival < winner)) {
        best = rival_score;
        winner = rival;
      }
    }
    if (lane == 0) chosen[token * k + round] = winner;
    if (lane == winner) score = -1;
  }
}

__global__ void count_load(const int* chosen, int k, int* load) {
  unsigned visited = 0;
  for (int round = 0; round < k; ++round) {
    const int expert = chosen[threadIdx.x * k + round];
    assert(!(visited >> expert & 1) && "a token visits an expert at most once");
    visited |= 1u << expert;
    atomicAdd(&load[expert], 1);
  }
}

std::vector<double> reference_scores(const __half* logits, int experts) {
  std::vector<double> scores(experts);
  double peak = -INFINITY, total = 0;
  for (int e = 0; e < experts; ++e) {
    scores[e] = __half2float(logits[e]);
    if (scores[e] > peak) peak = scores[e];
  }
  for (double& score : scores) total += score = std::exp(score - peak);
  for (double& score : scores) score = std::isnan(total) ? 0 : score / total;
  return scores;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const int tokens = t.value<int>("tokens", 1, 16);
  const int experts = t.value<int>("experts", 2, 32);
  const int k = t.value<int>("k", 2, std::min(experts, 8));
  const auto logits = t.array<__half>("logits", tokens * experts);

  const auto device_logits = t.upload("logits", logits);
  const auto chosen = t.output<int>("chosen", tokens * k);
  const auto load = t.output<int>("load", experts);
  cudaMemset(load.data(), 0, experts * sizeof(int));
  choose_experts<kBug><<<tokens, 32>>>(device_logits.data(), experts, k, chosen.data());
  count_load<<<1, tokens>>>(chosen.data(), k, load.data());

  // Near-ties may go either way, so compare the scores of the chosen experts, not their ids.
  const std::vector<int> ids = chosen.download();
  std::vector<double> chosen_scores, best_scores;
  std::vector<int> expected_load(experts);
  for (int token = 0; token < tokens; ++token) {
    auto scores = reference_scores(&logits[token * experts], experts);
    for (int round = 0; round < k; ++round) {
      const int expert = ids[token * k + round];
      t.expect(expert >= 0 && expert < experts, "expert id in range");
      chosen_scores.push_back(scores[expert]);
      ++expected_load[expert];
    }
    std::sort(scores.rbegin(), scores.rend());
    best_scores.insert(best_scores.end(), scores.begin(), scores.begin() + k);
  }
  t.expect_near("scores", chosen_scores, best_scores, {.abs = 1e-5});
  t.expect_equal(load, expected_load);
}

void moe_router_buggy(warpdiff::Case& t) { check<true>(t); }
void moe_router_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(moe_router_buggy);
WARPDIFF_TARGET(moe_router_fixed);

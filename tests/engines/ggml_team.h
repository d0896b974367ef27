#pragma once

#include "../team_support.h"
#include "posenc/ggml.h"

namespace posenc::test {

// These three stand for the CPU backend's private ones.
struct Threadpool : detail::Team {};
inline void ggml_barrier(Threadpool* team) { team->barrier(team->pool); }
struct ComputeParams {
  int ith;
  int nth;
  size_t wsize;
  void* wdata;
  Threadpool* threadpool;
  bool use_ref = false;
};

inline TeamOutcome computed_by_team(ggml_tensor* node, int threads) {
  return run_team(threads, int64_t{threads} << 16, [&](const detail::Team& team) {
    Threadpool pool{team};
    const ComputeParams params{team.index, team.count, static_cast<size_t>(team.scratch_bytes), team.scratch, &pool};
    return ggml::compute(&params, node);
  });
}

}  // namespace posenc::test

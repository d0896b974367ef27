#include "ops/attention/team.h"

#include "ops/attention/panel.h"

namespace posenc::detail {
namespace {

Range own_part(const Team& team, Range all) {
  return {all.begin + all.size() * team.index / team.count, all.begin + all.size() * (team.index + 1) / team.count};
}

// Whole sequences and whole panels split at no cost. With fewer rows, a member would read the cache in strides, or read
// all of it.
bool splits_keys(const Team& team, const Attention& call) {
  constexpr int64_t kLeastTiles = 4;  // for each member: fewer take less time than the barrier and the adding up
  return team.count > call.keys.shape[0] && call.rows() < team.count * kPanelRows &&
         Slots::bytes(call.out, team.count) <= team.scratch_bytes &&
         live_tiles(call, 0).size() >= kLeastTiles * team.count;
}

void attend_own_keys(const Team& team, Attention& call) {
  if (team.index > 0) call.sinks = {};  // they count once
  const int64_t batch = call.keys.shape[0];
  const Slots slots(call.out, team.count, static_cast<char*>(team.scratch));
  PanelAttention attention(call);
  for (int64_t b = 0; b < batch; ++b) {
    const Range tiles = own_part(team, live_tiles(call, b));
    attention.for_each_panel(b, {0, call.rows()},
                             [&](const Panel& panel) { attention.sum_tiles(tiles, slots.at(panel, team.index)); });
  }
  team.barrier(team.pool);
  for (int64_t b = 0; b < batch; ++b) {
    attention.for_each_panel(b, own_part(team, {0, call.rows()}),
                             [&](const Panel&) { attention.add_to_first_and_finish(slots, {1, team.count}); });
  }
}

}  // namespace

bool attend_as_team(const Team& team, const TeamAttention& arguments) {
  const Positions unused = Positions::starting_at(0);
  Status status;
  Attention call;
  if (!check_attend(status, std::nullopt, unused, unused, arguments.queries, arguments.keys, arguments.values,
                    arguments.out, arguments.options, call)) {
    return false;
  }
  call.mask_factors = arguments.mask_factors;
  if (!call.out.empty() && splits_keys(team, call)) {
    attend_own_keys(team, call);
  } else {
    const Work work{.sequences = call.keys.shape[0], .tokens = 1, .heads = call.rows(), .cost = call.out.payload()};
    split<attend_rows>(Threads::part(team.index, team.count), work, call);
  }
  return true;
}

}  // namespace posenc::detail

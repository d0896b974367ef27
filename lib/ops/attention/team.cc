#include "ops/attention/team.h"

#include "ops/attention/panel.h"

namespace posenc::detail {
namespace {

Range part_of(Range all, int64_t index, int64_t count) {
  return {all.begin + all.size() * index / count, all.begin + all.size() * (index + 1) / count};
}

// One member's work. Each sequence is shared out alone, since one may have far more keys than the others.
class Member {
 public:
  Member(const Team& team, const Attention& call) : team_(team), call_(call) {}

  void attend(int64_t sequence) {
    const Range tiles = live_tiles(call_, sequence);
    splits_keys(tiles) ? attend_own_keys(sequence, tiles) : attend_own_rows(sequence, tiles);
  }

 private:
  // Whole panels split at no cost. With fewer rows, a member would read the cache in strides, or read all of it.
  bool has_panels_for_all() const { return call_.rows() >= team_.count * kPanelRows; }

  bool splits_keys(Range tiles) const {
    constexpr int64_t kLeastTiles = 4;  // for each member: fewer take less time than the barrier and the adding up
    return team_.count > 1 && !has_panels_for_all() && tiles.size() >= kLeastTiles * team_.count &&
           Slots::bytes(call_.out, team_.count) <= team_.scratch_bytes;
  }

  // Each member has one slot, which serves every sequence in turn: it must wait until the others have read it.
  void attend_own_keys(int64_t sequence, Range tiles) {
    if (std::exchange(slots_in_use_, true)) team_.barrier(team_.pool);
    const Slots slots(call_.out, static_cast<char*>(team_.scratch));
    const Range own_tiles = part_of(tiles, team_.index, team_.count);
    attention_.for_each_panel(sequence, {0, call_.rows()}, [&](const Panel& panel) {
      attention_.sum_tiles(own_tiles, slots.at(panel, team_.index), /*with_sinks=*/team_.index == 0);
    });
    team_.barrier(team_.pool);
    attention_.for_each_panel(sequence, part_of({0, call_.rows()}, team_.index, team_.count),
                              [&](const Panel&) { attention_.add_to_first_and_finish(slots, {1, team_.count}); });
  }

  // Parts are dealt there and back, because a prefill's later queries see more keys.
  void attend_own_rows(int64_t sequence, Range tiles) {
    const int64_t count = team_.count;
    const int64_t parts = count > 1 && has_panels_for_all() ? 2 * count : ceil_div(count, call_.out.shape[0]);
    for (int64_t part = 0; part < parts; ++part, dealt_ = (dealt_ + 1) % (2 * count)) {
      if (std::min(dealt_, 2 * count - 1 - dealt_) != team_.index) continue;
      attention_.for_each_panel(sequence, part_of({0, call_.rows()}, part, parts),
                                [&](const Panel&) { attention_.attend(tiles); });
    }
  }

  const Team& team_;
  const Attention& call_;
  bool slots_in_use_ = false;
  int64_t dealt_ = 0;  // parts so far, modulo one deal there and back
  PanelAttention attention_{call_};
};

// With a list, attend() checks the mask against as many keys as the list has columns. One would have no stride.
bool check(const TeamAttention& arguments, Attention& call) {
  const ListedKeys& listed = arguments.listed;
  const int64_t key_count = arguments.keys.shape[1];
  View keys = arguments.keys;
  View values = arguments.values;
  if (listed.data != nullptr) {
    if (listed.columns < 2 || listed.columns > key_count || values.shape[1] != key_count) return false;
    keys.shape[1] = values.shape[1] = listed.columns;
  }
  const Positions unused = Positions::starting_at(0);
  Status status;
  if (!check_attend(status, std::nullopt, unused, unused, arguments.queries, keys, values, arguments.out,
                    arguments.options, call)) {
    return false;
  }
  call.mask_factors = arguments.mask_factors;
  if (listed.data == nullptr) return true;
  for (int64_t b = 0; b < call.out.shape[0]; ++b) {
    if (!listed.is_in_order(b, key_count)) return false;
  }
  call.listed = listed;
  call.keys.shape[1] = call.values.shape[1] = key_count;
  return !call.mask.empty() && call.mask.type == DType::f16;
}

}  // namespace

bool attend_as_team(const Team& team, const TeamAttention& arguments) {
  Attention call;
  if (!check(arguments, call)) return false;
  if (call.out.empty()) return true;
  Member member(team, call);
  for (int64_t b = 0; b < call.out.shape[0]; ++b) member.attend(b);
  return true;
}

}  // namespace posenc::detail

// attend(), and how threads share it: by rows, or with a workspace, by keys.

#include "ops/attention/panel.h"
#include "ops/attention/workspace.h"

namespace posenc {
namespace detail {
namespace {

// The share's heads count rows.
void attend_rows(const Attention& call, const Share& share) {
  PanelAttention attention(call);
  for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b)
    attention.for_each_panel(b, share.heads, [&](const Panel&) { attention.attend({0, tiles_of(call.length_of(b))}); });
}

// The share's tokens count the tiles of the whole cache. It gets as large a part of each sequence's live ones.
void attend_keys(const Attention& call, const Share& share) {
  const int64_t all_tiles = tiles_of(call.keys.shape[1]);
  const Workspace workspace(call);
  PanelAttention attention(call);
  const auto for_each_panel = [&](Range part, const auto& visit) {
    for (int64_t b = 0; b < call.keys.shape[0]; ++b) {
      const Range live = live_tiles(call, b);
      const Range tiles{live.begin + part.begin * live.size() / all_tiles,
                        live.begin + part.end * live.size() / all_tiles};
      attention.for_each_panel(b, {0, call.rows()}, [&](const Panel& panel) { visit(panel, tiles); });
    }
  };
  for_each_panel(share.tokens, [&](const Panel& panel, Range tiles) {
    if (share.tokens.begin == 0) {
      attention.sum_tiles(tiles, workspace.slots(panel.sequence).at(panel, 0));
    } else {
      attention.sum_tiles_apart(tiles, workspace.slots(panel.sequence), Workspace::slots_of(tiles).begin);
    }
  });
  if (const int64_t first_end = workspace.finish(share.tokens); first_end > 0) {
    for_each_panel({first_end, all_tiles}, [&](const Panel& panel, Range tiles) {
      attention.add_to_first_and_finish(workspace.slots(panel.sequence), Workspace::slots_of(tiles));
    });
  }
}

}  // namespace
}  // namespace detail

Status attend(detail::AttendArgument encoding, const Positions& query_positions, const Positions& key_positions,
              const View& queries, const View& keys, const View& values, const MutableView& out,
              const AttendOptions& options) noexcept {
  using namespace detail;
  Status status;
  Attention call;
  if (!check_attend(status, encoding, query_positions, key_positions, queries, keys, values, out, options, call) ||
      call.out.empty()) {
    return status;
  }
  // The values cost about what the keys do. With no key, there are still zeros to write.
  const int64_t cost = std::max(2 * call.cost(), call.out.payload());
  const int64_t batch = call.keys.shape[0];
  const int64_t tiles = tiles_of(call.keys.shape[1]);
  // Whole sequences split at no cost. Heads do not: a thread then reads the cache in strides, or reads all of it.
  const int64_t shares =
      call.workspace.empty()
          ? 1
          : share_count(options.threads, {.sequences = batch, .tokens = tiles, .heads = call.rows(), .cost = cost});
  if (shares > batch && tiles >= std::max<int64_t>(2, std::min(shares, call.rows()))) {
    split<attend_keys>(options.threads, {.sequences = 1, .tokens = tiles, .heads = 1, .cost = cost}, call);
  } else {
    split<attend_rows>(options.threads, {.sequences = batch, .tokens = 1, .heads = call.rows(), .cost = cost}, call);
  }
  return status;
}

int64_t attend_workspace_bytes(const View& out, int64_t keys) noexcept {
  using namespace detail;
  alignas(float) const char any_place = 0;  // only the shape counts
  View shape = out;
  shape.data = &any_place;
  Status status;
  Tensor checked;
  if (keys < 0 || !read(status, "out", shape, kHeads, checked) || checked.width() > kMaxValueChannels) return -1;
  const int64_t bytes = Workspace::bytes(checked, keys);
  return bytes == INT64_MAX ? -1 : bytes;
}

}  // namespace posenc

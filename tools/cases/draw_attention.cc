#include "cases/drawer.h"

namespace posenc::cases {
namespace {

class AttentionDrawer : public Drawer {
 public:
  using Drawer::Drawer;

  Call finish() && {
    call_.verb == Verb::scores ? scores() : call_.verb == Verb::add_bias ? biased_scores() : attention();
    return std::move(call_);
  }

 private:
  void scores() {
    if (width_ <= 256 && dice_.one_in(4)) tokens_ += 64;  // several tiles
    rotary(true);
    const int64_t key_heads = dice_.between(1, 3);
    const int64_t heads = key_heads * dice_.pick({1, 2, 3, 4, 7});
    const int64_t queries = dice_.pick({1, 1, 3});
    call_.first = {values({batch_, queries, heads, width_}), output({batch_, queries, heads, tokens_}), scale()};
    call_.second.in = cached({batch_, tokens_, key_heads, width_});
  }

  void relative_bias(int64_t heads) {
    if (dice_.one_in(2)) {
      call_.bias =
          Alibi::create({.heads = heads, .max_bias = dice_.pick({8.0, 16.0}), .scale = heads % 2 == 0 ? 1 : 0.125})
              .value();
    } else {
      call_.bias = T5Bias::create({.table = values({dice_.pick({5, 32}), heads}),
                                   .max_distance = dice_.pick({20, 128}),
                                   .bidirectional = dice_.one_in(2)})
                       .value();
    }
    const auto reach = dice_.pick<int64_t>({300, 300, kMaxBiasPosition});
    positions(-reach, {.high = reach, .may_be_real = false});
  }

  // Most of the time the queries stand where the last keys do, so that causality and a window hide only some.
  void query_positions(int64_t queries) {
    const Positions& of_keys = call_.positions;
    const View& all = of_keys.values();
    const int64_t first = dice_.one_in(4) ? dice_.between(0, tokens_ - queries) : tokens_ - queries;
    if (all.given()) {
      const View some = slice(all, all.rank - 1, first, queries);
      call_.query_positions = all.rank == 3 ? Positions::axes(some) : Positions::of(some);
    } else if (of_keys.kind() == Positions::Kind::constant) {
      call_.query_positions = of_keys;
    } else {
      const int64_t whole = of_keys.first() + first;
      call_.query_positions = of_keys.first_is_real()
                                  ? Positions::starting_at(static_cast<double>(whole) + of_keys.fraction())
                                  : Positions::starting_at(whole);
    }
  }

  void biased_scores() {
    const int64_t queries = std::min<int64_t>(tokens_, width_);
    const int64_t heads = dice_.between(1, most_heads_);
    tokens_ = width_;
    relative_bias(heads);
    query_positions(queries);
    in_and_out(call_.first, {batch_, queries, heads, tokens_});
  }

  View mask(const Dims& scores) {
    const auto size = [&](int d) { return dice_.one_in(2) ? 1 : scores.values[d]; };
    const MutableView made = output(dice_.one_in(4) ? Dims{tokens_} : Dims{size(0), size(1), size(2), tokens_});
    std::vector<double> numbers = dice_.reals(element_count(made), -3, 3);
    const bool adds = dice_.one_in(2);
    const int64_t run = dice_.pick({1, 40});  // of keys that are hidden or not together
    bool hidden = false;
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (i % run == 0) hidden = dice_.one_in(3);
      numbers[i] = hidden ? -HUGE_VAL : adds ? numbers[i] : 0;
    }
    reference::write(numbers, made);
    return made;
  }

  void attention() {
    if (width_ <= 128 && dice_.one_in(2)) tokens_ = dice_.between(30, 150), batch_ = dice_.pick({1, 1, 2});
    const int64_t key_heads = dice_.between(1, 3);
    const int64_t heads = key_heads * dice_.pick({1, 2, 3, 4, 7, key_heads == 1 && tokens_ < 9 ? 37 : 1});
    const int64_t queries = std::min<int64_t>(tokens_, dice_.pick({1, 1, 1, 2, 5}));
    const int64_t kind = dice_.between(0, 5);
    kind == 0 ? any_positions({.axes = dice_.pick({1, 1, 3})}) : kind == 1 ? relative_bias(heads) : rotary(true);
    query_positions(queries);

    const MutableView keys = cached({batch_, tokens_, key_heads, width_});
    const int64_t block = block_size(keys.type);
    const int64_t narrower = dice_.between(1, std::min(width_, kMaxValueChannels) / block) * block;
    const int64_t value_width = width_ > kMaxValueChannels || dice_.one_in(3) ? narrower : width_;
    call_.second.in = keys;
    call_.values = dice_.one_in(5) ? slice(keys, 3, 0, value_width) : cached({batch_, tokens_, key_heads, value_width});
    const MutableView in = values({batch_, queries, heads, width_});
    call_.first = {in, value_width == width_ && dice_.one_in(4) ? in : output({batch_, queries, heads, value_width})};

    AttendOptions& options = call_.attention;
    if (dice_.one_in(3)) options.scale = dice_.pick({1.0F, 0.03F, -0.125F});
    if (dice_.one_in(3)) options.causal = dice_.one_in(3);
    if (dice_.one_in(4)) options.window = dice_.pick({1, 7, 100});
    if (dice_.one_in(4)) options.lengths = indices({batch_}, 0, tokens_);
    if (dice_.one_in(3)) options.mask = mask({batch_, queries, heads, tokens_});
    if (options.mask.given() && call_.positions.kind() == Positions::Kind::axes)
      options.lengths = indices({batch_}, tokens_ / 2, tokens_);
    if (dice_.one_in(8)) options.query_scale = {.beta = 0.2, .period = 5, .offset = 1};
    if (dice_.one_in(5)) options.soft_cap = dice_.pick({1.5F, 50.0F});
    if (dice_.one_in(4)) options.sinks = values({heads}, 4);
    if (dice_.one_in(2)) options.workspace = call_.memory.scratch(attend_workspace_bytes(call_.first.out, tokens_));
  }
};

}  // namespace

Call draw_attention(Verb verb, uint64_t seed) { return AttentionDrawer(verb, seed).finish(); }

}  // namespace posenc::cases

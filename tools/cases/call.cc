#include "cases/call.h"

#include <algorithm>

namespace posenc::cases {

Status Call::run(Threads threads) const {
  switch (verb) {
    case Verb::sinusoid_table: return fill_table(*sinusoid, positions, first.out, {threads});
    case Verb::rotary_table: return fill_table(*rotary, positions, first.out, second.out, {threads});
    case Verb::encode: return encode(row_encoding(), positions, first.in, first.out, encode_options(threads));
    case Verb::shift_sinusoid: return shift(*sinusoid, positions, first.in, first.out, shift_options(threads));
    case Verb::rotate: return rotate(rotary_encoding(), positions, first.in, first.out, rotate_options(first, threads));
    case Verb::rotate_qk: return rotate_qk(rotary_encoding(), positions, first, second, {inverse, threads});
    case Verb::store: return store(first.in, first.out, store_options(threads));
    case Verb::shift_rotary: return shift(*rotary, positions, first.in, first.out, {.threads = threads});
    case Verb::scores:
      return scores(rotary_encoding(), positions, first.in, second.in, first.out, {first.scale, threads});
    case Verb::locate: return locate(*sinusoid, first.in, first.out, {limit, second.out, threads});
    case Verb::add_bias: return add_bias(*bias, query_positions, positions, first.in, first.out, {threads});
    case Verb::attend:
      return attend(attend_encoding(), query_positions, positions, first.in, second.in, values, first.out,
                    attend_options(threads));
    case Verb::resize_grid: return resize_grid(resize, from, to, first.in, first.out, {threads});
    case Verb::embed: break;
  }
  EmbedOptions with_threads = options;
  with_threads.threads = threads;
  return embed(row_encoding(), positions, first.in, second.in, first.out, with_threads);
}

Result<RotatePlan> Call::plan() const {
  if (verb == Verb::rotate_qk)
    return RotatePlan::create(rotary_encoding(), positions, first, second, {.inverse = inverse});
  return RotatePlan::create(rotary_encoding(), positions, first.in, first.out, rotate_options(first));
}

Status Call::run(const RotatePlan& plan, Threads threads) const {
  if (verb == Verb::rotate_qk) return plan.run(buffers_of(first), buffers_of(second), threads);
  return plan.run(buffers_of(first), threads);
}

std::vector<reference::Expected> Call::expected() const {
  const auto both = [](const std::array<reference::Expected, 2>& two) { return std::vector(two.begin(), two.end()); };
  const auto rotated = [&](const RotateOperand& x) {
    return reference::rotate(rotary_encoding(), positions, x.in, x.out, rotate_options(x));
  };
  switch (verb) {
    case Verb::sinusoid_table: return {reference::fill_table(*sinusoid, positions, first.out)};
    case Verb::rotary_table: return both(reference::fill_table(*rotary, positions, first.out));
    case Verb::encode: return {reference::encode(row_encoding(), positions, first.in, encode_options())};
    case Verb::shift_sinusoid: return {reference::shift(*sinusoid, positions, first.in, shift_options())};
    case Verb::rotate: return {rotated(first)};
    case Verb::rotate_qk: return {rotated(first), rotated(second)};
    case Verb::store: return {reference::store(first.in, first.out, store_options())};
    case Verb::shift_rotary: return {reference::shift(*rotary, positions, first.in)};
    case Verb::scores: return {reference::scores(rotary_encoding(), positions, first.in, second.in, {first.scale})};
    case Verb::locate: return both(reference::locate(*sinusoid, first.in, limit));
    case Verb::add_bias: return {reference::add_bias(*bias, query_positions, positions, first.in)};
    case Verb::attend:
      return {reference::attend(attend_encoding(), query_positions, positions, first.in, second.in, values, attention)};
    case Verb::resize_grid: return {reference::resize_grid(resize, from, to, first.in)};
    case Verb::embed: break;
  }
  return {reference::embed(row_encoding(), positions, first.in, second.in, options)};
}

reference::Deviation Call::compare(const std::vector<reference::Expected>& expected) const {
  const reference::Deviation a = reference::compare(expected[0], first.out);
  if (expected.size() == 1 || !second.out.given()) return a;
  const reference::Deviation b = reference::compare(expected[1], second.out);
  return {std::max(a.error, b.error), std::max(a.ratio, b.ratio), a.ratio >= b.ratio ? a.index : b.index};
}

}  // namespace posenc::cases

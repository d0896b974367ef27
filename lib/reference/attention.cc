// The reference for scores(), add_bias() and attend().

#include "reference/rotation.h"

namespace posenc::reference {
namespace {

// scale * query . key. A sum of n products has n roundings, and the scale has two.
Bounded dot(const Row& query, const Row& key, double scale) {
  const double relative = static_cast<double>(key.size() + 2) * kUnit;
  Bounded sum;
  for (size_t c = 0; c < key.size(); ++c) {
    sum.value += scale * query[c].value * key[c].value;
    sum.bound += std::abs(scale) * (std::abs(query[c].value) * (key[c].bound + relative * std::abs(key[c].value)) +
                                    query[c].bound * (std::abs(key[c].value) + key[c].bound));
  }
  return sum;
}

Bounded plus(Bounded a, Bounded b) {
  const double sum = a.value + b.value;
  return {sum, a.bound + b.bound + kUnit * (std::abs(sum) + a.bound + b.bound)};
}

class Bias {
 public:
  explicit Bias(const RelativeBias& bias)
      : spec_(bias.spec()), table_(std::holds_alternative<T5Spec>(spec_) ? std::get<T5Spec>(spec_).table : View()) {}

  const T5Spec* t5() const { return std::get_if<T5Spec>(&spec_); }

  // `distance` is the key's position less the query's.
  Bounded at(int64_t head, double distance) const {
    if (t5() != nullptr) return {table_(bucket(distance), head), 0};
    const auto& [heads, max_bias, scale] = std::get<AlibiSpec>(spec_);
    const double power = std::exp2(std::floor(std::log2(static_cast<double>(heads))));
    const auto h = static_cast<double>(head);
    const double slope = scale * std::pow(2, -max_bias * (h < power ? h + 1 : h - power + 0.5) / power);
    return {-slope * std::abs(distance), 3 * kUnit * slope * std::abs(distance)};
  }

 private:
  // T5 defines the logarithmic buckets by this arithmetic in f32.
  int64_t bucket(double distance) const {
    const bool both_ways = t5()->bidirectional;
    const int64_t buckets = table_.shape[2] / (both_ways ? 2 : 1);
    const int64_t exact = buckets / 2;
    const auto steps = static_cast<float>(both_ways ? std::abs(distance) : std::max(-distance, 0.0));
    auto index = static_cast<int64_t>(steps);
    if (index >= exact) {
      const auto log = [](double x) { return static_cast<float>(std::log(x)); };
      const float share = log(steps / static_cast<float>(exact)) /
                          log(static_cast<double>(t5()->max_distance) / static_cast<double>(exact));
      index = std::min(exact + static_cast<int64_t>(share * static_cast<float>(buckets - exact)), buckets - 1);
    }
    return both_ways && distance > 0 ? buckets + index : index;
  }

  std::variant<AlibiSpec, T5Spec> spec_;
  Array table_;
};

constexpr double kTileKeys = 32;

struct ScoredValue {
  Bounded score;
  const double* value;  // null for a sink
};

// softmax(scores) . values. The library sums a tile of keys at a time, and rescales what it has at each of `tiles`
// steps. If each weight is off by a factor within exp(+-slack), the mean moves by at most
//   sum(w (exp(slack) - 1) |value - mean|) / sum(w exp(-slack)).
// The two sums' own roundings come on top.
Row weighted_mean(const std::vector<ScoredValue>& keys, int64_t width, double tiles) {
  double peak = -HUGE_VAL;
  for (const ScoredValue& key : keys) peak = std::isnan(key.score.value) ? NAN : std::max(peak, key.score.value);
  Row mean(static_cast<size_t>(width));
  if (peak == -HUGE_VAL) return mean;
  struct Weight {
    double exact;
    double most;
  };
  std::vector<Weight> weights;
  double total = 0;
  double least_total = 0;
  for (const ScoredValue& key : keys) {
    // An exp is within 6 u, and 3 u for each unit of its argument. A weight under 2^-100 is dropped.
    const double below = peak - key.score.value;
    const double slack = std::isinf(below) ? 0 : key.score.bound + (6 * (tiles + 1) + 3 * below) * kUnit;
    weights.push_back({.exact = std::exp(-below), .most = std::exp(slack - below) + 0x1p-99});
    total += weights.back().exact;
    least_total += std::exp(-slack - below);
  }
  const double roundings = 2 * (kTileKeys + 2 * tiles + 1) * kUnit;
  for (int64_t c = 0; c < width; ++c) {
    const auto value = [&](size_t j) { return keys[j].value ? keys[j].value[c] : 0; };
    Bounded& out = mean[c];
    for (size_t j = 0; j < keys.size(); ++j) out.value += weights[j].exact * value(j) / total;
    for (size_t j = 0; j < keys.size(); ++j) {
      out.bound += ((weights[j].most - weights[j].exact) * std::abs(value(j) - out.value) +
                    roundings * weights[j].most * std::abs(value(j))) /
                   least_total;
    }
  }
  return mean;
}

// Each head of each token of one sequence, as [token][head].
std::vector<Row> rotate_heads(const Rotation& rotation, const Array& x, int64_t sequence, int64_t tokens,
                              double phasor_errors = 1) {
  std::vector<Row> rows;
  for (int64_t t = 0; t < tokens; ++t) {
    std::vector<Phasor> phasors = rotation.phasors(sequence, t);
    for (Phasor& phasor : phasors) phasor.bound *= phasor_errors;
    for (int64_t h = 0; h < x.shape[2]; ++h) rows.push_back(rotation.apply(row_of(x, sequence, t, h), phasors));
  }
  return rows;
}

}  // namespace

Expected scores(detail::RotaryArgument encoding, const Positions& key_positions, const View& queries, const View& keys,
                const ScoresOptions& options) {
  const Array q(queries);
  const Array k(keys);
  const auto [batch, query_count, heads, width] = q.shape;
  const auto [sequences, tokens, key_heads, key_width] = k.shape;
  Row all;
  for (int64_t b = 0; b < batch; ++b) {
    const std::vector<Row> rotated = rotate_heads(Rotation(encoding, key_positions, width), k, b, tokens);
    for (int64_t row = 0; row < query_count * heads; ++row) {
      const Row query = row_of(q, b, row / heads, row % heads);
      for (int64_t t = 0; t < tokens; ++t)
        all.push_back(dot(query, rotated[t * key_heads + row % heads / (heads / key_heads)], options.scale));
    }
  }
  return expect(all);
}

Expected add_bias(const RelativeBias& bias, const Positions& query_positions, const Positions& key_positions,
                  const View& in) {
  const Bias biases(bias);
  const Places of_queries(query_positions);
  const Places of_keys(key_positions);
  const Array x(in);
  const auto [batch, queries, heads, keys] = x.shape;
  Row all;
  for (int64_t row = 0; row < batch * queries * heads; ++row) {
    const int64_t b = row / heads / queries;
    const double own = of_queries.at(b, row / heads % queries);
    for (int64_t t = 0; t < keys; ++t)
      all.push_back(plus({x.values[row * keys + t], 0}, biases.at(row % heads, of_keys.at(b, t) - own)));
  }
  return expect(all);
}

Expected attend(detail::AttendArgument encoding, const Positions& query_positions, const Positions& key_positions,
                const View& queries, const View& keys, const View& values, const AttendOptions& options) {
  const Array q(queries);
  const Array k(keys);
  const Array v(values);
  const Array lengths(options.lengths);
  const Array mask(options.mask);
  const Array sinks(options.sinks);
  const Places of_queries(query_positions);
  const Places of_keys(key_positions);
  const auto [batch, query_count, heads, width] = q.shape;
  const auto [sequences, capacity, key_heads, value_width] = v.shape;
  const auto rotation_at = [&](const Positions& positions) {
    return encoding.rotation ? Rotation(*encoding.rotation, positions, q.shape[3]) : Rotation();
  };
  const Rotation query_rotation = rotation_at(query_positions);
  const Rotation key_rotation = rotation_at(key_positions);
  const auto bias = encoding.bias ? std::make_unique<Bias>(*encoding.bias) : nullptr;
  const T5Spec* t5 = bias ? bias->t5() : nullptr;
  const double usual_scale = t5 ? 1 : key_rotation.spec.softmax_factor / std::sqrt(static_cast<double>(width));
  const bool causal = options.causal.value_or(t5 == nullptr || !t5->bidirectional);
  const bool by_cache_order = of_queries.axes() > 1 || of_keys.axes() > 1;
  const QueryScale by_position = options.query_scale.value_or(key_rotation.spec.query_scale);

  Row all;
  for (int64_t b = 0; b < batch; ++b) {
    const int64_t length = lengths.given() ? lengths.index(0, b) : capacity;
    const std::vector<Row> rotated_queries = rotate_heads(query_rotation, q, b, query_count);
    const std::vector<Row> rotated_keys = rotate_heads(key_rotation, k, b, length, 2.5);  // a product of two phasors
    for (int64_t row = 0; row < query_count * heads; ++row) {
      const int64_t i = row / heads;
      const int64_t h = row % heads;
      const int64_t key_head = h / (heads / key_heads);
      const double periods =
          (of_queries.at(b, i) + static_cast<double>(by_position.offset)) / static_cast<double>(by_position.period);
      const double scale = (options.scale ? *options.scale : usual_scale) *
                           (1 + by_position.beta * std::log1p(std::floor(std::max(periods, 0.0))));
      std::vector<ScoredValue> seen;
      if (sinks.given()) seen.push_back({.score = {sinks(0, h), 0}, .value = nullptr});
      for (int64_t t = 0; t < length; ++t) {
        const double distance = by_cache_order ? static_cast<double>(t - (length - query_count + i))
                                               : of_keys.at(b, t) - of_queries.at(b, i);
        if (causal && distance > 0) continue;
        if (options.window != 0 && std::abs(distance) >= static_cast<double>(options.window)) continue;
        if (mask.given() && mask(b, i, h, t) == -HUGE_VAL) continue;
        Bounded score = dot(rotated_queries[row], rotated_keys[t * key_heads + key_head], scale);
        score.bound += kUnit * std::abs(score.value);         // a default scale is itself rounded
        if (const double cap = options.soft_cap; cap != 0) {  // tanh moves by no more than its argument
          score.value = cap * std::tanh(score.value / cap);
          score.bound += 16 * kUnit * std::abs(score.value);
        }
        if (bias) score = plus(score, bias->at(h, distance));
        if (mask.given()) score = plus(score, {mask(b, i, h, t), 0});
        seen.push_back(
            {.score = score, .value = v.values.data() + ((b * capacity + t) * key_heads + key_head) * value_width});
      }
      const Row mean = weighted_mean(seen, value_width, std::ceil(static_cast<double>(length) / kTileKeys));
      all.insert(all.end(), mean.begin(), mean.end());
    }
  }
  return expect(all);
}

}  // namespace posenc::reference

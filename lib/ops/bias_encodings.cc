// Making an Alibi or a T5Bias.

#include <bit>
#include <cmath>
#include <cstdlib>

#include "kernels/combine.h"
#include "ops/common/bias.h"

namespace posenc {
namespace detail {

// The heads past a power of two take the slopes that lie between those of the others.
double alibi_slope(const AlibiSpec& spec, int64_t head) {
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(spec.heads)));
  const int64_t half_steps = head < power ? 2 * (head + 1) : 2 * (head - power) + 1;
  return spec.scale * std::exp2(-spec.max_bias * static_cast<double>(half_steps) / static_cast<double>(2 * power));
}

namespace {

constexpr int64_t kMostHeads = 4096;      // far above any model's, as is the next
constexpr int64_t kMostDistance = 65536;  // each head has a row of biases twice as long

bool check_heads(Status& status, int64_t heads) {
  return require(status, heads >= 1 && heads <= kMostHeads, "the number of heads", heads, "in [1, 4096]");
}

// Half of a direction's buckets hold one distance each, and the rest grow geometrically up to max_distance. The
// logarithm is in f32, as it was in training: at a bucket's edge, its rounding decides.
int64_t t5_bucket(const T5Spec& spec, int64_t all_buckets, int64_t distance) {
  const int64_t buckets = spec.bidirectional ? all_buckets / 2 : all_buckets;
  const int64_t first = spec.bidirectional && distance > 0 ? buckets : 0;
  const int64_t size = spec.bidirectional ? std::abs(distance) : std::max<int64_t>(-distance, 0);
  const int64_t exact = buckets / 2;
  if (size < exact) return first + size;
  const auto reach = static_cast<float>(std::log(static_cast<double>(spec.max_distance) / static_cast<double>(exact)));
  const auto log = static_cast<float>(std::log(double{static_cast<float>(size) / static_cast<float>(exact)}));
  return first + std::min(buckets - 1, exact + static_cast<int64_t>(log / reach * static_cast<float>(buckets - exact)));
}

bool build(Status& status, const AlibiSpec& spec, BiasData& data) {
  if (!check_heads(status, spec.heads) ||
      !require(status, std::isfinite(spec.max_bias) && spec.max_bias > 0, "max_bias", spec.max_bias,
               "finite and positive") ||
      !require(status, spec.scale > 0 && spec.scale <= 1, "scale", spec.scale, "in (0, 1]"))
    return false;
  data.spec = spec;
  data.heads = spec.heads;
  for (int64_t head = 0; head < spec.heads; ++head) data.floats.push_back(static_cast<float>(alibi_slope(spec, head)));
  data.table = {.slopes = data.floats.data()};
  return true;
}

bool build(Status& status, const T5Spec& spec, BiasData& data) {
  Target target = 0;
  Tensor table;
  if (!read_target(status, target) || !read(status, "table", spec.table, {kValues, 2, 2, "[buckets, heads]"}, table))
    return false;
  const int64_t buckets = table.shape[2];
  const int64_t heads = table.width();
  const int64_t exact = buckets / (spec.bidirectional ? 4 : 2);
  if (!check_heads(status, heads) ||
      !require(status, exact >= 1, "the number of buckets", buckets, "at least 2, or 4 if bidirectional") ||
      !require(status, spec.max_distance > exact && spec.max_distance <= kMostDistance, "max_distance",
               spec.max_distance, "above the distances that have a bucket each, and at most 65536"))
    return false;
  std::vector<float>& by_bucket = data.by_bucket;
  by_bucket.resize(static_cast<size_t>(buckets * heads));
  convert_rows(target, table.rows(0, 0, 0), Rows::of(by_bucket.data(), heads), buckets, heads);

  const int64_t reach = spec.max_distance + kWidestVector;
  data.floats.resize(static_cast<size_t>(heads * (2 * reach + 1)));
  for (int64_t distance = -reach; distance <= reach; ++distance) {
    const int64_t bucket = t5_bucket(spec, buckets, distance);
    for (int64_t h = 0; h < heads; ++h)
      data.floats[h * (2 * reach + 1) + reach + distance] = by_bucket[bucket * heads + h];
  }
  data.heads = heads;
  data.table = {.by_distance = data.floats.data(), .reach = static_cast<int32_t>(reach)};
  data.spec = T5Spec{.table = view(by_bucket.data(), {buckets, heads}),
                     .max_distance = spec.max_distance,
                     .bidirectional = spec.bidirectional};
  return true;
}

template <class Spec>
Result<std::shared_ptr<const BiasData>> make_bias(const Spec& spec) {
  return or_out_of_memory([&]() -> Result<std::shared_ptr<const BiasData>> {
    const auto data = std::make_shared<BiasData>();
    if (Status status; !build(status, spec, *data)) return status;
    return {data};
  });
}

}  // namespace
}  // namespace detail

std::variant<AlibiSpec, T5Spec> RelativeBias::spec() const { return data_->spec; }

Result<Alibi> Alibi::create(const AlibiSpec& spec) {
  const auto made = detail::make_bias(spec);
  return made.ok() ? Result(Alibi(made.value())) : made.status();
}

Result<T5Bias> T5Bias::create(const T5Spec& spec) {
  const auto made = detail::make_bias(spec);
  return made.ok() ? Result(T5Bias(made.value())) : made.status();
}

}  // namespace posenc

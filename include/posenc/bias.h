#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "posenc/positions.h"
#include "posenc/status.h"
#include "posenc/threads.h"

namespace posenc {

// A bias takes integer positions of one axis, up to this in size.
inline constexpr int64_t kMaxBiasPosition = (int64_t{1} << 30) - 1;

// bias = -slope[head] * |key position - query position|.
struct AlibiSpec {
  int64_t heads = 0;
  double max_bias = 8;  // the least slope is 2^-max_bias; MPT's alibi_bias_max
  double scale = 1;     // multiplies every slope; Falcon's is 1 / sqrt(head size)
};

// bias = table[the bucket of (key position - query position)][head].
struct T5Spec {
  View table = {};  // [buckets, heads]: relative_attention_bias.weight, which create() copies
  int64_t max_distance = 128;
  bool bidirectional = false;  // as in an encoder: half of the buckets are for later keys
};

namespace detail {
struct BiasData;
}

// Either of the two below. Immutable, cheap to copy, and safe to share between threads.
class POSENC_API RelativeBias {
 public:
  RelativeBias(const RelativeBias&) = default;  // a move copies, so that none is ever empty
  RelativeBias& operator=(const RelativeBias&) = default;
  ~RelativeBias() = default;

  // A T5Spec's table is the copy, in f32, which lasts as long as this does.
  std::variant<AlibiSpec, T5Spec> spec() const;

  const detail::BiasData& data() const { return *data_; }  // for the library's own use

 protected:
  explicit RelativeBias(std::shared_ptr<const detail::BiasData> data) : data_(std::move(data)) {}

 private:
  std::shared_ptr<const detail::BiasData> data_;
};

class POSENC_API Alibi : public RelativeBias {
 public:
  static Result<Alibi> create(const AlibiSpec& spec);

 private:
  using RelativeBias::RelativeBias;
};

class POSENC_API T5Bias : public RelativeBias {
 public:
  static Result<T5Bias> create(const T5Spec& spec);

 private:
  using RelativeBias::RelativeBias;
};

struct AddBiasOptions {
  Threads threads = {};
};

// out = in + bias. in, out: [batch, queries, heads, keys] or [queries, heads, keys], as scores() writes them. For
// memory that has heads before queries, use heads_first().
POSENC_API Status add_bias(const RelativeBias& bias, const Positions& query_positions, const Positions& key_positions,
                           const View& in, const MutableView& out, const AddBiasOptions& options = {}) noexcept;

}  // namespace posenc

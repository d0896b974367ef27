#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "posenc/status.h"
#include "posenc/view.h"

namespace posenc {

enum class Layout : int32_t {
  sin_cos,  // alternating, sine first
  cos_sin,  // alternating, cosine first
  sines_then_cosines,
  cosines_then_sines,
};

// A run of channels that encodes one axis of a grid, with a ladder of its own.
struct GridBlock {
  int64_t axis = 0;
  int64_t dim = 0;
};

// Pair k turns at scale * base^(-(k + first_index) / denominator) radians per position.
// The defaults give the Transformer's table.
struct SinusoidSpec {
  int64_t dim = 0;
  double base = 10000;
  Layout layout = Layout::sin_cos;
  double denominator = 0;  // 0: half the width of the row, or of the grid block
  int64_t first_index = 0;
  double scale = 1;
  bool pad_odd = false;                       // an odd row ends in 0, not in half a pair
  int64_t offset = 0;                         // added to every position
  std::optional<int64_t> zero_position = {};  // the row of this position is all zeros
  std::vector<GridBlock> grid = {};           // in channel order; alternating layouts may run past dim, and are cut
};

// The table of a known model family, for example "whisper".
POSENC_API Result<SinusoidSpec> sinusoid_preset(std::string_view name, int64_t dim);
POSENC_API std::vector<const char*> sinusoid_preset_names();

namespace detail {
struct SinusoidData;
}

// An additive encoding. Immutable, cheap to copy, and safe to share between threads.
class POSENC_API Sinusoid {
 public:
  static Result<Sinusoid> create(const SinusoidSpec& spec);

  Sinusoid(const Sinusoid&) = default;  // a move copies, so that no Sinusoid is ever empty
  Sinusoid& operator=(const Sinusoid&) = default;
  ~Sinusoid() = default;

  const SinusoidSpec& spec() const&;
  SinusoidSpec spec() const&& { return spec(); }  // a temporary gives a copy, which outlives it

  const detail::SinusoidData& data() const { return *data_; }  // for the library's own use

 private:
  explicit Sinusoid(std::shared_ptr<const detail::SinusoidData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::SinusoidData> data_;
};

// A borrowed table, cached or learned. Position p reads row p + offset.
struct PositionTable {
  View rows = {};  // [length, dim]
  int64_t offset = 0;
};

// Holds a copy of either, or std::nullopt, for a program that chooses at run time.
using RowEncoding = std::variant<std::nullopt_t, Sinusoid, PositionTable>;

namespace detail {

// The first argument of encode() and embed(): a Sinusoid, a PositionTable, std::nullopt for neither, or a RowEncoding,
// borrowed for one call.
struct RowArgument {
  RowArgument(const Sinusoid& computed) : sinusoid(&computed) {}
  RowArgument(const PositionTable& borrowed) : table(&borrowed) {}
  RowArgument(std::nullopt_t /*none*/) {}
  RowArgument(const RowEncoding& any)
      : sinusoid(std::get_if<Sinusoid>(&any)), table(std::get_if<PositionTable>(&any)) {}

  const Sinusoid* sinusoid = nullptr;
  const PositionTable* table = nullptr;
};

}  // namespace detail
}  // namespace posenc

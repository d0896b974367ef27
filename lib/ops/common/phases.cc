#include "ops/common/phases.h"

namespace posenc::detail {

bool read_cos_sin_table(Status& status, const CosSinTable& table, const Tensor& heads, HeadLayout& layout,
                        Phases& phases) {
  constexpr Form kPlane{kValues, 2, 2, "[length, pairs]"};
  const Tensor& cos = phases.cos;
  const Tensor& sin = phases.sin;
  if (!(read(status, "cos", table.cos, kPlane, phases.cos) && read(status, "sin", table.sin, kPlane, phases.sin) &&
        has_size(status, sin, 2, "rows", cos.shape[2]) && has_size(status, sin, 3, "pairs", cos.width()) &&
        (cos.type == sin.type || refuse(status, StatusCode::invalid_argument, "cos and sin must have one type")) &&
        within_channel_limit(status, heads) &&
        require(status, cos.width() >= 1 && cos.width() <= heads.width() / 2, "the width of cos", cos.width(),
                "from 1 to half the head's channels") &&
        require_enum(status, "pairing", table.pairing, Pairing::deinterleave) &&
        require_enum(status, "span", table.span, Span::trailing) &&
        require(status, table.pairing != Pairing::deinterleave || 2 * cos.width() <= kMaxDeinterleavedSpan,
                "the width of cos", cos.width(), "at most 512 to de-interleave"))) {
    return false;
  }
  const int64_t span = 2 * cos.width();
  layout =
      HeadLayout::of_span(table.span == Span::leading ? 0 : heads.width() - span, span, heads.width(), table.pairing);
  phases.ladder = nullptr;
  phases.magnitude = 1;
  phases.unit_length = false;
  return true;
}

}  // namespace posenc::detail

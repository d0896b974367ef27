#include "ops/pairs.h"

namespace posenc::detail {

bool read_cos_sin_table(Status& status, const CosSinTable& table, const Tensor& heads, Pairs& pairs) {
  constexpr Form kPlane{kValues, 2, 2, "[length, pairs]"};
  const Tensor& cos = pairs.cos;
  const Tensor& sin = pairs.sin;
  if (!(read(status, "cos", table.cos, kPlane, pairs.cos) && read(status, "sin", table.sin, kPlane, pairs.sin) &&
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
  pairs.source.cos = &cos;
  pairs.source.sin = &sin;
  pairs.table_block = {table.span == Span::leading ? 0 : heads.width() - span, span, 0};
  pairs.set_blocks(&pairs.table_block, 1, heads.width());
  pairs.pairing = table.pairing;
  pairs.magnitude = 1;
  return true;
}

}  // namespace posenc::detail

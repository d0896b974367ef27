#include "posenc/shift.h"

#include "ops/rotation.h"

namespace posenc {
namespace detail {
namespace {

// [planes, batch, tokens, channels] as [batch, tokens, 1, channels]. Its bytes still cover every plane.
Tensor as_one_head(Tensor rows) {
  for (int d = 0; d < 2; ++d) {
    rows.shape[d] = rows.shape[d + 1];
    rows.stride[d] = rows.stride[d + 1];
  }
  rows.shape[2] = 1;
  rows.stride[2] = 0;
  return rows;
}

// Where a sinusoid's pairs lie: as in its table, or as in a complex embedding.
bool find_pairs(Status& status, const SinusoidData& sinusoid, Combine combine, Rotation& call) {
  Pairs& pairs = call.pairs;
  const int64_t dim = sinusoid.spec.dim;
  const bool complex = combine != Combine::add;
  if (sinusoid.blocks.empty() || (dim % 2 != 0 && (complex || !sinusoid.spec.pad_odd))) {
    return refuse(status, StatusCode::invalid_argument,
                  "dim is %" PRId64 "; the last channel lacks its pair's other half", dim);
  }
  if (sinusoid.spec.zero_position) {
    return refuse(
        status, StatusCode::unsupported,
        "shift cannot tell which rows reach or leave the zero_position; if none does, leave it out of the spec");
  }
  pairs.source.ladder = &sinusoid.ladder;
  pairs.magnitude = 1;
  if (complex) {
    pairs.table_block = {0, dim, 0};
    pairs.set_blocks(&pairs.table_block, 1, dim);
    pairs.pairing = combine == Combine::complex ? Pairing::adjacent : Pairing::half;
  } else {
    pairs.set_blocks(sinusoid.blocks.data(), std::ssize(sinusoid.blocks), dim);
    pairs.pairing = sinusoid.alternates() ? Pairing::adjacent : Pairing::half;
    call.inverse = sinusoid.sine_first();  // (sin, cos) is (cos, sin) in a mirror
  }
  return true;
}

bool read_learned(Status& status, const ShiftOptions& options, int64_t pairs, const Tensor& out, Learned& learned,
                  Series& ids, Rotation& call) {
  if (!options.frequencies.given())
    return !options.ids.given() || refuse(status, StatusCode::invalid_argument, "ids is given without frequencies");
  if (options.combine == Combine::add) {
    return refuse(status, StatusCode::invalid_argument, "frequencies is given, but combine is not complex");
  }
  const int64_t vocabulary = options.frequencies.rank == 2 ? options.frequencies.shape[0] : 1;
  if (!read_angles(status, "frequencies", options.frequencies, vocabulary, pairs, out, learned.frequencies) ||
      !require(status, call.pairs.positions.axes() == 1, "the number of axes", call.pairs.positions.axes(),
               "1 with learned frequencies")) {
    return false;
  }
  call.learned = &learned;
  if (vocabulary == 1 && !options.ids.given()) return true;
  call.ids = &ids;
  return read_indices(status, "ids", options.ids, out.shape[1], out.shape[2],
                      {0, vocabulary == 1 ? INT64_MAX : vocabulary - 1}, ids) &&
         apart(status, out, ids.values);
}

}  // namespace
}  // namespace detail

Status shift(const Sinusoid& sinusoid, const Positions& distances, const View& in, const MutableView& out,
             const ShiftOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  Operand& rows = call.operands[0];
  Learned learned{};
  Series ids;
  const SinusoidData& data = sinusoid.data();
  rows.planes = options.combine == Combine::complex_planes;
  const Form form = rows.planes ? kComplexPlanes : kTokenRows;
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      require(status, options.combine == Combine::add || options.combine == Combine::complex || rows.planes, "combine",
              static_cast<int>(options.combine), "add, complex or complex_planes") &&
      find_pairs(status, data, options.combine, call) && read_in_and_out(status, "in", in, "out", out, form, rows) &&
      has_size(status, rows.in, 0, "planes", rows.planes ? 2 : 1) &&
      has_width(status, rows.in, data.spec.dim / rows.in.shape[0]) &&
      read_positions(status, "distances", distances, rows.in.shape[1], rows.in.shape[2],
                     PositionRule::computed(data.positions.axes), call.pairs.positions) &&
      call.pairs.apart_from(status, rows.out) &&
      read_learned(status, options, data.spec.dim / 2, rows.out, learned, ids, call)) {
    rows.in_plane_distance = rows.in.stride[0] / size_of(rows.in.type);
    rows.out_plane_distance = rows.out.stride[0] / size_of(rows.out.type);
    rows.in = as_one_head(rows.in);
    rows.out = as_one_head(rows.out);
    run(call, options.threads);
  }
  return status;
}

Status shift(const Rotary& rotary, const Positions& distances, const View& in, const MutableView& out,
             const ShiftOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  Operand& keys = call.operands[0];
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      ((options.combine == Combine::add && !options.frequencies.given() && !options.ids.given()) ||
       refuse(status, StatusCode::invalid_argument, "combine, frequencies and ids are for a Sinusoid, not a Rotary")) &&
      read_in_and_out(status, "in", in, "out", out, kHeads, keys) &&
      read_pairs(status, rotary, true, "distances", distances, keys.in, call.pairs) &&
      call.pairs.apart_from(status, keys.out)) {
    call.keeps_still_rows = true;
    call.pairs.magnitude = 1;
    if (call.pairs.pairing == Pairing::deinterleave) call.pairs.pairing = Pairing::half;  // as the keys were written
    run(call, options.threads);
  }
  return status;
}

}  // namespace posenc

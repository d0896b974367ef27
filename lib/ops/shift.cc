#include "posenc/shift.h"

#include "ops/rotation/run.h"

namespace posenc {
namespace detail {
namespace {

// [planes, batch, tokens, channels] as [batch, tokens, 1, channels]. Its bytes still cover every plane.
Tensor as_one_head(Tensor rows) {
  for (int d = 0; d < 2; ++d) {
    rows.shape[d] = rows.shape[d + 1];
    rows.stride_bytes[d] = rows.stride_bytes[d + 1];
  }
  rows.shape[2] = 1;
  rows.stride_bytes[2] = 0;
  return rows;
}

bool read_rows(Status& status, const View& in, const View& out, const Form& form, Operand& rows) {
  return read(status, "in", in, form, rows.in) && read_out(status, "out", in, out, form, rows) &&
         operands_apart(status, &rows, 1);
}

// Where a sinusoid's pairs lie: as in its table, or as in a complex embedding.
bool find_pairs(Status& status, const SinusoidData& sinusoid, Combine combine, Rotation& call) {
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
  call.phases.ladder = &sinusoid.ladder;
  call.phases.magnitude = 1;
  if (complex) {
    call.head = HeadLayout::of_span(0, dim, dim, combine == Combine::complex ? Pairing::adjacent : Pairing::half);
  } else {
    call.head = HeadLayout::of_blocks(sinusoid.blocks, dim, sinusoid.alternates() ? Pairing::adjacent : Pairing::half);
    call.inverse = sinusoid.sine_first();  // (sin, cos) is (cos, sin) in a mirror
  }
  return true;
}

bool read_learned(Status& status, const ShiftOptions& options, int64_t pairs, const Tensor& out, Rotation& call) {
  if (!options.frequencies.given())
    return !options.ids.given() || refuse(status, StatusCode::invalid_argument, "ids is given without frequencies");
  if (options.combine == Combine::add) {
    return refuse(status, StatusCode::invalid_argument, "frequencies is given, but combine is not complex");
  }
  const int64_t vocabulary = options.frequencies.rank == 2 ? options.frequencies.shape[0] : 1;
  if (!read_angles(status, "frequencies", options.frequencies, vocabulary, pairs, out, call.learned.frequencies) ||
      !require(status, call.phases.positions.axes() == 1, "the number of axes", call.phases.positions.axes(),
               "1 with learned frequencies")) {
    return false;
  }
  call.has_learned = true;
  call.learned.phases = {};
  if (vocabulary == 1 && !options.ids.given()) return true;
  call.has_ids = true;
  return read_indices(status, "ids", options.ids, out.shape[1], out.shape[2],
                      {0, vocabulary == 1 ? INT64_MAX : vocabulary - 1}, call.ids) &&
         apart(status, out, call.ids.values);
}

}  // namespace
}  // namespace detail

Status shift(const Sinusoid& sinusoid, const Positions& distances, const View& in, const MutableView& out,
             const ShiftOptions& options) noexcept {
  using namespace detail;
  Status status;
  Rotation call;
  Operand& rows = call.operands[0];
  const SinusoidData& data = sinusoid.data();
  rows.planes = options.combine == Combine::complex_planes;
  const Form form = rows.planes ? kComplexPlanes : kTokenRows;
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      require(status, options.combine == Combine::add || options.combine == Combine::complex || rows.planes, "combine",
              static_cast<int>(options.combine), "add, complex or complex_planes") &&
      find_pairs(status, data, options.combine, call) && read_rows(status, in, out, form, rows) &&
      has_size(status, rows.in, 0, "planes", rows.planes ? 2 : 1) &&
      has_width(status, rows.in, data.spec.dim / rows.in.shape[0]) &&
      read_positions(status, "distances", distances, rows.in.shape[1], rows.in.shape[2],
                     PositionRule::computed(data.positions.axes), call.phases.positions) &&
      call.phases.apart_from(status, rows.out) && read_learned(status, options, data.spec.dim / 2, rows.out, call)) {
    rows.in_plane_distance = rows.in.stride_bytes[0] / size_of(rows.in.type);
    rows.out_plane_distance = rows.out.stride_bytes[0] / size_of(rows.out.type);
    rows.in = as_one_head(rows.in);
    rows.out = as_one_head(rows.out);
    plan_and_run<1>(call, options.threads);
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
      read_rows(status, in, out, kCachedHeads, keys) && fits_stage(status, keys) &&
      read_rotary(status, rotary.data(), keys.in, call.head, call.phases) &&
      read_positions(status, "distances", distances, keys.in.shape[0], keys.in.shape[1], rotary.data().distances,
                     call.phases.positions) &&
      call.phases.apart_from(status, keys.out)) {
    call.keeps_still_rows = true;
    call.phases.magnitude = 1;
    if (call.head.pairing == Pairing::deinterleave) call.head.pairing = Pairing::half;  // as the keys were written
    plan_and_run<1>(call, options.threads);
  }
  return status;
}

}  // namespace posenc

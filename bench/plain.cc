// Gives a call to the plain loop of the active ISA, with the table that an engine would have cached.

#include <cmath>

#include "buffers.h"
#include "contenders.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::Memory;
using cases::Verb;

// In the layout of RotationJob::table.
const float* rotation_table(Memory& memory, const Call& call) {
  const int64_t tokens = call.first.in.shape[1];
  const int64_t pairs = call.first.in.shape[3] / 2;
  const MutableView rows = buffer(memory, DType::f32, {tokens, 2 * pairs});
  must(fill_table(*call.rotary, call.positions, cases::slice(rows, 1, 0, pairs), cases::slice(rows, 1, pairs, pairs)));
  const auto* by_pair = static_cast<const float*>(rows.data);
  if (call.rotary->spec().pairing != Pairing::adjacent) return by_pair;

  auto* by_channel = reinterpret_cast<float*>(data_of(buffer(memory, DType::f32, {tokens, 4 * pairs})));
  for (int64_t i = 0; i < tokens * 2 * pairs; ++i) {
    const bool is_sine = i / pairs % 2 == 1;
    by_channel[2 * i] = by_pair[i];
    by_channel[2 * i + 1] = is_sine ? -by_pair[i] : by_pair[i];
  }
  return by_channel;
}

Runner plain_rotation(const Call& call) {
  Memory memory = call.memory;
  const float* table = rotation_table(memory, call);
  const auto job_of = [table](const RotateOperand& x) -> RotationJob {
    return {.in = x.in.data,
            .out = data_of(x.out),
            .table = table,
            .tokens = x.in.shape[1],
            .heads = x.in.shape[2],
            .head_dim = x.in.shape[3]};
  };
  const Loop<RotationJob> loop = active_loops().rotation(call.first.in.type, call.rotary->spec().pairing);
  if (call.verb == Verb::rotate) return repeating([loop, job = job_of(call.first), memory] { loop(job); });
  return repeating([loop, q = job_of(call.first), k = job_of(call.second), memory] {
    loop(q);
    loop(k);
  });
}

Runner plain_input_layer(const Call& call) {
  Memory memory = call.memory;
  const View& in = call.first.in;
  const View& out = call.first.out;
  View table = call.table ? call.table->rows : View();
  if (call.sinusoid) {
    const MutableView cached = buffer(memory, out.type, {out.shape[1], call.sinusoid->spec().dim});
    must(fill_table(*call.sinusoid, call.positions, cached));
    table = cached;
  }
  const InputLayerJob job{.rows = in.data,
                          .ids = static_cast<const int32_t*>(call.second.in.data),
                          .table = table.data,
                          .out = data_of(out),
                          .scale = call.options.scale,
                          .batch = out.shape[0],
                          .tokens = out.shape[1],
                          .width = in.shape[in.rank - 1],
                          .table_width = table.shape[1]};
  return repeating([loop = active_loops().input_layer(out.type, call.options.combine), job, memory] { loop(job); });
}

Runner plain_table(const Call& call) {
  Memory memory = call.memory;
  const View& out = call.first.out;
  const int64_t width = out.shape[2];
  std::vector<double> ladder;
  for (int64_t channel = 0; channel < width; channel += 2)
    ladder.push_back(std::pow(call.sinusoid->spec().base, -static_cast<double>(channel) / static_cast<double>(width)));
  const TableJob job{.frequencies = static_cast<const float*>(memory.holding(DType::f32, {width / 2}, ladder).data),
                     .out = reinterpret_cast<float*>(data_of(out)),
                     .tokens = out.shape[1],
                     .width = width};
  return repeating([loop = active_loops().table, job, memory] { loop(job); });
}

}  // namespace

Call already_rotated(const Call& call, Placement placement) {
  Call rotated = call;
  const MutableView queries = buffer(rotated.memory, DType::f32, {call.first.in.shape, 4});
  const MutableView keys = buffer(rotated.memory, call.second.in.type, {call.second.in.shape, 4}, placement);
  must(rotate(*call.rotary, call.query_positions, call.first.in, queries));
  must(rotate(*call.rotary, call.positions, call.second.in, keys));
  rotated.first.in = queries;
  rotated.second.in = keys;
  rotated.rotary.reset();
  return rotated;
}

AttentionJob plain_attention_job(Call& rotated) {
  const auto [layers, keys, key_heads, head_dim] = rotated.values.shape;
  const int64_t heads = rotated.first.in.shape[2];
  return {.query = static_cast<const float*>(rotated.first.in.data),
          .keys = rotated.second.in.data,
          .values = rotated.values.data,
          .out = reinterpret_cast<float*>(data_of(rotated.first.out)),
          .scores = reinterpret_cast<float*>(data_of(buffer(rotated.memory, DType::f32, {heads, keys}))),
          .key_count = keys,
          .heads = heads,
          .key_heads = key_heads,
          .head_dim = head_dim};
}

Runner plain_loop(const Call& call) {
  if (call.verb == Verb::attend) {
    Call rotated = already_rotated(call);
    const AttentionJob job = plain_attention_job(rotated);
    return repeating([loop = active_loops().attention, job, memory = rotated.memory] { loop(job); });
  }
  if (call.verb == Verb::sinusoid_table) return plain_table(call);
  return call.rotary ? plain_rotation(call) : plain_input_layer(call);
}

bool has_plain_loop(const Call& call) {
  const View& in = call.first.in;
  const View& out = call.first.out;
  if (!is_packed(in) || !is_packed(out) || out.shape[out.rank - 1] % kPlainMultiple != 0) return false;
  if (call.verb == Verb::sinusoid_table) return out.type == DType::f32;
  if (call.verb == Verb::attend) {
    const View& values = call.values;
    return in.shape[1] == 1 && values.type == DType::f16 && is_packed(values) && values.shape[1] % kPlainMultiple == 0;
  }
  if (in.type != out.type) return false;
  if (call.verb == Verb::rotate || call.verb == Verb::rotate_qk)
    return !call.first.norm && call.rotary->spec().rotary_dim == in.shape[3];
  const EmbedOptions& options = call.options;
  return (call.verb == Verb::encode || call.verb == Verb::embed) && options.combine != Combine::complex &&
         options.dropout.p == 0 && !options.norm;
}

}  // namespace posenc::bench

#include <xnnpack.h>

#include "peers.h"

namespace posenc::bench {

void add_xnnpack(Contest& contest) {
  cases::Call& call = *contest.call;
  const View& x = call.first.in;
  if (call.verb != cases::Verb::rotate || !is_in_place(call) || x.type != DType::f32 || !is_packed(x) ||
      call.first.norm)
    return;
  const RotarySpec& spec = call.rotary->spec();
  if (!is_plain(spec) || spec.pairing != Pairing::half || spec.rotary_dim != spec.head_dim) return;

  const int64_t tokens = x.shape[1];
  const int64_t pairs = spec.head_dim / 2;
  const MutableView table = call.memory.allocate(DType::f32, {tokens + 1, 2 * pairs}, cases::Memory::Guard::before);
  const MutableView rows = cases::slice(table, 0, 0, tokens);
  fill_table(*call.rotary, call.positions, cases::slice(rows, 1, 0, pairs), cases::slice(rows, 1, pairs, pairs))
      .or_abort();
  xnn_operator_t made = nullptr;
  if (xnn_initialize(nullptr) != xnn_status_success || xnn_create_rope_nthc_f32(0, &made) != xnn_status_success) return;
  const std::shared_ptr<xnn_operator> op(made, xnn_delete_operator);
  auto* data = static_cast<float*>(const_cast<void*>(x.data));
  xnn_reshape_rope_nthc_f32(made, x.shape[0], tokens, x.shape[2], x.shape[3], nullptr);
  xnn_setup_rope_nthc_f32(made, data, static_cast<const float*>(table.data), data);
  contest.contenders.push_back({.name = "XNNPACK", .prepare = ready([op] { xnn_run_operator(op.get(), nullptr); })});
  contest.targets.push_back(against("XNNPACK", tokens >= 8 ? 2 : 1));
}

std::string describe_xnnpack() { return "xnn_rope_nthc_f32, set up once"; }

}  // namespace posenc::bench

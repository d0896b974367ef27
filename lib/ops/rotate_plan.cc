// RotatePlan: the check and the plan of a rotation, kept with its phasors.

#include <array>
#include <new>
#include <vector>

#include "ops/rotation/walk.h"

namespace posenc {
namespace detail {

// An operand's phasors for every token.
struct PhasorTable {
  PhasorRows rows;
  int64_t sequence_stride_floats;
};

// What run() needs to know to pass an operand's buffers at sight.
struct BufferRule {
  int64_t in_bytes;
  int64_t out_bytes;
  int64_t gain_bytes;
  uint8_t in_alignment_mask;
  uint8_t out_alignment_mask;
  uint8_t gain_alignment_mask;
  bool may_be_in_place;
};

// What every run reads comes first, since a run often finds it out of the caches.
struct RotatePlanData {
  BufferRule rules[2];
  PhasorTable tables[2];
  RotationPlan plan;  // for buffers that are apart
  Route in_place_routes[2];

  Rotation call;  // with its pointers to the caller's memory cleared, or turned to these copies
  std::vector<Block> blocks;
  std::vector<int64_t> slots[2];
  struct Free {
    void operator()(float* floats) const { operator delete(floats, std::align_val_t{kLineBytes}); }
  };
  std::unique_ptr<float, Free> phasors;
};

namespace {

// Making the plan

uint8_t alignment_mask(const Tensor& tensor) { return static_cast<uint8_t>(facts_of(tensor.type).alignment - 1); }

BufferRule rule_for(const Operand& operand) {
  return {.in_bytes = operand.in.bytes,
          .out_bytes = operand.out.bytes,
          .gain_bytes = operand.has_gain() ? operand.norm.gain.bytes : 0,
          .in_alignment_mask = alignment_mask(operand.in),
          .out_alignment_mask = alignment_mask(operand.out),
          .gain_alignment_mask = operand.has_gain() ? alignment_mask(operand.norm.gain) : uint8_t{0},
          .may_be_in_place = !operand.slotted && same_layout(operand.in, operand.out)};
}

void compute_tables(RotatePlanData& data) {
  const Rotation& call = data.call;
  const RotationPlan& plan = data.plan;
  const PhasorForm& form = plan.phasors;
  const int64_t pairs = call.head.pairs;
  const int64_t sequences = form.same_for_all_sequences ? 1 : plan.work.sequences;
  const int64_t tokens = form.same_for_all_tokens ? 1 : plan.work.tokens;
  const bool scales_differ = call.operand_count == 2 && plan.routes[0].phasor_scale != plan.routes[1].phasor_scale;
  const int tables = scales_differ ? 2 : 1;
  const int64_t token_floats = 2 * form.plane_floats(pairs);
  const double bytes =
      static_cast<double>(sequences * tokens) * static_cast<double>(token_floats * tables) * sizeof(float);
  if (bytes >= kTooManyBytes) throw std::bad_alloc();
  data.phasors.reset(static_cast<float*>(operator new(static_cast<size_t>(bytes), std::align_val_t{kLineBytes})));

  for (int i = 0; i < call.operand_count; ++i) {
    float* const first = data.phasors.get() + (i < tables ? i * sequences * tokens * token_floats : 0);
    data.tables[i] = {.rows = form.rows(first, pairs),
                      .sequence_stride_floats = sequences == 1 ? 0 : tokens * token_floats};
    for (int64_t b = 0; i < tables && b < sequences; ++b) {
      form.fill(call.target, call.phases.source(), {b, 0, tokens}, {0, pairs}, pairs, plan.routes[i].phasor_scale,
                first + b * tokens * token_floats);
    }
  }
  // The hardware does not prefetch a table that is read in bursts, between the heads of its tokens.
  if (bytes >= kBeyondOwnCachesBytes / 2.0 && plan.routes[0].heads > 1 && plan.routes[0].one_box) {
    const int64_t ahead = ceil_div(2 * kLookaheadBytes, size_of(DType::f32, token_floats));
    data.plan.routes[0].shape.phasor_lookahead_tokens = data.in_place_routes[0].shape.phasor_lookahead_tokens = ahead;
  }
  // Rows that share phasors take turns, in steps short enough for those to stay in the first cache.
  const bool shared = call.operand_count == 2 || (plan.sequences_together && plan.work.sequences > 1) ||
                      is_heads_first(call.operands[0]);
  data.plan.set_step(shared ? rows_per_tile(token_floats, kTileFloats, kTileFloats) : plan.work.tokens);
}

void copy_what_is_borrowed(RotatePlanData& data) {
  Rotation& call = data.call;
  if (call.head.block_count > 1) data.blocks.assign(call.head.blocks, call.head.blocks + call.head.block_count);
  call.head.blocks = data.blocks.data();
  call.phases = {.positions = {},
                 .ladder = nullptr,
                 .cos = {},
                 .sin = {},
                 .magnitude = call.phases.magnitude,
                 .unit_length = call.phases.unit_length};
  for (int i = 0; i < call.operand_count; ++i) {
    Operand& operand = call.operands[i];
    operand.in.data = operand.out.data = operand.norm.gain.data = nullptr;
    if (!operand.slotted) continue;
    const int64_t sequences = operand.in.empty() ? 0 : operand.in.shape[0];
    const int64_t tokens = operand.in.shape[1];
    data.slots[i].resize(static_cast<size_t>(sequences * tokens));
    for (int64_t b = 0; b < sequences; ++b) operand.slots.copy(b, 0, tokens, &data.slots[i][b * tokens]);
    operand.slots = Series::over(data.slots[i].data(), tokens, 0, sequences);
  }
}

// check(status, call) checks the verb's arguments.
template <int kOperands, class Check>
Result<std::shared_ptr<const RotatePlanData>> make_plan(const Threads& threads, const Check& check) {
  return or_out_of_memory([&]() -> Result<std::shared_ptr<const RotatePlanData>> {
    if (threads.kind() != Threads::Kind::automatic)
      return Status(StatusCode::invalid_argument, "threads is given to create(); pass it to run()");
    const auto data = std::make_shared<RotatePlanData>();
    Rotation& call = data->call;
    if (Status status; !check(status, call)) return status;
    for (int i = 0; i < kOperands; ++i) {
      Operand& operand = call.operands[i];
      operand.in_place = false;  // each run says so by its pointers
      data->rules[i] = rule_for(operand);
      plan_route(call, operand, /*in_place=*/true, data->in_place_routes[i]);
    }
    plan_rotation<kOperands>(call, data->plan);
    if (data->plan.work.cost > 0) compute_tables(*data);
    copy_what_is_borrowed(*data);
    return {data};
  });
}

// Running it

using BufferList = std::array<const RotateBuffers*, 2>;  // with one operand, both are its own

bool is_usable(const void* pointer, uint8_t alignment_mask) {
  return pointer != nullptr && (reinterpret_cast<uintptr_t>(pointer) & alignment_mask) == 0;
}

// Whether the buffers are plainly right: present, aligned, and in place or in separate ranges of memory.
template <int kOperands>
bool pass_at_sight(const RotatePlanData& data, BufferList buffers) {
  bool pass = data.plan.operand_count == kOperands;
  for (int i = 0; i < kOperands; ++i) {
    const RotateBuffers& own = *buffers[i];
    const BufferRule& rule = data.rules[i];
    pass = pass && is_usable(own.in, rule.in_alignment_mask) && is_usable(own.out, rule.out_alignment_mask) &&
           (rule.gain_bytes == 0 ? own.gain == nullptr : is_usable(own.gain, rule.gain_alignment_mask));
    for (int j = 0; j < kOperands; ++j) {
      const RotateBuffers& other = *buffers[j];
      const auto clear_of = [&](const void* first, int64_t bytes) {
        return ranges_apart(own.out, rule.out_bytes, first, bytes);
      };
      pass = pass &&
             (i == j && own.in == own.out ? rule.may_be_in_place : clear_of(other.in, data.rules[j].in_bytes)) &&
             (other.gain == nullptr || clear_of(other.gain, data.rules[j].gain_bytes)) &&
             (j <= i || clear_of(other.out, data.rules[j].out_bytes));
    }
  }
  return pass;
}

// The verb's own checks, on these buffers.
POSENC_NOINLINE bool check_buffers(Status& status, const RotatePlanData& data, int count, BufferList buffers) {
  if (count != data.call.operand_count) {
    return refuse(status, StatusCode::invalid_argument, "the plan is for %s",
                  count == 1 ? "q and k, but run() has the buffers of one tensor"
                             : "one tensor, but run() has buffers for q and k");
  }
  const auto bind = [&](Tensor& tensor, const void* pointer) {
    tensor.data = const_cast<char*>(static_cast<const char*>(pointer));
    return check_pointer(status, tensor.name, pointer, tensor.type, tensor.empty());
  };
  Operand operands[2] = {data.call.operands[0], data.call.operands[1]};
  for (int i = 0; i < count; ++i) {
    Operand& operand = operands[i];
    const RotateBuffers& own = *buffers[i];
    operand.in_place = own.in == own.out && data.rules[i].may_be_in_place;
    if (!bind(operand.in, own.in) || !bind(operand.out, own.out) ||
        (operand.has_gain() && !bind(operand.norm.gain, own.gain)))
      return false;
    if (!operand.has_gain() && own.gain != nullptr)
      return refuse(status, StatusCode::invalid_argument, "a gain is given for %s, but the plan has none",
                    operand.in.name);
  }
  return operands_apart(status, operands, count);
}

template <int kOperands>
struct PlannedRun : RotationRun<kOperands> {
  const RotatePlanData* data;
};

class StoredPhasors final : public PhasorSupply {
 public:
  template <int kOperands>
  explicit StoredPhasors(const PlannedRun<kOperands>& run) : data_(*run.data) {}

  PhasorRows get(int operand, Tokens step, int64_t pair) override {
    const PhasorTable& table = data_.tables[operand];
    return table.rows.from(step.first, step.sequence * table.sequence_stride_floats + data_.plan.phasors.floats(pair));
  }

 private:
  const RotatePlanData& data_;
};

template <int kOperands>
Status run_plan(const RotatePlanData& data, BufferList buffers, const Threads& threads) {
  Status status;
  if (check_threads(status, threads) &&
      (pass_at_sight<kOperands>(data, buffers) || check_buffers(status, data, kOperands, buffers))) [[likely]] {
    PlannedRun<kOperands> run{{.call = &data.call, .plan = &data.plan, .operands = {}}, &data};
    for (int i = 0; i < kOperands; ++i) {
      const bool in_place = buffers[i]->in == buffers[i]->out;
      run.operands[i] = {.route = in_place ? &data.in_place_routes[i] : &data.plan.routes[i], .buffers = buffers[i]};
    }
    run_rotation<StoredPhasors>(run, threads);
  }
  return status;
}

}  // namespace
}  // namespace detail

Result<RotatePlan> RotatePlan::create(detail::RotaryArgument encoding, const Positions& positions, const View& in,
                                      const MutableView& out, const RotateOptions& options) noexcept {
  const auto made = detail::make_plan<1>(options.threads, [&](Status& status, detail::Rotation& call) {
    return check_rotate(status, encoding, positions, in, out, options, call);
  });
  return made.ok() ? Result(RotatePlan(made.value())) : made.status();
}

Result<RotatePlan> RotatePlan::create(detail::RotaryArgument encoding, const Positions& positions,
                                      const RotateOperand& q, const RotateOperand& k,
                                      const RotateQkOptions& options) noexcept {
  const auto made = detail::make_plan<2>(options.threads, [&](Status& status, detail::Rotation& call) {
    return check_rotate_qk(status, encoding, positions, q, k, options, call);
  });
  return made.ok() ? Result(RotatePlan(made.value())) : made.status();
}

POSENC_FLATTEN Status RotatePlan::run(const RotateBuffers& buffers, const Threads& threads) const noexcept {
  return detail::run_plan<1>(*data_, {&buffers, &buffers}, threads);
}

POSENC_FLATTEN Status RotatePlan::run(const RotateBuffers& q, const RotateBuffers& k,
                                      const Threads& threads) const noexcept {
  return detail::run_plan<2>(*data_, {&q, &k}, threads);
}

}  // namespace posenc

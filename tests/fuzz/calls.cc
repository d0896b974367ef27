// Spoils a drawn call, and makes it through the C interface. An accepted call must match the reference, and a refused
// one must write nothing.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "cases/through_c.h"

namespace posenc::cases {
namespace {

struct Size {
  double elements = 1;  // counting an empty dimension as 1
  double reach = 1;
};

Size size_in(const View& view) {
  Size size;
  for (int d = 0; d < view.rank; ++d) {
    const auto count = static_cast<double>(std::max<int64_t>(view.shape[d], 1));
    size = {size.elements * count, size.reach + (count - 1) * static_cast<double>(view.strides[d])};
  }
  return size;
}

bool is_well_formed(const View& view) {
  const auto negative = [](int64_t value) { return value < 0; };
  return view.rank >= 1 && view.rank <= kMaxRank &&
         static_cast<unsigned>(view.type) <= static_cast<unsigned>(DType::q4_0) && view.data != nullptr &&
         std::none_of(view.shape, view.shape + view.rank, negative) &&
         std::none_of(view.strides, view.strides + view.rank, negative) && size_in(view).elements < 0x1p64 &&
         size_in(view).reach < 0x1p64 &&
         reinterpret_cast<uintptr_t>(view.data) % detail::facts_of(view.type).alignment == 0 &&
         view.shape[view.rank - 1] % block_size(view.type) == 0 &&
         (view.shape[view.rank - 1] <= 1 || view.strides[view.rank - 1] == 1);
}

// An ill-formed view must be refused. A well-formed one is fair only within its memory, which no library can check.
bool is_fair(const View& view, const Memory& memory) {
  const auto holds = [&](std::span<char> buffer) {
    const auto* first = static_cast<const char*>(view.data);
    return first >= buffer.data() &&
           size_in(view).reach * static_cast<double>(size_of(view.type)) / static_cast<double>(block_size(view.type)) <=
               static_cast<double>(buffer.data() + buffer.size() - first);
  };
  return !is_well_formed(view) ||
         (size_in(view).elements < 1e6 && std::any_of(memory.buffers().begin(), memory.buffers().end(), holds));
}

int64_t nearby(FuzzedDataProvider& input, int64_t value) {
  const auto step = static_cast<uint64_t>(input.ConsumeIntegralInRange(-9, 9));
  return input.PickValueInArray<int64_t>({static_cast<int64_t>(static_cast<uint64_t>(value) + step), value / 2, 0, 1,
                                          -1, kMaxPosition, INT64_MAX, INT64_MIN, int64_t{1} << 40});
}

template <class Enum>
void spoil_enum(FuzzedDataProvider& input, Enum& value) {
  value = static_cast<Enum>(input.ConsumeIntegralInRange(-1, 9));
}

void spoil_view(FuzzedDataProvider& input, View& view, const View& other) {
  const int d = input.ConsumeIntegralInRange(0, 3);
  switch (input.ConsumeIntegralInRange(0, 6)) {
    case 0: view.shape[d] = nearby(input, view.shape[d]); break;
    case 1: view.strides[d] = nearby(input, view.strides[d]); break;
    case 2: view.rank = input.ConsumeIntegralInRange(0, 5); break;
    case 3: spoil_enum(input, view.type); break;
    case 4:
      view.data = other.data ? static_cast<const char*>(other.data) + input.ConsumeIntegralInRange(0, 600) : nullptr;
      break;
    case 5: view = other; break;
    default: std::swap(view.strides[d], view.strides[(d + 1) % 4]); break;
  }
}

void spoil_grid(FuzzedDataProvider& input, auto& grid) {
  int64_t* side = input.PickValueInArray({&grid.frames, &grid.rows, &grid.columns});
  *side = nearby(input, *side);
  if (input.ConsumeBool()) std::swap(grid.rows, grid.columns);
}

void spoil_resize(FuzzedDataProvider& input, Call& call) {
  switch (input.ConsumeIntegralInRange(0, 3)) {
    case 0: spoil_enum(input, call.resize.filter); break;
    case 1: call.resize.merge = nearby(input, call.resize.merge); break;
    case 2: call.resize.leading_tokens = nearby(input, call.resize.leading_tokens); break;
    default: spoil_grid(input, input.ConsumeBool() ? call.from : call.to); break;
  }
}

// Returns whether the call is still fair.
bool spoil(FuzzedDataProvider& input, Call& call) {
  EmbedOptions& options = call.options;
  View positions = call.positions.values();
  std::vector<View*> views{&call.first.in,
                           &call.first.out,
                           &call.second.in,
                           &call.second.out,
                           &call.first.slots,
                           &call.second.slots,
                           &positions,
                           &call.cos_sin.cos,
                           &call.cos_sin.sin,
                           &options.row_scales,
                           &options.types.table,
                           &options.types.ids,
                           &options.learned.frequencies,
                           &options.learned.phases,
                           &call.values,
                           &call.attention.lengths,
                           &call.attention.mask,
                           &call.attention.sinks};
  if (call.table) views.push_back(&call.table->rows);
  if (call.first.norm) views.push_back(&call.first.norm->gain);
  if (options.norm) views.insert(views.end(), {&options.norm->gain, &options.norm->bias});
  const auto any_view = [&]() -> View& { return *views[input.ConsumeIntegralInRange<size_t>(0, views.size() - 1)]; };
  const auto any_float = [&] { return input.PickValueInArray<float>({0, 1, -1, 0.3F, NAN, INFINITY}); };
  for (int count = 0; count < 6 && input.remaining_bytes() > 0; ++count) {
    switch (input.ConsumeIntegralInRange(0, 18)) {
      case 0: spoil_enum(input, options.combine); break;
      case 1: spoil_enum(input, call.cos_sin.pairing); break;
      case 2: call.first.scale = options.scale = any_float(); break;
      case 3: options.dropout = {any_float(), 1, nearby(input, 0), nearby(input, 0), nearby(input, 0)}; break;
      case 4: options.padding_id = nearby(input, 1); break;
      case 5: call.positions = Positions::starting_at(nearby(input, call.positions.first())); break;
      case 6:
        if (call.table) call.table->offset = nearby(input, 0);
        break;
      case 7: call.attention.window = nearby(input, 4), call.attention.soft_cap = any_float(); break;
      case 8: call.query_positions = Positions::starting_at(nearby(input, call.query_positions.first())); break;
      case 9: spoil_resize(input, call); break;
      default: {
        View& view = any_view();
        spoil_view(input, view, View(any_view()));
      }
    }
  }
  if (call.positions.kind() == Positions::Kind::of) call.positions = Positions::of(positions);
  if (call.positions.kind() == Positions::Kind::axes) call.positions = Positions::axes(positions);
  if (call.cos_sin.pairing == static_cast<Pairing>(POSENC_UNSET))
    call.cos_sin.pairing = Pairing::half;  // as C reads it
  return std::all_of(views.begin(), views.end(), [&](const View* view) { return is_fair(*view, call.memory); });
}

// Bytes read as another type may be any number at all, and the bounds hold only short of f32's overflow.
bool reads_modest_values(const Call& call) {
  const EmbedOptions& o = call.options;
  for (const View& view :
       {call.first.in, call.second.in, call.values, call.attention.mask, call.attention.sinks, call.cos_sin.cos,
        call.cos_sin.sin, o.row_scales, o.types.table, o.learned.frequencies, o.learned.phases,
        call.table.value_or(PositionTable()).rows, call.first.norm.value_or(RmsNorm()).gain,
        o.norm.value_or(LayerNorm()).gain, o.norm.value_or(LayerNorm()).bias}) {
    for (const double value : is_well_formed(view) ? reference::read(view) : std::vector<double>()) {
      if (value == -HUGE_VAL && view.data == call.attention.mask.data) continue;
      if (!(std::abs(value) < 1e4) || (value != 0 && std::abs(value) < 1e-12)) return false;
    }
  }
  return true;
}

void fail(const char* what) {
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

double any_real(FuzzedDataProvider& input) {
  return input.PickValueInArray<double>({0, 2, 0.3, -1, 1e-300, 2e9, 1e300, NAN, INFINITY});
}

// For the calls that write positions, which have no reference. The sizes fit the call before it was spoiled. A refused
// call must write nothing, and an accepted one must leave no element as it found it. Returns whether it was accepted.
template <class Run>
bool fills_or_refuses(FuzzedDataProvider& input, int64_t axes, int64_t tokens, DType type, const Run& run) {
  Memory memory;
  MutableView out = memory.allocate(type, {axes, tokens});
  if (input.ConsumeBool()) spoil_view(input, out, View(out));
  if (!is_fair(out, memory)) return false;
  for (const std::span<char> buffer : memory.buffers()) std::fill(buffer.begin(), buffer.end(), '\x80');
  const Memory::Snapshot before = memory.snapshot();
  const posenc_status status =
      run(posenc_make_view(out.data, static_cast<int32_t>(out.type), out.rank, out.shape, out.strides));
  if (status.code != POSENC_OK) {
    if (status.message[0] == '\0' || memory.snapshot() != before)
      fail("a refused call wrote something, or gave no reason");
    return false;
  }
  const std::vector<double> written = reference::read(out);
  memory.restore(before);
  const std::vector<double> blank = reference::read(out);
  for (size_t i = 0; i < written.size(); ++i) {
    if (written[i] == blank[i] || !(std::abs(written[i]) <= 0x1p31)) fail("an accepted call left out a position");
  }
  return true;
}

posenc_patch_grid small_grid(FuzzedDataProvider& input, int64_t merge) {
  const auto side = [&] { return input.ConsumeIntegralInRange<int64_t>(1, 4); };
  return {.frames = side(), .rows = side() * merge, .columns = side() * merge};
}

void try_patches(FuzzedDataProvider& input) {
  posenc_patch_spec spec;
  posenc_patch_spec_init(&spec);
  spec.axes = input.ConsumeIntegralInRange(0, 2);
  spec.merge = input.ConsumeIntegralInRange(1, 3);
  spec.leading_tokens = input.ConsumeIntegralInRange(0, 2);
  spec.trailing_tokens = input.ConsumeIntegralInRange(0, 2);
  posenc_patch_grid grid = small_grid(input, spec.merge);
  const int64_t axes = spec.axes == POSENC_FRAME_ROW_COLUMN ? 3 : 2;
  const int64_t tokens = spec.leading_tokens + grid.frames * grid.rows * grid.columns + spec.trailing_tokens;
  const DType type = input.PickValueInArray({DType::i32, DType::i64, DType::f32, DType::f64});
  while (input.ConsumeBool()) {
    int64_t* field = input.PickValueInArray({&spec.merge, &spec.first, &spec.leading_tokens, &spec.trailing_tokens});
    switch (input.ConsumeIntegralInRange(0, 3)) {
      case 0: spoil_enum(input, spec.axes); break;
      case 1: spec.extent = any_real(input); break;
      case 2: spoil_grid(input, grid); break;
      default: *field = nearby(input, *field); break;
    }
  }
  fills_or_refuses(input, axes, tokens, type,
                   [&](posenc_view out) { return posenc_patch_positions(&spec, &grid, &out); });
}

void try_prompt(FuzzedDataProvider& input) {
  posenc_prompt_spec spec;
  posenc_prompt_spec_init(&spec);
  posenc_prompt_options options;
  posenc_prompt_options_init(&options);
  spec.merge = input.ConsumeIntegralInRange(1, 2);
  spec.video_time = input.ConsumeIntegralInRange(0, 2);
  spec.tokens_per_second = spec.video_time == POSENC_VIDEO_SECONDS ? 2 : 0;
  std::vector<posenc_prompt_run> runs(input.ConsumeIntegralInRange(1, 4));
  int64_t tokens = 0;
  for (posenc_prompt_run& run : runs) {
    run.kind = input.ConsumeIntegralInRange(0, 3);
    if (run.kind == POSENC_RUN_TEXT || run.kind == POSENC_RUN_PADDING) {
      tokens += run.tokens = input.ConsumeIntegralInRange(0, 9);
      continue;
    }
    run.grid = small_grid(input, spec.merge);
    if (run.kind == POSENC_RUN_IMAGE || spec.video_time == POSENC_VIDEO_STAMPED) run.grid.frames = 1;
    if (run.kind == POSENC_RUN_VIDEO) run.seconds_per_frame = spec.tokens_per_second / 3;
    tokens += run.grid.frames * run.grid.rows * run.grid.columns / (spec.merge * spec.merge);
  }
  while (input.ConsumeBool()) {
    posenc_prompt_run& run = runs[input.ConsumeIntegralInRange<size_t>(0, runs.size() - 1)];
    int64_t* field = input.PickValueInArray({&spec.merge, &options.first, &run.tokens});
    switch (input.ConsumeIntegralInRange(0, 3)) {
      case 0: spoil_enum(input, input.ConsumeBool() ? spec.video_time : run.kind); break;
      case 1: (input.ConsumeBool() ? spec.tokens_per_second : run.seconds_per_frame) = any_real(input); break;
      case 2: spoil_grid(input, run.grid); break;
      default: *field = nearby(input, *field); break;
    }
  }
  int64_t offset = INT64_MIN;
  const bool accepted =
      fills_or_refuses(input, 3, tokens, input.ConsumeBool() ? DType::i32 : DType::i64, [&](posenc_view out) {
        return posenc_prompt_positions(&spec, runs.data(), std::ssize(runs), &out, &offset, &options);
      });
  if (accepted == (offset == INT64_MIN)) fail("a refused call wrote decode_offset, or an accepted one did not");
}

}  // namespace
}  // namespace posenc::cases

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace posenc;
  using namespace posenc::cases;
  FuzzedDataProvider input(data, size);
  const int choice = input.ConsumeIntegralInRange(0, kVerbCount + 1);
  if (choice >= kVerbCount) {
    choice == kVerbCount ? try_patches(input) : try_prompt(input);
    return 0;
  }
  const auto verb = static_cast<Verb>(choice);
  Call call = draw(verb, input.ConsumeIntegral<uint16_t>());
  const std::vector<Isa> all = isas();
  (void)set_isa(all[input.ConsumeIntegralInRange<size_t>(0, all.size() - 1)].name);  // this CPU may lack it
  const bool spoiled = input.remaining_bytes() > 0;
  if (!spoil(input, call)) return 0;

  const Memory::Snapshot before = call.memory.snapshot();
  const bool in_parts = call.attention.workspace.given();
  if (in_parts) (void)through_c(call, Threads::part(1, 2))();
  const posenc_status status = through_c(call, in_parts ? Threads::part(0, 2) : Threads())();
  if (status.code != POSENC_OK) {
    if (status.message[0] == '\0' || call.memory.snapshot() != before)
      fail("a refused call wrote something, or gave no reason");
    return 0;
  }
  const Memory::Snapshot after = call.memory.snapshot();
  call.memory.restore(before);
  if (call.can_be_planned()) {
    const RotatePlan plan = call.plan().value();
    if (!call.run(plan).ok() || call.memory.snapshot() != after) fail("a plan differs from its verb");
    call.memory.restore(before);
  }
  if (element_count(call.first.out) == 0 || (spoiled && (verb == Verb::locate || !reads_modest_values(call)))) return 0;
  const std::vector<reference::Expected> expected = call.expected();
  call.memory.restore(after);
  if (!call.compare(expected).ok()) fail("an accepted call differs from the reference");
  return 0;
}

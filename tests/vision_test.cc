// Images and video. The drawn calls hold resize_grid to the reference, and tests/parity holds all to the models.

#include <cmath>
#include <cstring>

#include "ops/common/memory.h"
#include "spies.h"
#include "support.h"

namespace posenc::test {
namespace {

using enum RunKind;

constexpr PromptSpec kTimed{.merge = 2, .video_time = VideoTime::seconds, .tokens_per_second = 2};

// A valid prompt of nine tokens that a test may spoil.
struct Prompt {
  PromptSpec spec = kTimed;
  PromptRun runs[3] = {
      {.tokens = 2}, {.kind = video, .grid = {3, 2, 4}, .seconds_per_frame = 0.75}, {.kind = image, .grid = {1, 2, 2}}};
  PromptOptions options = {};
  Memory memory = {};
  MutableView out = memory.allocate(DType::i32, {3, 9});
  int64_t offset = 77;

  Status run() { return prompt_positions(spec, runs, 3, out, &offset, options); }
};

struct Patches {
  PatchSpec spec = {.merge = 2};
  PatchGrid grid = {1, 2, 4};
  Memory memory = {};
  MutableView out = memory.allocate(DType::i32, {2, 8});

  Status run() const { return patch_positions(spec, grid, out); }
};

template <class Valid>
void refuses(void (*spoil)(Valid&), StatusCode code, const char* words) {
  Valid call;
  spoil(call);
  const Memory::Snapshot before = call.memory.snapshot();
  const int64_t allocated = allocations;
  const Status status = call.run();
  const bool untouched = allocations == allocated && call.memory.snapshot() == before;
  refused(status, code, words);
  CHECK(untouched);
  if constexpr (requires { call.offset; }) CHECK(call.offset == 77);
}

Values patches(const PatchSpec& spec, const PatchGrid& grid, DType type, int64_t axes, int64_t tokens) {
  Memory memory;
  const MutableView out = memory.allocate(type, {axes, 1, tokens}, {tokens + 3, 0, 1});
  succeeds(patch_positions(spec, grid, out));
  return read(out);
}

Spoiled resizing(const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, int64_t width,
                 DType in = DType::f32, DType out = DType::f32) {
  Spoiled call{{.verb = Verb::resize_grid, .resize = spec, .from = from, .to = to}};
  call.first = {random_values(call.memory, in, {spec.leading_tokens + from.rows * from.columns, width}),
                call.memory.allocate(out, {spec.leading_tokens + to.frames * to.rows * to.columns, width})};
  return call;
}

}  // namespace

TEST_CASE("A prompt's ids follow its runs, and only a video's last product is truncated") {
  Prompt prompt;
  const int64_t allocated = allocations;
  const Status status = prompt.run();
  CHECK(allocations - allocated == 0);
  succeeds(status);
  CHECK(read(slice(prompt.out, 0, 0, 1)) == Values{0, 1, 2, 2, 3, 3, 5, 5, 4});  // 2 + floor(1.5 t)
  CHECK(read(slice(prompt.out, 0, 1, 1)) == Values{0, 1, 2, 2, 2, 2, 2, 2, 4});
  CHECK(read(slice(prompt.out, 0, 2, 1)) == Values{0, 1, 2, 3, 2, 3, 2, 3, 4});
  CHECK(prompt.offset == 6 - 9);
}

TEST_CASE("Padding takes no position, and a prompt may start anywhere, in one sequence of a batch") {
  const PromptRun runs[] = {{.kind = padding, .tokens = 1}, {.tokens = 2}, {.kind = padding, .tokens = 1}};
  Memory memory;
  const MutableView batch = memory.holding(DType::i64, {3, 2, 4}, Values(24, -1));
  int64_t offset = 0;
  succeeds(prompt_positions({}, runs, 3, slice(batch, 1, 1, 1), &offset, {.first = kMaxPosition - 1}));
  for (int axis = 0; axis < 3; ++axis)
    CHECK(read(slice(batch, 0, axis, 1)) == Values{-1, -1, -1, -1, 0, kMaxPosition - 1, kMaxPosition, 0});
  CHECK(offset == kMaxPosition - 1);
  succeeds(prompt_positions({}, nullptr, 0, view(static_cast<int32_t*>(nullptr), {3, 0}), &offset, {.first = 5}));
  CHECK(offset == 5);
}

TEST_CASE("A bad prompt is refused by name, with nothing written") {
  const auto check = refuses<Prompt>;
  check([](Prompt& p) { p.spec.merge = 0; }, kInvalid, "spec.merge is 0");
  check([](Prompt& p) { p.spec.video_time = VideoTime{3}; }, kInvalid, "spec.video_time is 3");
  check([](Prompt& p) { p.spec.tokens_per_second = NAN; }, kInvalid, "spec.tokens_per_second is nan");
  check([](Prompt& p) { p.spec.video_time = VideoTime::frames; }, kInvalid, "spec.tokens_per_second is 2");
  check([](Prompt& p) { p.spec = {.merge = 2}; }, kInvalid, "runs[1].seconds_per_frame is 0.75");
  check([](Prompt& p) { p.runs[1].seconds_per_frame = 0; }, kInvalid, "runs[1].seconds_per_frame is 0");
  check([](Prompt& p) { p.spec = {2, VideoTime::stamped}, p.runs[1].seconds_per_frame = 0; }, kInvalid,
        "runs[1].grid.frames is 3");
  check([](Prompt& p) { p.runs[0].kind = RunKind{4}; }, kInvalid, "runs[0].kind is 4");
  check([](Prompt& p) { p.runs[0].tokens = -1; }, kInvalid, "runs[0].tokens is -1");
  check([](Prompt& p) { p.runs[0].grid.rows = 2; }, kInvalid, "runs[0].grid is given");
  check([](Prompt& p) { p.runs[2].tokens = 1; }, kInvalid, "runs[2].tokens is 1");
  check([](Prompt& p) { p.runs[2].grid.frames = 2; }, kInvalid, "runs[2].grid.frames is 2");
  check([](Prompt& p) { p.runs[2].grid.columns = 3; }, kInvalid, "runs[2].grid.columns is 3; it must be a multiple");
  check([](Prompt& p) { p.runs[1].seconds_per_frame = 1e9; }, kRange, "runs[1] reaches");
  check([](Prompt& p) { p.options.first = kMaxPosition; }, kRange, "runs[0] reaches");
  check([](Prompt& p) { p.options.first = -1; }, kInvalid, "first is -1");
  check([](Prompt& p) { p.out.shape[1] = 8; }, kInvalid, "out has 8 tokens; it must have 9");
  check([](Prompt& p) { p.out.type = DType::f32; }, kInvalid, "out has type f32");
  check([](Prompt& p) { p.out.strides[0] = 8; }, kOverlap, "out overlaps itself");
  check([](Prompt& p) { p.out.data = p.runs; }, kOverlap, "out overlaps runs");

  int64_t ids[3] = {};
  const PromptRun one{.tokens = 1};
  refused(prompt_positions({}, nullptr, 1, view(ids, {3, 1}), nullptr), kInvalid, "runs is a null pointer");
  refused(prompt_positions({}, &one, -1, view(ids, {3, 1}), nullptr), kInvalid, "run_count is -1");
  refused(prompt_positions({}, &one, 1, view(ids, {3, 1}), ids + 2), kOverlap, "out overlaps decode_offset");
}

TEST_CASE("Patches come in raster or merged order, with each choice of axes") {
  for (const DType type : {DType::i32, DType::i64, DType::f32, DType::f64}) {
    CHECK(patches({}, {2, 1, 2}, type, 2, 4) == Values{0, 0, 0, 0, /**/ 0, 1, 0, 1});
    CHECK(patches({.merge = 2}, {1, 2, 4}, type, 2, 8) == Values{0, 0, 1, 1, 0, 0, 1, 1, /**/ 0, 1, 0, 1, 2, 3, 2, 3});
    CHECK(patches({.axes = PatchAxes::column_row, .first = 1, .trailing_tokens = 1}, {1, 2, 2}, type, 2, 5) ==
          Values{1, 2, 1, 2, 0, /**/ 1, 1, 2, 2, 0});
    CHECK(patches({.axes = PatchAxes::frame_row_column}, {2, 2, 1}, type, 3, 4) ==
          Values{0, 0, 1, 1, /**/ 0, 1, 0, 1, /**/ 0, 0, 0, 0});
  }
  CHECK(patches({.extent = 4, .leading_tokens = 1}, {1, 1, 4}, DType::f32, 2, 5) ==
        Values{0, 0, 0, 0, 0, /**/ 0, -3, -1, 1, 3});
}

TEST_CASE("Bad patches are refused by name, with nothing written") {
  const auto check = refuses<Patches>;
  check([](Patches& p) { p.spec.axes = PatchAxes{3}; }, kInvalid, "spec.axes is 3");
  check([](Patches& p) { p.spec.merge = 4; }, kInvalid, "grid.rows is 2; it must be a multiple of spec.merge, 4");
  check([](Patches& p) { p.spec.first = kMaxPosition; }, kInvalid, "spec.first is 2147483647");
  check([](Patches& p) { p.spec.extent = NAN; }, kInvalid, "spec.extent is nan");
  check([](Patches& p) { p.spec.extent = 1; }, kInvalid, "out has type i32; it must be f32 or f64");
  check([](Patches& p) { p.spec = {.first = 1, .extent = 1}; }, kInvalid, "spec.first is 1");
  check([](Patches& p) { p.spec.leading_tokens = -1; }, kInvalid, "spec.leading_tokens is -1");
  check([](Patches& p) { p.spec.trailing_tokens = 1; }, kInvalid, "out has 8 tokens; it must have 9");
  check([](Patches& p) { p.spec.axes = PatchAxes::frame_row_column; }, kInvalid, "out has 2 axes; it must have 3");
  check([](Patches& p) { p.grid.frames = 0; }, kInvalid, "grid.frames is 0");
  check([](Patches& p) { p.grid = {1 << 24, 1 << 24, 1 << 24}; }, StatusCode::unsupported, "grid has 2^31 patches");
  check([](Patches& p) { p.out = p.memory.allocate(DType::i32, {2, 2, 8}); }, kInvalid, "out has 2 sequences");
}

TEST_CASE("Each filter has its textbook weights") {
  const auto check = [](const ResizeSpec& spec, const Values& in, const Values& expected) {
    const Call call = resizing(spec, {1, 1, std::ssize(in)}, {1, 1, std::ssize(expected)}, 1);
    reference::write(in, as_mutable(call.first.in));
    on_every_isa([&] {
      succeeds(call.run());
      near(call.first.out, expected, 0x1p-18);  // four units in the last place of 8
    });
    agrees_with_reference(call);
  };
  check({}, {0, 4}, {0, 1, 3, 4});
  check({.align_corners = true}, {0, 3}, {0, 1, 2, 3});
  check({.antialias = true}, {7, 0, 0, 0}, {3, 0});                                             // (3, 3, 1) / 7
  check({.filter = Filter::bicubic, .align_corners = true}, {0, 8, 0}, {0, 4.75, 8, 4.75, 0});  // 19 / 32 at a half
}

TEST_CASE("A resize to the same size changes nothing") {
  for (const int choice : {0, 1, 2, 3, 4, 5, 6, 7}) {
    const Call call =
        resizing({Filter{choice & 1}, (choice & 2) != 0, (choice & 4) != 0, 1, 1}, {1, 5, 6}, {1, 5, 6}, 40);
    on_every_isa([&] {
      succeeds(call.run());
      near(call.first.out, read(call.first.in), 0);
    });
  }
}

TEST_CASE("A resize works at every width and in every mix of types, and with the most taps") {
  for (int64_t width = 1; width <= 72; ++width) {
    CAPTURE(width);
    for (const Filter filter : {Filter::bilinear, Filter::bicubic})
      agrees_with_reference(
          resizing({filter}, {1, 4, 4}, {1, 1, 3}, width, kValueTypes[width % 3], kValueTypes[width / 3 % 3]));
  }
  const ResizeSpec widest{.filter = Filter::bicubic, .antialias = true};
  agrees_with_reference(resizing(widest, {1, 2, 160}, {1, 1, 5}, 70));
  agrees_with_reference(resizing(widest, {1, 160, 2}, {1, 5, 1}, 70));
  agrees_with_reference(resizing(widest, {1, 1, 4}, {1, 1, 2}, kMaxChannels));
}

TEST_CASE("A resize that streams gives the bits of one that does not") {
  constexpr int64_t kWidth = 1304;  // ragged, and wider than a cubic's ring
  for (const auto& [filter, type] :
       {std::pair(Filter::bilinear, DType::bf16), std::pair(Filter::bicubic, DType::f32)}) {
    const int64_t frame_bytes = size_of(type, kWidth * 8 * 8);
    const int64_t frames = detail::kBeyondCachesBytes / frame_bytes + 1;
    const Call one = resizing({filter}, {1, 4, 4}, {1, 8, 8}, kWidth, type, type);
    const Call many = resizing({filter}, {1, 4, 4}, {frames, 8, 8}, kWidth, type, type);
    on_every_isa([&] {
      const int64_t fences = streaming_fences;
      succeeds(one.run(Threads::serial()));
      succeeds(many.run(Threads::serial()));
      CHECK(streaming_fences - fences == 1);
      const void* last = slice(many.first.out, 0, (frames - 1) * 64, 64).data;
      CHECK(std::memcmp(one.first.out.data, last, static_cast<size_t>(frame_bytes)) == 0);
    });
  }
}

TEST_CASE("A bad resize is refused by name, with nothing written") {
  const auto check = [](void (*spoil)(Call&), StatusCode code, const char* words) {
    Spoiled call = resizing({.antialias = true, .merge = 2}, {1, 2, 4}, {1, 4, 2}, 5);
    spoil(call);
    call.is_refused(code, words);
  };
  check([](Call& c) { c.resize.filter = Filter{2}; }, kInvalid, "spec.filter is 2");
  check([](Call& c) { c.resize.merge = -2; }, kInvalid, "spec.merge is -2");
  check([](Call& c) { c.resize.leading_tokens = 1; }, kInvalid, "in has 8 tokens; it must have 9");
  check([](Call& c) { c.from.frames = 2; }, kInvalid, "from.frames is 2");
  check([](Call& c) { c.from.rows = 0; }, kInvalid, "from.rows is 0");
  check([](Call& c) { c.to.columns = 3; }, kInvalid, "to.columns is 3; it must be a multiple");
  check([](Call& c) { c.to.frames = 2; }, kInvalid, "out has 8 tokens; it must have 16");
  check([](Call& c) { c.from.columns = 129; }, StatusCode::unsupported,
        "from.columns that antialiasing takes 129 taps");
  check([](Call& c) { c.first.in.type = DType::i32; }, kInvalid, "in has type i32");
  check([](Call& c) { c.first.in = c.first.out; }, kOverlap, "cannot work in place");
  check([](Call& c) { c.first.in = slice(c.first.out, 1, 1, 5); }, kOverlap, "out overlaps in");
}

}  // namespace posenc::test

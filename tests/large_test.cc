// The paths that only large tensors take: streaming stores, and prefetching.

#include <cstring>

#include "ops/common/memory.h"
#include "spies.h"
#include "support.h"

namespace posenc::test {
namespace {

constexpr int64_t kWidth = 128;

// A kernel that streams, and a call that ends in it.
struct Streamed {
  const char* name;
  Verb verb;
  DType type;
  RotarySpec rotary = {.head_dim = kWidth};
  Layout layout = Layout::sin_cos;
  Combine combine = Combine::add;
  bool normed = false;
  float dropout = 0;
  DType in_type = type;
};

RotarySpec turning(Pairing pairing, int64_t span = kWidth) {
  return {.head_dim = kWidth, .rotary_dim = span, .pairing = pairing};
}

class StreamedCall {
 public:
  explicit StreamedCall(const Streamed& kind)
      : kind_(kind),
        planes_(kind.combine == Combine::complex_planes ? 2 : 1),
        tokens_(detail::kBeyondCachesBytes / (planes_ * kWidth * size_of(kind.type)) + 3) {
    const int64_t in_width = kind.combine == Combine::complex ? kWidth / 2 : kWidth;
    call_.verb = kind.verb;
    call_.sinusoid = make({.dim = planes_ * kWidth, .layout = kind.layout});
    call_.rotary = make(kind.rotary);
    call_.options = {.combine = kind.combine, .dropout = {.p = kind.dropout}};
    row_ = random_values(call_.memory, kind.in_type, {1, in_width});
    if (kind.normed) {
      const View gain = random_values(call_.memory, DType::f32, {kWidth}, 2);
      call_.first.norm = RmsNorm{gain};
      call_.options.norm = LayerNorm{gain, gain};
    }
    ids_.resize(static_cast<size_t>(tokens_));
  }

  int64_t tokens() const { return tokens_; }
  int64_t bytes() const { return planes_ * tokens_ * kWidth * size_of(kind_.type); }

  // Writes some tokens of the output that begins at `out`, and returns whether that streamed. Every token has one
  // input.
  bool write(char* out, int64_t first, int64_t count) {
    const bool has_heads = kind_.verb == Verb::rotate || kind_.verb == Verb::store || kind_.verb == Verb::shift_rotary;
    char* const start = out + first * kWidth * size_of(kind_.type);
    call_.positions = kind_.verb == Verb::shift_rotary ? Positions::constant(0) : Positions::starting_at(first);
    call_.options.dropout.token_offset = first;
    call_.second.in = view(ids_.data(), {count});
    call_.first.in = kind_.verb == Verb::embed ? row_
                     : has_heads               ? View(row_.data, row_.type, {count, 1, kWidth}, {0, 0, 1})
                                               : View(row_.data, row_.type, {count, row_.shape[1]}, {0, 1});
    call_.first.out = planes_ == 2 ? view(start, kind_.type, {2, 1, count, kWidth}, {tokens_ * kWidth, 0, kWidth, 1})
                      : has_heads  ? view(start, kind_.type, {count, 1, kWidth})
                                   : view(start, kind_.type, {count, kWidth});
    const int64_t before = streaming_fences;
    succeeds(call_.run(Threads::serial()));
    return streaming_fences > before;
  }

 private:
  Streamed kind_;
  int64_t planes_;
  int64_t tokens_;
  Call call_;
  View row_;
  std::vector<int32_t> ids_;
};

char* page_aligned(Memory& memory, int64_t bytes) {
  return static_cast<char*>(const_cast<void*>(memory.allocate(DType::i8, {bytes}, Memory::Guard::before).data));
}

}  // namespace

TEST_CASE("Each kernel that streams gives the bits of its cached pieces, at 0 and at 16 mod 64") {
  using enum DType;
  const Streamed kind = GENERATE(values<Streamed>({
      {.name = "half", .verb = Verb::rotate, .type = f32},
      {.name = "adjacent", .verb = Verb::rotate, .type = bf16, .rotary = turning(Pairing::adjacent)},
      {.name = "deinterleave", .verb = Verb::rotate, .type = f32, .rotary = turning(Pairing::deinterleave)},
      {.name = "a ragged span", .verb = Verb::rotate, .type = f32, .rotary = turning(Pairing::half, 40)},
      {.name = "normed", .verb = Verb::rotate, .type = f32, .normed = true},
      {.name = "converted", .verb = Verb::store, .type = f16, .in_type = f32},
      {.name = "still rows", .verb = Verb::shift_rotary, .type = bf16},
      {.name = "alternating table", .verb = Verb::sinusoid_table, .type = f32},
      {.name = "split table", .verb = Verb::sinusoid_table, .type = f32, .layout = Layout::sines_then_cosines},
      {.name = "add", .verb = Verb::encode, .type = bf16},
      {.name = "dropout", .verb = Verb::encode, .type = f32, .dropout = 0.5F},
      {.name = "complex", .verb = Verb::encode, .type = f32, .combine = Combine::complex},
      {.name = "complex planes", .verb = Verb::encode, .type = f32, .combine = Combine::complex_planes},
      {.name = "LayerNorm", .verb = Verb::embed, .type = f32, .normed = true},
  }));
  CAPTURE(kind.name);
  StreamedCall call(kind);
  Memory memory;
  const auto bytes = static_cast<size_t>(call.bytes());
  char* const cached = page_aligned(memory, call.bytes());
  char* const streamed = page_aligned(memory, call.bytes() + 16);
  const int64_t half = call.tokens() / 2;
  on_every_isa([&] {
    REQUIRE_FALSE(call.write(cached, 0, half));
    REQUIRE_FALSE(call.write(cached, half, call.tokens() - half));
    for (const int offset : {0, 16}) {
      CAPTURE(offset);
      std::memset(streamed + offset, 0x55, bytes);
      REQUIRE(call.write(streamed + offset, 0, call.tokens()));
      REQUIRE(std::memcmp(cached, streamed + offset, bytes) == 0);
    }
  });
}

TEST_CASE("A rotary table streams both of its planes") {
  const Rotary rotary = make({.head_dim = 2 * kWidth, .scaling = {Schedule::yarn, 4, 4096}});
  const int64_t tokens = detail::kBeyondCachesBytes / (kWidth * 4);
  Memory memory;
  const MutableView cos = memory.allocate(DType::f32, {tokens, kWidth});
  const MutableView sin = memory.allocate(DType::f32, {tokens, kWidth});
  const auto last = [&](const MutableView& plane) { return slice(plane, 0, tokens - 40, 40); };
  const auto expected = reference::fill_table(rotary, Positions::starting_at(tokens - 40), last(cos));
  on_every_isa([&] {
    for (const MutableView& plane : {cos, sin}) reference::write(Values(40 * kWidth), last(plane));
    const int64_t before = streaming_fences;
    succeeds(fill_table(rotary, kStart, cos, sin));
    REQUIRE(streaming_fences > before);
    matches(expected[0], last(cos));
    matches(expected[1], last(sin));
  });
}

TEST_CASE("A plan that would stream still takes an output that is not aligned for it") {
  const int64_t tokens = detail::kBeyondCachesBytes / (kWidth * 4);
  const Rotary rotary = make({.head_dim = kWidth});
  Memory memory;
  const View row = random_values(memory, DType::f32, {kWidth});
  const View in(row.data, DType::f32, {tokens, 1, kWidth}, {0, 0, 1});
  char* const aligned = page_aligned(memory, detail::kBeyondCachesBytes);
  char* const odd = page_aligned(memory, detail::kBeyondCachesBytes + 4) + 4;
  const RotatePlan plan =
      RotatePlan::create(rotary, kStart, in, view(aligned, DType::f32, {tokens, 1, kWidth})).value();
  const int64_t before = streaming_fences;
  succeeds(plan.run({.in = in.data, .out = aligned}));
  REQUIRE(streaming_fences > before);
  succeeds(plan.run({.in = in.data, .out = odd}));
  CHECK(std::memcmp(aligned, odd, detail::kBeyondCachesBytes) == 0);
}

TEST_CASE("embed is right on a table that is large enough to be prefetched") {
  const int64_t width = GENERATE(300, 3500);  // several rows to a box, and several windows to a row
  const int64_t vocabulary = detail::kBeyondOwnCachesBytes / (4 * width) + 1;
  constexpr int64_t kBatch = 2;
  const int64_t tokens = width == 300 ? 67 : 3;  // the last box is short
  Call call{.verb = Verb::embed};
  Memory& memory = call.memory;
  call.first = {random_values(memory, DType::f32, {vocabulary, width}),
                memory.allocate(DType::f32, {kBatch, tokens, width})};
  call.second.in = memory.holding(DType::i32, {kBatch, tokens}, Dice(2).integers(kBatch * tokens, 0, vocabulary - 1));
  call.table = {random_values(memory, DType::f32, {tokens, width}, 3)};
  agrees_with_reference(call);
  call.options.norm = LayerNorm();
  agrees_with_reference(call);
  call.options.norm.reset();
  call.sinusoid = make({.dim = width});
  agrees_with_reference(call);
}

TEST_CASE("encode is right on a batch that is large enough to be prefetched row by row") {
  const int64_t width = GENERATE(770, 5500);  // six rows to a box and a short last one; two windows to a row
  const Combine combine = GENERATE(Combine::add, Combine::concat);
  constexpr int64_t kBatch = 2;
  const int64_t tokens = detail::kBeyondOwnCachesBytes / (kBatch * width * 4) + 1;
  Call call{.verb = Verb::encode};
  call.first = {random_values(call.memory, DType::f32, {kBatch, tokens, width}),
                call.memory.allocate(DType::f32, {kBatch, tokens, combine == Combine::add ? width : 2 * width})};
  call.sinusoid = make({.dim = width});
  call.options.combine = combine;
  agrees_with_reference(call);
}

}  // namespace posenc::test

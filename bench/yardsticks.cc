#include "yardsticks.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cmath>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace posenc::bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Bytes = hn::ScalableTag<uint8_t>;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
constexpr int64_t kVector = 4 * kLanes;

// Each step reads kReads vectors and writes kWrites.
template <int kReads, int kWrites, bool kStreaming>
void transfer_steps(const uint8_t* from, uint8_t* to, int64_t steps) {
  const Bytes d;
  auto seen = hn::Zero(d);
  for (int64_t i = 0; i < steps; ++i) {
    auto v = kWrites == 0 ? seen : hn::Set(d, 1);
    for (int r = 0; r < kReads; ++r) v = hn::Xor(v, hn::LoadU(d, from + (i * kReads + r) * kVector));
    for (int w = 0; w < kWrites; ++w) {
      uint8_t* at = to + (i * kWrites + w) * kVector;
      kStreaming ? hn::Stream(v, d, at) : hn::StoreU(v, d, at);
    }
    seen = v;
  }
  if (kWrites == 0) hwy::PreventElision(hn::GetLane(seen));
}

template <bool kStreaming>
void transfer_one(const Transfer& t) {
  const auto* from = reinterpret_cast<const uint8_t*>(t.from);
  auto* to = reinterpret_cast<uint8_t*>(t.to);
  const int64_t skipped = kStreaming ? static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kVector) : 0;
  to += skipped;
  const int64_t reads = t.read / kVector;
  const int64_t writes = std::max<int64_t>(t.written - skipped, 0) / kVector;
  if (t.written == 0) return transfer_steps<4, 0, false>(from, to, reads / 4);
  if (t.read >= 2 * t.written) {
    transfer_steps<2, 1, kStreaming>(from, to, writes);
  } else if (2 * t.read > t.written) {
    const int64_t both = std::min(reads, writes);
    transfer_steps<1, 1, kStreaming>(from, to, both);
    transfer_steps<0, 1, kStreaming>(from, to + both * kVector, writes - both);
  } else {
    const int64_t both = std::min(reads, writes / 2);
    transfer_steps<1, 2, kStreaming>(from, to, both);
    transfer_steps<0, 1, kStreaming>(from, to + 2 * both * kVector, writes - 2 * both);
  }
  const auto tail = static_cast<size_t>(std::max<int64_t>(t.written - skipped, 0) % kVector);
  if (tail != 0) hn::StoreN(hn::Zero(Bytes()), Bytes(), to + writes * kVector, tail);
}

template <class T>
hn::Vec<Floats> load(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(Floats(), from);
  } else {
    return hn::PromoteTo(Floats(), hn::LoadU(hn::Rebind<T, Floats>(), from));
  }
}

template <class T>
void store(hn::Vec<Floats> v, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(v, Floats(), to);
  } else {
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, Floats>(), v), hn::Rebind<T, Floats>(), to);
  }
}

template <class T, bool kHalf>
void rotate_plainly(const T* in, T* out, const float* table, int64_t tokens, int64_t heads, int64_t width) {
  const int64_t half = width / 2;
  for (int64_t t = 0; t < tokens; ++t) {
    const float* cos = table + t * (kHalf ? width : 2 * width);
    const float* sin = cos + (kHalf ? half : width);
    for (int64_t h = 0; h < heads; ++h, in += width, out += width) {
      for (int64_t i = 0; i < (kHalf ? half : width); i += kLanes) {
        const auto a = load(in + i);
        const auto b = kHalf ? load(in + half + i) : hn::Reverse2(Floats(), a);
        const auto c = load(cos + i);
        const auto s = load(sin + i);
        store(hn::NegMulAdd(b, s, hn::Mul(a, c)), out + i);
        if (kHalf) store(hn::MulAdd(a, s, hn::Mul(b, c)), out + half + i);
      }
    }
  }
}

std::shared_ptr<float[]> aligned_floats(int64_t count) {
  return hwy::AllocateAligned<float>(static_cast<size_t>(count));
}

}  // namespace

void transfer(const std::vector<Transfer>& transfers, bool streaming) {
  for (const Transfer& each : transfers) streaming ? transfer_one<true>(each) : transfer_one<false>(each);
  if (streaming) hwy::FlushStream();
}

std::function<void()> plain_rotation(const cases::Call& call, const RotateOperand& operand) {
  const int64_t tokens = operand.in.shape[1];
  const int64_t width = operand.in.shape[3];
  const bool half = call.rotary->spec().pairing == Pairing::half;
  const int64_t plane = half ? width / 2 : width;
  const auto table = aligned_floats(tokens * 2 * plane);
  const auto [cos, sin] = reference::fill_table(*call.rotary, call.positions, view(table.get(), {tokens, width / 2}));
  for (int64_t i = 0; i < tokens * plane; ++i) {
    const int64_t pair = half ? i : i / 2;
    table[i / plane * plane + i] = static_cast<float>(cos.values[pair]);
    table[i / plane * plane + i + plane] =
        static_cast<float>(half || i % 2 == 0 ? sin.values[pair] : -sin.values[pair]);
  }
  const auto bind = [&]<class T>(T) -> std::function<void()> {
    return [=, loop = half ? rotate_plainly<T, true> : rotate_plainly<T, false>,
            in = static_cast<const T*>(operand.in.data), out = static_cast<T*>(const_cast<void*>(operand.out.data)),
            heads = operand.in.shape[2]] { loop(in, out, table.get(), tokens, heads, width); };
  };
  return operand.in.type == DType::f32   ? bind(float{})
         : operand.in.type == DType::f16 ? bind(hwy::float16_t{})
                                         : bind(hwy::bfloat16_t{});
}

std::function<void()> plain_table(const cases::Call& call) {
  const MutableView out = call.first.out;
  const int64_t tokens = out.shape[out.rank - 2];
  const int64_t width = out.shape[out.rank - 1];
  std::vector<float> frequencies;
  for (int64_t c = 0; c < width; c += 2)
    frequencies.push_back(std::pow(1e4F, -static_cast<float>(c) / static_cast<float>(width)));
  return [=] {
    auto* next = static_cast<float*>(const_cast<void*>(out.data));
    for (int64_t t = 0; t < tokens; ++t) {
      for (const float frequency : frequencies) {
        *next++ = std::sin(static_cast<float>(t) * frequency);
        *next++ = std::cos(static_cast<float>(t) * frequency);
      }
    }
  };
}

std::function<void()> plain_input_layer(const cases::Call& call) {
  const MutableView out = call.first.out;
  const int64_t tokens = out.shape[1];
  const int64_t width = out.shape[2];
  const auto table = aligned_floats(tokens * width);
  reference::write(reference::fill_table(*call.sinusoid, call.positions, view(table.get(), {tokens, width})).values,
                   view(table.get(), {tokens, width}));
  return [=, x = static_cast<const float*>(call.first.in.data), ids = static_cast<const int32_t*>(call.second.in.data),
          scale = call.options.scale] {
    for (int64_t row = 0; row < out.shape[0] * tokens; ++row) {
      const float* from = x + (ids ? ids[row] : row) * width;
      const float* encoding = table.get() + row % tokens * width;
      float* to = static_cast<float*>(const_cast<void*>(out.data)) + row * width;
      for (int64_t c = 0; c < width; c += kLanes)
        store(hn::MulAdd(load(from + c), hn::Set(Floats(), scale), load(encoding + c)), to + c);
    }
  };
}

}  // namespace posenc::bench
HWY_AFTER_NAMESPACE();

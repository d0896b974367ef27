#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <string>
#include <vector>

#include "cases/call.h"
#include "cases/dice.h"

namespace posenc::test {

using cases::Call;
using cases::Dice;
using cases::Memory;
using cases::slice;
using cases::Verb;
using reference::read;
using Values = std::vector<double>;

inline constexpr DType kValueTypes[] = {DType::f32, DType::f16, DType::bf16};
inline constexpr DType kQuantizedTypes[] = {DType::q8_0, DType::q4_0};
inline const Positions kStart = Positions::starting_at(0);

inline void succeeds(const Status& status) {
  INFO(status.message());
  REQUIRE(status.ok());
}

inline void refused(const Status& status, StatusCode code, const std::string& words) {
  CHECK_THAT(status.message(), Catch::Matchers::ContainsSubstring(words));
  CHECK(status.code() == code);
}

inline void matches(const reference::Expected& expected, const View& got) {
  const reference::Deviation deviation = reference::compare(expected, got);
  CAPTURE(deviation.index, deviation.error);
  REQUIRE(deviation.ratio <= 1);
}

inline void near(const View& got, const Values& values, double bound) {
  matches({values, Values(values.size(), bound)}, got);
}

// Runs the body on each target that this CPU has, and leaves the best one chosen.
template <class Body>
void on_every_isa(const Body& body) {
  const std::vector<Isa> all = isas();
  for (auto isa = all.rbegin(); isa != all.rend(); ++isa) {
    if (!isa->supported) continue;
    INFO("on " << isa->name);
    succeeds(set_isa(isa->name));
    body();
  }
}

// Runs the call on each target, each time from the same memory, and holds it to the reference.
inline void agrees_with_reference(const Call& call) {
  const Memory::Snapshot before = call.memory.snapshot();
  const std::vector<reference::Expected> expected = call.expected();
  on_every_isa([&] {
    call.memory.restore(before);
    succeeds(call.run());
    const reference::Deviation deviation = call.compare(expected);
    CAPTURE(deviation.index, deviation.error);
    REQUIRE(deviation.ratio <= 1);
  });
}

template <class Body>
void for_drawn_calls(uint64_t first_seed, uint64_t count, const Body& body) {
  for (int verb = 0; verb < cases::kVerbCount; ++verb) {
    for (uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
      INFO(cases::kVerbNames[verb] << ", seed " << seed);
      body(cases::draw(static_cast<Verb>(verb), seed));
    }
  }
}

// Whether `work` leaves what a serial call does.
template <class Work>
bool acts_as_serial(const Call& call, const Work& work) {
  const Memory::Snapshot before = call.memory.snapshot();
  call.run(Threads::serial()).or_abort();
  const Memory::Snapshot serial = call.memory.snapshot();
  call.memory.restore(before);
  work();
  const bool same = call.memory.snapshot() == serial;
  call.memory.restore(before);
  return same;
}

inline MutableView as_mutable(const View& v) {
  return {const_cast<void*>(v.data), v.type, {v.shape, v.rank}, {v.strides, v.rank}};
}

inline void fill(const View& view, double value) {
  reference::write(Values(static_cast<size_t>(cases::element_count(view)), value), as_mutable(view));
}

inline MutableView random_values(Memory& memory, DType type, const Dims& shape, uint64_t seed = 1) {
  return memory.holding(type, shape, Dice(seed).reals(cases::element_count(View(nullptr, type, shape)), -2, 2));
}

inline constexpr StatusCode kInvalid = StatusCode::invalid_argument;
inline constexpr StatusCode kRange = StatusCode::out_of_range;
inline constexpr StatusCode kOverlap = StatusCode::overlap;

// A valid call that each section spoils.
struct Spoiled : Call {
  void is_refused(StatusCode code, const std::string& words) const {
    const Memory::Snapshot before = memory.snapshot();
    for (const Threads threads : {Threads(), Threads::part(0, 5), Threads::part(4, 5)})
      refused(run(threads), code, words);
    if (can_be_planned()) refused(plan().status(), code, words);
    const bool untouched = memory.snapshot() == before;
    CHECK(untouched);
  }
  Positions at(DType type, const Values& values) {
    return Positions::of(memory.holding(type, {values.size()}, values));
  }
};

inline Sinusoid make(const SinusoidSpec& spec) { return Sinusoid::create(spec).value(); }
inline Rotary make(const RotarySpec& spec) { return Rotary::create(spec).value(); }

}  // namespace posenc::test

// The main job inside a shared object: rotates Q, checks it against the reference, and prints a hash of its bits.

#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <cstdio>
#include <string_view>
#include <vector>

extern "C" int run_engine() {
  namespace pe = posenc;
  pe::RotarySpec spec;  // in C++17
  spec.head_dim = 128;
  const pe::Rotary rope = pe::Rotary::create(spec).value();
  std::vector<float> q(size_t{256} * 32 * 128);
  for (size_t i = 0; i < q.size(); ++i) q[i] = static_cast<float>(i % 251) / 100;
  const auto qs = pe::view(q.data(), {256, 32, 128});
  const auto at = pe::Positions::starting_at(131072);
  const pe::reference::Expected expected = pe::reference::rotate(rope, at, qs, qs);
  pe::rotate(rope, at, qs, qs).or_abort();
  std::printf("%zx\n",
              std::hash<std::string_view>()({reinterpret_cast<const char*>(q.data()), q.size() * sizeof(float)}));
  return pe::reference::compare(expected, qs).ok() ? 0 : 1;
}

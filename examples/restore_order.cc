// Words come out shuffled, each tagged with a noisy encoding of its position. locate and reorder put them straight.

#include <posenc/posenc.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace pe = posenc;
using pe::view;

int main() {
  constexpr int kWidth = 512;
  const std::vector<std::string> words = {"the", "order", "of", "these", "words", "travels", "with", "them"};
  const size_t count = words.size();
  const auto sentence = [&](const std::vector<int32_t>& tokens) {
    std::string text;
    for (const int32_t token : tokens) text += words[token] + " ";
    return text;
  };
  std::vector<int32_t> tokens(count);  // word i stands at position i
  std::iota(tokens.begin(), tokens.end(), 0);
  const std::string original = sentence(tokens);
  std::mt19937 random(1);
  std::shuffle(tokens.begin(), tokens.end(), random);
  std::printf("shuffled: %s\n", sentence(tokens).c_str());

  const pe::Sinusoid sinusoid = pe::Sinusoid::create({.dim = kWidth}).value();
  std::vector<float> tags(count * kWidth);
  pe::fill_table(sinusoid, pe::Positions::of(view(tokens.data(), {count})), view(tags.data(), {count, kWidth}))
      .or_abort();
  std::normal_distribution<float> noise(0, 0.25F);
  for (float& value : tags) value += noise(random);

  std::vector<int32_t> found(count);
  std::vector<int64_t> workspace(count);
  pe::ReorderReport report;
  const auto payload = view(tokens.data(), {count, 1});
  pe::locate(sinusoid, view(tags.data(), {count, kWidth}), view(found.data(), {count}), {.limit = 32768}).or_abort();
  pe::reorder(view(found.data(), {count}), payload, payload, view(workspace.data(), {count}), &report).or_abort();
  std::printf("restored: %s\n", sentence(tokens).c_str());
  return sentence(tokens) == original && report.duplicates == 0 && report.gaps == 0 ? 0 : 1;
}

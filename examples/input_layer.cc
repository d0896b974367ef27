// embed as RoBERTa's whole input layer, from int8 weights to bf16, held to the scalar reference.

#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <cmath>
#include <cstdio>
#include <vector>

namespace pe = posenc;
using pe::view;

int main() {
  constexpr int kVocabulary = 100;
  constexpr int kLength = 16;
  constexpr int kWidth = 64;
  std::vector<int8_t> weights(size_t{kVocabulary} * kWidth);
  std::vector<float> learned(size_t{kLength} * kWidth);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<int8_t>(i * 37 % 127);
  for (size_t i = 0; i < learned.size(); ++i) learned[i] = std::sin(static_cast<float>(i));
  const std::vector<float> row_scales(kVocabulary, 0.01F);
  const std::vector<float> gain(kWidth, 1.5F);
  const int32_t ids[2][4] = {{0, 17, 42, 2}, {0, 99, 2, 1}};  // 1 is padding

  const pe::PositionTable positions{.rows = view(learned.data(), {kLength, kWidth})};
  const auto start = pe::Positions::starting_at(0);
  const auto table = view(weights.data(), {kVocabulary, kWidth});
  const pe::EmbedOptions options{.row_scales = view(row_scales.data(), {kVocabulary}),
                                 .padding_id = 1,
                                 .norm = pe::LayerNorm{.gain = view(gain.data(), {kWidth})}};
  pe::bf16 hidden[2][4][kWidth];
  const auto out = view(&hidden[0][0][0], {2, 4, kWidth});
  pe::embed(positions, start, table, view(&ids[0][0], {2, 4}), out, options).or_abort();

  const auto deviation =
      pe::reference::compare(pe::reference::embed(positions, start, table, view(&ids[0][0], {2, 4}), options), out);
  std::printf("worst error %.1e, %s\n", deviation.error, deviation.ok() ? "within the bound" : "OVER THE BOUND");
  return deviation.ok() ? 0 : 1;
}

// The cases that the documentation reports.

#include "peers.h"
#include "work.h"

namespace posenc::bench {
namespace {

void add_rotations(std::vector<Entry>& entries) {
  const Heads sizes[] = {{1, 8, 64},    {1, 40, 128}, {1, 16, 256},   {8, 64, 64},
                         {32, 40, 128}, {512, 8, 64}, {512, 40, 128}, {4096, 8, 256}};
  for (const DType type : {DType::f32, DType::f16, DType::bf16}) {
    for (const bool in_place : {true, false}) {
      for (const Pairing pairing : {Pairing::half, Pairing::adjacent}) {
        for (const Heads& size : sizes) {
          if (type == DType::bf16 && (!in_place || size.heads != 40)) continue;
          entries.emplace_back(
              [=] { return rotation({size.tokens, size.heads, size.head_dim, type, pairing, in_place}); });
        }
      }
    }
  }
  for (const int64_t tokens : {1, 32, 512}) {
    entries.emplace_back([=] { return with_threads(rotation_of_q_and_k({tokens, 32, 128}, 8)); });
    entries.emplace_back([=] { return multi_axis_rotation({tokens, 16, 128}); });
    for (const int64_t heads : {8, 32}) entries.emplace_back([=] { return cache_write({tokens, heads, 128}); });
  }
  for (const int64_t tokens : {1024, 8192})
    entries.emplace_back([=] { return with_threads(cache_shift({tokens, 8, 128, DType::f16})); });
  for (const int64_t keys : {1024, 4096, 32768}) {
    entries.emplace_back([=] { return with_threads(key_scores({keys, 8, 128, DType::f16}, 32)); });
    entries.emplace_back([=] { return key_scores({keys, 12, 64, DType::f16, Pairing::adjacent}, 12); });
  }
  for (const Schedule schedule : {Schedule::dynamic_ntk, Schedule::yarn, Schedule::llama3, Schedule::longrope}) {
    entries.emplace_back([=] { return creation(schedule); });
  }
}

void add_additive(std::vector<Entry>& entries) {
  for (const TokenRows& shape : {TokenRows{1, 256, 512}, TokenRows{1, 8192, 512}, TokenRows{1, 131072, 128}}) {
    entries.emplace_back([=] { return with_threads(table(shape)); });
    entries.emplace_back([=] { return table_shift(shape); });
  }
  for (const TokenRows& shape : {TokenRows{32, 128, 768}, TokenRows{32, 512, 1024}}) {
    entries.emplace_back([=] { return with_threads(embedding(shape)); });
    entries.emplace_back([=] { return embedding(shape, true); });
  }
  for (const TokenRows& shape : {TokenRows{8, 128, 512}, TokenRows{32, 128, 768}, TokenRows{32, 512, 1024}}) {
    for (const Combine combine : {Combine::add, Combine::multiply, Combine::concat})
      entries.emplace_back([=] { return encoding(shape, combine); });
  }
  entries.emplace_back([] { return encoding({2, 20, 512}, Combine::add, 0.1F); });
  entries.emplace_back([] { return encoding({8, 128, 512}, Combine::complex); });
  for (const int64_t limit : {512, 32768})
    entries.emplace_back([=] { return with_threads(location({1, 1024, 512}, limit)); });
}

}  // namespace

std::vector<Entry> standard_entries() {
  std::vector<Entry> entries;
  add_rotations(entries);
  add_additive(entries);
  for (const Entry& entry : decoder_layer_entries()) entries.push_back(entry);
  return entries;
}

}  // namespace posenc::bench

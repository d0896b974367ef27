// The cases that the documentation reports. A shape is tokens x heads x channels, or batch x tokens x channels.

#include "peers.h"
#include "work.h"

namespace posenc::bench {
namespace {

using cases::Verb;
using Entries = std::vector<Entry>;

constexpr DType kTypes[] = {DType::f32, DType::f16, DType::bf16};

Heads shaped(int64_t tokens, int64_t heads, int64_t head_dim, DType type = DType::f32) {
  return {.tokens = tokens, .heads = heads, .head_dim = head_dim, .type = type};
}

Heads with(Heads shape, Pairing pairing, bool in_place) {
  shape.pairing = pairing;
  shape.in_place = in_place;
  return shape;
}

TokenRows rows(int64_t batch, int64_t tokens, int64_t width, DType type = DType::f32) {
  return {.batch = batch, .tokens = tokens, .width = width, .type = type};
}

void add_rotations_beside_peers(Entries& entries) {
  for (const DType type : kTypes) {
    const Heads sizes[] = {shaped(1, 8, 64, type),     shaped(1, 40, 128, type),  shaped(1, 16, 256, type),
                           shaped(8, 64, 64, type),    shaped(32, 40, 128, type), shaped(512, 8, 64, type),
                           shaped(512, 40, 128, type), shaped(4096, 8, 256, type)};
    for (const bool in_place : {true, false}) {
      for (const Pairing pairing : {Pairing::half, Pairing::adjacent}) {
        for (const Heads& size : sizes) {
          const bool has_no_peer = type == DType::bf16;  // so a few cases will do
          if (!has_no_peer || (in_place && size.heads == 40))
            entries.push_back(rotation(with(size, pairing, in_place)));
        }
      }
    }
  }
  for (const Pairing pairing : {Pairing::half, Pairing::adjacent}) {
    for (Heads quarter : {shaped(1, 32, 128), shaped(32, 16, 256), shaped(512, 8, 64), shaped(512, 32, 128)}) {
      quarter.rotary_dim = quarter.head_dim / 4;
      entries.push_back(rotation(with(quarter, pairing, /*in_place=*/false)));
    }
  }
}

// Every shape in every type. Half the cases are in place, by turns, so that each shape and pairing is timed both ways.
void add_rotation_grid(Entries& entries) {
  const std::pair<int64_t, int64_t> heads_and_sizes[] = {{1, 128}, {4, 256}, {8, 64}, {32, 128}, {64, 64}};
  bool in_place = false;
  for (const Pairing pairing : {Pairing::half, Pairing::adjacent, Pairing::deinterleave}) {
    for (const DType type : kTypes) {
      for (const int64_t tokens : {1, 8, 32, 512, 4096}) {
        for (const auto& [heads, head_dim] : heads_and_sizes) {
          // Few models deinterleave, so that pairing has only the corners and the middle.
          const bool is_between = tokens == 8 || tokens == 512 || heads == 4 || heads == 32;
          if (pairing == Pairing::deinterleave && is_between) continue;
          in_place = !in_place;
          entries.push_back(rotation_beside_plain_loop(with(shaped(tokens, heads, head_dim, type), pairing, in_place)));
        }
      }
    }
  }
}

void add_single_tokens(Entries& entries) {
  for (const ColdInput input : {ColdInput::evicted, ColdInput::just_written}) {
    entries.push_back(cold_rotation(shaped(1, 40, 128), input));
    entries.push_back(cold_rotation(shaped(1, 12, 64), input));
    entries.push_back(cold_rotation(with(shaped(1, 32, 128, DType::f16), Pairing::adjacent, /*in_place=*/true), input));
    entries.push_back(cold_rotation(shaped(1, 8, 128, DType::bf16), input));
  }
  for (const bool in_place : {true, false})
    entries.push_back(checks_and_dispatch(with(shaped(1, 1, kPlainMultiple), Pairing::half, in_place)));
}

void add_cache_work(Entries& entries) {
  for (const int64_t tokens : {1, 32, 512}) {
    entries.push_back(with_threads(rotation_of_q_and_k(shaped(tokens, 32, 128), /*key_heads=*/8)));
    entries.push_back(multi_axis_rotation(shaped(tokens, 16, 128)));
    for (const int64_t heads : {8, 32}) entries.push_back(cache_write(shaped(tokens, heads, 128)));
    for (const DType cached : {DType::f32, DType::f16, DType::bf16, DType::q8_0, DType::q4_0})
      entries.push_back(cache_store({.tokens = tokens, .heads = 8, .head_dim = 128, .out_type = cached}));
  }
  for (const int64_t tokens : {1024, 8192})
    entries.push_back(with_threads(cache_shift(shaped(tokens, 8, 128, DType::f16))));
  for (const int64_t keys : {1024, 4096, 32768}) {
    entries.push_back(with_threads(key_scores(shaped(keys, 8, 128, DType::f16), /*query_heads=*/32)));
    entries.push_back(
        key_scores({.tokens = keys, .heads = 12, .head_dim = 64, .type = DType::f16, .pairing = Pairing::adjacent},
                   /*query_heads=*/12));
  }
  for (const Schedule schedule : {Schedule::dynamic_ntk, Schedule::yarn, Schedule::llama3, Schedule::longrope})
    entries.push_back(creation(schedule));
}

void add_attention(Entries& entries) {
  // Heads, key heads and their size: Llama 3 8B, Llama 3.2 1B, Qwen2.5 0.5B, Qwen3 32B, Gemma 3 1B, SmolLM2 135M,
  // Qwen3 0.6B, Gemma 2 9B, GPT-2 and Llama 2 7B.
  const Cache models[] = {{0, 32, 8, 128}, {0, 32, 8, 64},  {0, 14, 2, 64},  {0, 64, 8, 128}, {0, 4, 1, 256},
                          {0, 9, 3, 64},   {0, 16, 8, 128}, {0, 16, 8, 256}, {0, 12, 12, 64}, {0, 32, 32, 128}};
  const auto sized = [](Cache model, int64_t keys, DType type = DType::f16) {
    model.keys = keys;
    model.type = type;
    return model;
  };
  for (const Cache& model : models) entries.push_back(attention(sized(model, 4096)));
  for (const Cache& model : {models[0], models[2], models[8]}) {
    for (const int64_t keys : {32, 256, 1024, 65536}) entries.push_back(attention(sized(model, keys)));
    for (const DType type : {DType::bf16, DType::q8_0, DType::q4_0})
      entries.push_back(attention(sized(model, 4096, type)));
  }
  entries.push_back(
      attention({.keys = 4096, .heads = 32, .key_heads = 8, .head_dim = 128, .pairing = Pairing::adjacent}));
  entries.push_back(attention({.keys = 4096, .heads = 32, .key_heads = 8, .head_dim = 128, .queries = 8}));
  entries.push_back(attention({.keys = 4096, .heads = 14, .key_heads = 2, .head_dim = 64, .scattered = true}));
  for (const int64_t run : {1, 256}) entries.push_back(attention_through_a_mask(sized(models[0], 8192), run));
  for (const int64_t keys : {4096, 32768}) {
    entries.push_back(attention_on_two_threads(sized(models[4], keys)));
    entries.push_back(attention_on_two_threads({.keys = keys, .heads = 8, .key_heads = 1, .head_dim = 128}));
  }
  for (const bool t5 : {false, true}) entries.push_back(biased_scores(t5, 12, 512));
}

void add_additive_work(Entries& entries) {
  for (const TokenRows& shape : {rows(1, 256, 512), rows(1, 8192, 512), rows(1, 131072, 128)}) {
    entries.push_back(with_threads(table(shape)));
    entries.push_back(table_shift(shape));
  }
  for (const TokenRows& shape : {rows(32, 128, 768), rows(32, 512, 1024)}) {
    entries.push_back(with_threads(embedding(shape)));
    entries.push_back(bert_input_layer(shape));
  }
  entries.push_back(bert_input_layer(rows(1, 128, 768)));
  for (const TokenRows& shape : {rows(8, 128, 512), rows(32, 128, 768), rows(32, 512, 1024)}) {
    for (const Combine combine : {Combine::add, Combine::multiply, Combine::concat})
      entries.push_back(encoding(shape, combine));
  }
  entries.push_back(encoding(rows(32, 1, 512), Combine::add));  // a decode step
  entries.push_back(embedding(rows(32, 1, 512)));
  entries.push_back(encoding(rows(2, 20, 512), Combine::add, /*dropout=*/0.1F));
  entries.push_back(encoding(rows(8, 128, 512), Combine::complex));
  for (const int64_t limit : {512, 32768}) entries.push_back(with_threads(location(rows(1, 1024, 512), limit)));
}

void add_input_layers_beside_plain_loop(Entries& entries) {
  for (const Verb verb : {Verb::embed, Verb::encode}) {
    for (const TokenRows& shape :
         {rows(8, 16, 512), rows(8, 128, 768), rows(8, 128, 768, DType::f16), rows(8, 128, 768, DType::bf16)})
      entries.push_back(input_layer_beside_plain_loop(verb, shape, Phases::computed));
    for (const TokenRows& shape :
         {rows(1, 1, 768), rows(1, 16, 512), rows(1, 128, 768), rows(1, 2048, 1024), rows(4, 128, 512),
          rows(4, 128, 512, DType::f16), rows(4, 128, 512, DType::bf16), rows(32, 128, 768), rows(32, 512, 1024)})
      entries.push_back(input_layer_beside_plain_loop(verb, shape, Phases::borrowed));
  }
}

// Outputs of 64 MiB in f32 and 32 MiB in f16, which the library streams.
void add_misaligned_outputs(Entries& entries) {
  for (const DType type : {DType::f32, DType::f16}) {
    for (const Pairing pairing : {Pairing::half, Pairing::adjacent})
      entries.push_back(misaligned_rotation(with(shaped(4096, 32, 128, type), pairing, /*in_place=*/false)));
    entries.push_back(misaligned_rows(Verb::encode, rows(32, 512, 1024, type)));
    entries.push_back(misaligned_rows(Verb::embed, rows(32, 512, 1024, type)));
    entries.push_back(misaligned_rows(Verb::sinusoid_table, rows(1, 32768, 512, type)));
  }
}

}  // namespace

std::vector<Entry> standard_entries() {
  Entries entries;
  add_rotations_beside_peers(entries);
  add_rotation_grid(entries);
  add_single_tokens(entries);
  add_cache_work(entries);
  add_attention(entries);
  add_additive_work(entries);
  add_input_layers_beside_plain_loop(entries);
  add_misaligned_outputs(entries);
  return entries;
}

}  // namespace posenc::bench

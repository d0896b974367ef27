#pragma once

// Where CPUID reports each feature that Highway compiles a target with. See Intel's manual, volume 2A.

#include <array>
#include <cstdint>
#include <string_view>

namespace posenc::detail::x86 {

// CPUID's answers, by leaf and subleaf, and XCR0, which lists the registers that the OS saves.
enum Word { leaf1_ecx, leaf1_edx, leaf7_ebx, leaf7_ecx, leaf7_1_eax, xcr0, kWordCount };
using Words = std::array<uint32_t, kWordCount>;

struct Feature {
  std::string_view name;  // as in a compiler's target attribute
  Word word;
  int bit;
  uint32_t saved_registers = 0;
};

inline constexpr uint32_t kYmm = 0x06;  // in XCR0: SSE's and AVX's state
inline constexpr uint32_t kZmm = 0xE6;  // and the masks, the upper halves and the upper sixteen

// clang-format off
inline constexpr Feature kFeatures[] = {
    {"sse2", leaf1_edx, 26},
    {"pclmul", leaf1_ecx, 1}, {"ssse3", leaf1_ecx, 9}, {"fma", leaf1_ecx, 12}, {"sse4.1", leaf1_ecx, 19},
    {"sse4.2", leaf1_ecx, 20}, {"aes", leaf1_ecx, 25}, {"avx", leaf1_ecx, 28, kYmm}, {"f16c", leaf1_ecx, 29},
    {"bmi", leaf7_ebx, 3}, {"avx2", leaf7_ebx, 5}, {"bmi2", leaf7_ebx, 8},
    {"avx512f", leaf7_ebx, 16, kZmm}, {"evex512", leaf7_ebx, 16, kZmm}, {"avx512dq", leaf7_ebx, 17},
    {"avx512cd", leaf7_ebx, 28}, {"avx512bw", leaf7_ebx, 30}, {"avx512vl", leaf7_ebx, 31},
    {"avx512vbmi", leaf7_ecx, 1}, {"avx512vbmi2", leaf7_ecx, 6}, {"gfni", leaf7_ecx, 8}, {"vaes", leaf7_ecx, 9},
    {"vpclmulqdq", leaf7_ecx, 10}, {"avx512vnni", leaf7_ecx, 11}, {"avx512bitalg", leaf7_ecx, 12},
    {"avx512vpopcntdq", leaf7_ecx, 14}, {"avx512bf16", leaf7_1_eax, 5}};
// clang-format on

// The bits that a list such as "avx,avx2" needs. In a constant expression, an unknown name does not compile.
constexpr Words bits_of(std::string_view names) {
  Words bits{};
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    const Feature* feature = kFeatures;
    while (feature->name != name) ++feature;
    bits[feature->word] |= uint32_t{1} << feature->bit;
    bits[xcr0] |= feature->saved_registers;
    names.remove_prefix(name.size() + (name.size() < names.size() ? 1 : 0));
  }
  return bits;
}

constexpr bool has_all(const Words& cpu, const Words& needed) {
  for (int word = 0; word < kWordCount; ++word) {
    if ((cpu[word] & needed[word]) != needed[word]) return false;
  }
  return true;
}

}  // namespace posenc::detail::x86

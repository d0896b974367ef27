// Promise 6: one binary for every CPU.

#include <map>

#include "core/x86_features.h"
#include "support.h"

#ifdef POSENC_HAS_LIBHWY
#include <hwy/targets.h>
#endif
#if defined(__x86_64__) && !defined(_MSC_VER)
#include <cpuid.h>
#endif

namespace posenc::test {

TEST_CASE("The targets have their documented names, best first") {
  std::vector<std::string> names;
  for (const Isa& isa : isas()) names.emplace_back(isa.name);
#if defined(POSENC_WITHOUT_AVX512) || (defined(_M_X64) && defined(_MSC_VER) && !defined(__clang__))
  CHECK(names == std::vector<std::string>{"avx2", "baseline"});  // Highway has no AVX-512 under MSVC
#elif defined(__x86_64__)
  CHECK(names == std::vector<std::string>{"avx512bf16", "avx512", "avx2", "baseline"});
#else
  if (names.front() == "neonbf16") names.erase(names.begin());  // needs GCC 13.2 or Clang 17
  CHECK(names == std::vector<std::string>{"neon", "baseline"});
#endif
  CHECK(isas().back().supported);
}

TEST_CASE("A target is chosen by name, and a bad name changes nothing") {
  succeeds(set_isa("baseline"));
  refused(set_isa("avx1024"), StatusCode::invalid_argument, "'avx1024'");
  for (const Isa& isa : isas()) {
    if (!isa.supported) refused(set_isa(isa.name), StatusCode::unsupported, "this CPU lacks");
  }
  CHECK(std::string(active_isa().value()) == "baseline");
  on_every_isa([] {});
}

#ifdef bit_AVX512BF16
TEST_CASE("Each x86 feature has the bit that the compiler's header gives it, and needs its registers saved") {
  using namespace detail::x86;
  constexpr Words kAvx2 = {bit_PCLMUL | bit_SSSE3 | bit_FMA | bit_SSE4_1 | bit_SSE4_2 | bit_AES | bit_AVX | bit_F16C,
                           bit_SSE2,
                           bit_BMI | bit_AVX2 | bit_BMI2,
                           0,
                           0,
                           0b110};
  constexpr Words kAvx512 = {0, 0, bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW,
                             0, 0, 0b11100110};
  constexpr uint32_t kIceLake = bit_VPCLMULQDQ | bit_AVX512VBMI | bit_AVX512VBMI2 | bit_VAES | bit_AVX512VNNI |
                                bit_AVX512BITALG | bit_AVX512VPOPCNTDQ | bit_GFNI;
  CHECK(bits_of("sse2,ssse3,sse4.1,sse4.2,pclmul,aes,avx,avx2,bmi,bmi2,fma,f16c") == kAvx2);
  CHECK(bits_of("avx512f,avx512cd,avx512vl,avx512dq,avx512bw,evex512") == kAvx512);
  CHECK(bits_of("vpclmulqdq,avx512vbmi,avx512vbmi2,vaes,avx512vnni,avx512bitalg,avx512vpopcntdq,gfni,avx512bf16") ==
        Words{0, 0, 0, kIceLake, bit_AVX512BF16, 0});

  Words cpu = kAvx512;
  CHECK(has_all(cpu, bits_of("avx512f,avx512bw")));
  CHECK(!has_all(cpu, bits_of("avx512f,avx512bf16")));
  cpu[xcr0] = kAvx2[xcr0];
  CHECK(!has_all(cpu, bits_of("avx512f")));
}
#endif

#ifdef POSENC_HAS_LIBHWY
TEST_CASE("A target is supported where Highway's library says so") {
  const std::map<std::string, int64_t> highways = {{"avx512bf16", HWY_AVX3_ZEN4 | HWY_AVX3_SPR},
                                                   {"avx512", HWY_AVX3},
                                                   {"avx2", HWY_AVX2},
                                                   {"neonbf16", HWY_NEON_BF16},
                                                   {"neon", HWY_NEON},
                                                   {"baseline", ~int64_t{0}}};
  for (const Isa& isa : isas()) {
    CAPTURE(isa.name);
    CHECK(isa.supported == ((hwy::SupportedTargets() & highways.at(isa.name)) != 0));
  }
}

TEST_CASE("A host that uses Highway keeps its own dispatch") {
  hwy::ChosenTarget& hosts = hwy::GetChosenTarget();
  hosts.Update(HWY_STATIC_TARGET);
  const size_t chosen = hosts.GetIndex();
  on_every_isa([] { succeeds(cases::draw(Verb::rotate, 1).run()); });
  CHECK(hosts.GetIndex() == chosen);
  hosts.DeInit();
}
#endif

}  // namespace posenc::test

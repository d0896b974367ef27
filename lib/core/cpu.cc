#include "core/cpu.h"

#include "core/highway_targets.h"

#include <hwy/highway.h>

#if HWY_ARCH_X86
#include "core/x86_features.h"
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#elif defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace posenc::detail {

#if HWY_ARCH_X86
namespace {

struct CpuId {
  uint32_t eax, ebx, ecx, edx;
};

CpuId cpuid(int leaf, int subleaf) {
  CpuId answer{};
#ifdef _MSC_VER
  __cpuidex(reinterpret_cast<int*>(&answer), leaf, subleaf);
#else
  __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
#endif
  return answer;
}

uint32_t read_xcr0() {
#if HWY_COMPILER_MSVC
  return static_cast<uint32_t>(_xgetbv(0));
#else
  uint32_t low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
#endif
}

x86::Words read_cpu() {
  constexpr uint32_t kOsHasXcr0 = 1 << 27;  // OSXSAVE
  const CpuId basic = cpuid(1, 0);
  const CpuId extended = cpuid(0, 0).eax >= 7 ? cpuid(7, 0) : CpuId{};  // each eax is the last leaf or subleaf
  x86::Words cpu{};
  cpu[x86::leaf1_ecx] = basic.ecx;
  cpu[x86::leaf1_edx] = basic.edx;
  cpu[x86::leaf7_ebx] = extended.ebx;
  cpu[x86::leaf7_ecx] = extended.ecx;
  cpu[x86::leaf7_1_eax] = extended.eax >= 1 ? cpuid(7, 1).eax : 0;
  cpu[x86::xcr0] = (basic.ecx & kOsHasXcr0) != 0 ? read_xcr0() : 0;
  return cpu;
}

}  // namespace

// A target needs the very features that Highway compiles it with.
int64_t cpu_targets() {
  const x86::Words cpu = read_cpu();
  int64_t targets = 0;
#define POSENC_ADD_IF_IT_RUNS(name, target, ...)                                                        \
  if (constexpr x86::Words kNeeded = x86::bits_of(HWY_TARGET_STR_##target); x86::has_all(cpu, kNeeded)) \
    targets |= HWY_##target;
  POSENC_TARGETS(POSENC_ADD_IF_IT_RUNS, )
  return targets;
}
#else
int64_t cpu_targets() {
#if defined(__linux__)
  constexpr uint64_t kBf16 = 1 << 14;  // HWCAP2_BF16, which older headers lack
  constexpr uint64_t kHalfAndDot = HWCAP_ASIMDHP | HWCAP_ASIMDDP;
  const bool aes = (getauxval(AT_HWCAP) & HWCAP_AES) != 0;
  const bool bf16 = (getauxval(AT_HWCAP) & kHalfAndDot) == kHalfAndDot && (getauxval(AT_HWCAP2) & kBf16) != 0;
#elif defined(__APPLE__)
  // Every Apple CPU has AES, and each with bf16 has all else that its target uses.
  int answer = 0;
  size_t bytes = sizeof answer;
  const bool aes = true;
  const bool bf16 = sysctlbyname("hw.optional.arm.FEAT_BF16", &answer, &bytes, nullptr, 0) == 0 && answer != 0;
#else
  const bool aes = false;
  const bool bf16 = false;
#endif
  return HWY_NEON_WITHOUT_AES | (aes ? HWY_NEON : 0) | (aes && bf16 ? HWY_NEON_BF16 : 0);
}
#endif

}  // namespace posenc::detail

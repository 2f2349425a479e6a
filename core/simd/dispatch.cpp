#include "base/platform.hpp"
#include "simd/kernels.hpp"

namespace lexarray::simd {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
// Whether AVX2 and AVX-512 can be used.
std::pair<bool, bool> detect() {
#if defined(LEXARRAY_MSVC)
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    const auto has = [](uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; };
    const uint64_t saved = has(basic[2], 1 << 27) ? _xgetbv(0) : 0;  // registers that the OS saves
    const bool wide = has(saved, 0x6) && has(basic[2], 1 << 12) && has(extended[1], 1 << 3 | 1 << 5);
    return {wide, wide && has(saved, 0xE0) && has(extended[1], 1 << 16 | 1 << 17 | 1 << 30 | 1u << 31)};
#else
    __builtin_cpu_init();
    const bool wide = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
    return {wide, wide && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")};
#endif
}
#endif

std::atomic<const Kernels*> chosen{available()[0]};

}  // namespace

const Kernels* const* available() {
    static const auto found = [] {
        std::array<const Kernels*, 5> list{};
        size_t count = 0;
#if defined(__x86_64__) || defined(_M_X64)
        const auto [has_avx2, has_avx512] = detect();
        if (has_avx512) list[count++] = &avx512;
        if (has_avx2) list[count++] = &avx2;
        list[count++] = &sse2;
#elif defined(__aarch64__) || defined(_M_ARM64)
        list[count++] = &neon;
#endif
        list[count] = &portable;
        return list;
    }();
    return found.data();
}

const Kernels& active() { return *chosen.load(); }
void activate(const Kernels& kernels) { chosen = &kernels; }

}  // namespace lexarray::simd

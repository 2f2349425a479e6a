// The few operations that compilers spell differently.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define LEXARRAY_MSVC 1
#endif

namespace lexarray {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "lexarray needs a 64-bit little-endian processor");

template <class T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

inline void prefetch([[maybe_unused]] const void* address) {
#if !defined(LEXARRAY_MSVC)
    __builtin_prefetch(address);
#elif defined(_M_X64)
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// Both halves of the 128-bit product, folded together.
inline uint64_t fold_multiply(uint64_t a, uint64_t b) {
#if defined(LEXARRAY_MSVC)
    return (a * b) ^ __umulh(a, b);
#else
    const __uint128_t product = __uint128_t(a) * b;
    return uint64_t(product) ^ uint64_t(product >> 64);
#endif
}

inline uint64_t swap_bytes(uint64_t value) {
#if defined(LEXARRAY_MSVC)
    return _byteswap_uint64(value);
#else
    return __builtin_bswap64(value);
#endif
}

}  // namespace lexarray

// What the whole core uses: the standard library, error checks, and the operations that differ between compilers.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define LEXARRAY_MSVC 1
#endif

namespace lexarray {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "lexarray needs a 64-bit little-endian processor");

// For input that is malformed or exceeds a limit, which a user or a damaged file can supply. Python sees InputError.
// Inlining is forced because hot loops call it.
[[gnu::always_inline]] inline void reject_if(bool condition, const char* message) {
    if (condition) throw std::invalid_argument(message);
}

// For what only a bug in lexarray can cause. Python sees RuntimeError.
[[gnu::always_inline]] inline void bug_if(bool condition, const char* message) {
    if (condition) throw std::logic_error(message);
}

template <class T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

// Gives atomic access to an item of a plain array. Apple's library lacks std::atomic_ref.
template <class T>
std::atomic<T>& as_atomic(const T& cell) {
    static_assert(sizeof(std::atomic<T>) == sizeof(T) && std::atomic<T>::is_always_lock_free);
    return reinterpret_cast<std::atomic<T>&>(const_cast<T&>(cell));
}

inline void prefetch([[maybe_unused]] const void* address) {
#if !defined(LEXARRAY_MSVC)
    __builtin_prefetch(address);
#elif defined(_M_X64)
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// Returns the XOR of the two halves of the 128-bit product.
inline uint64_t fold_multiply(uint64_t a, uint64_t b) {
#if defined(LEXARRAY_MSVC)
    return (a * b) ^ __umulh(a, b);
#else
    const __uint128_t product = __uint128_t(a) * b;
    return uint64_t(product) ^ uint64_t(product >> 64);
#endif
}

// Calls use(at) for each `at` below `count` for which test(at) is true. The results of 64 tests go into a bit mask
// first, so there is no branch to mispredict, and no store whose address waits for a load.
template <class Test, class Use>
void for_each_where(size_t count, Test test, Use use) {
    for (size_t first = 0; first < count; first += 64) {
        const size_t size = count - first < 64 ? count - first : 64;
        uint64_t mask = 0;
        for (size_t at = size; at-- > 0;) mask = mask * 2 + test(first + at);
        for (; mask; mask &= mask - 1) use(first + size_t(std::countr_zero(mask)));
    }
}

inline uint64_t swap_bytes(uint64_t value) {
#if defined(LEXARRAY_MSVC)
    return _byteswap_uint64(value);
#else
    return __builtin_bswap64(value);
#endif
}

// Requests exclusive ownership of the cache line, which a later store would otherwise have to wait for.
inline void prefetch_to_write(const void* address) {
#if defined(__GNUC__) && defined(__x86_64__)
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#elif defined(__GNUC__)
    __builtin_prefetch(address, 1);
#else
    prefetch(address);
#endif
}

}  // namespace lexarray

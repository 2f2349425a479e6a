#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>

#include "simd/float_loops.hpp"
#include "simd/integer_loops.hpp"
#include "simd/network_loops.hpp"

namespace lexarray::simd {
namespace {

uint64_t gaps(const uint8_t* bytes) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; at += 16) {
        const __m128i chunk = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
        bits |= uint64_t(_mm_movemask_epi8(_mm_cmpeq_epi8(chunk, _mm_set1_epi8(-1)))) << at;
    }
    return bits;
}

struct Bytes {
    using Vector = __m128i;
    static constexpr size_t lanes = 16;
    static Vector load(const uint8_t* from) { return _mm_loadu_si128(reinterpret_cast<const Vector*>(from)); }
    // Only signed bytes can be compared, so the range is moved to start at -128.
    static Vector between(Vector bytes, uint8_t low, uint8_t high) {
        if (low == high) return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(char(low)));
        return _mm_cmpgt_epi8(_mm_set1_epi8(char(high - low - 127)),
                              _mm_add_epi8(bytes, _mm_set1_epi8(char(128 - low))));
    }
    static Vector both(Vector a, Vector b) { return _mm_and_si128(a, b); }
    static Vector either(Vector a, Vector b) { return _mm_or_si128(a, b); }
    static uint64_t bits(Vector mask) { return uint32_t(_mm_movemask_epi8(mask)); }
};

struct Floats {
    using Vector = __m128;
    static constexpr size_t lanes = 4, registers = 16;
    static Vector all(float value) { return _mm_set1_ps(value); }
    static Vector load(const float* from) { return _mm_loadu_ps(from); }
    static void store(float* to, Vector value) { _mm_storeu_ps(to, value); }
    static Vector add(Vector a, Vector b) { return _mm_add_ps(a, b); }
    static Vector multiply(Vector a, Vector b) { return _mm_mul_ps(a, b); }
    static Vector multiply_add(Vector a, Vector b, Vector c) { return add(multiply(a, b), c); }
    static Vector divide(Vector a, Vector b) { return _mm_div_ps(a, b); }
    static Vector clamp(Vector value, Vector low, Vector high) { return _mm_min_ps(_mm_max_ps(value, low), high); }
    static Vector inverse_root(Vector value) { return _mm_rsqrt_ps(value); }
    static Vector power_of_two(Vector value) { return _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(value), 23)); }
    static float sum(Vector value) {
        value = add(value, _mm_movehl_ps(value, value));
        return _mm_cvtss_f32(_mm_add_ss(value, _mm_shuffle_ps(value, value, 1)));
    }
};

}  // namespace

// SSE2 has neither a byte shuffle nor an unsigned minimum, so mapping and sorting stay scalar.
const Kernels sse2{"sse2", map_bytes,      find_edges<gaps>,          find_chunks<Bytes>,         sort_by_rank,
                   24,     find_changes<>, Training<Floats>::kernels, Networks<Floats>::kernels()};

}  // namespace lexarray::simd
#endif

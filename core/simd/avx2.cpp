#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>

#include "simd/float_loops.hpp"
#include "simd/integer_loops.hpp"
#include "simd/network_loops.hpp"

namespace lexarray::simd {
namespace {

__m256i load32(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
uint64_t equal_bits(__m256i bytes, uint8_t byte) {
    return uint32_t(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(char(byte)))));
}

size_t map_ascii(const uint8_t* from, size_t size, const uint8_t* table, uint8_t* to) {
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        const __m256i bytes = load32(from + at);
        __m256i mapped = _mm256_setzero_si256();
        for (int row = 0; row < 128; row += 16) {
            // A shuffle yields zero where the index has its top bit set, which is so for all bytes of other rows.
            const __m256i index =
                _mm256_adds_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(char(row))), _mm256_set1_epi8(0x70));
            const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table + row));
            mapped = _mm256_or_si256(mapped, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), index));
        }
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + at), mapped);
        if (const uint64_t slow = equal_bits(mapped, slow_byte) | uint32_t(_mm256_movemask_epi8(bytes)))
            return at + lowest_bit(slow);
    }
    return at + map_bytes(from + at, size - at, table, to + at);
}

uint64_t gaps(const uint8_t* bytes) {
    return equal_bits(load32(bytes), 0xFF) | equal_bits(load32(bytes + 32), 0xFF) << 32;
}

uint64_t changes(const uint32_t* ids, uint32_t bits) {
    uint64_t same = 0;
    for (int at = 0; at < 64; at += 8) {
        const __m256i difference = _mm256_xor_si256(load32(ids + at), load32(ids + at + 1));
        const __m256i equal =
            _mm256_cmpeq_epi32(_mm256_and_si256(difference, _mm256_set1_epi32(int(bits))), _mm256_setzero_si256());
        same |= uint64_t(_mm256_movemask_ps(_mm256_castsi256_ps(equal))) << at;
    }
    return ~same;
}

struct Ids {
    using Vector = __m256i;
    static constexpr int lanes = 8;
    static Vector load(const uint32_t* from) { return load32(from); }
    static void store(uint32_t* to, Vector ids) { _mm256_storeu_si256(reinterpret_cast<Vector*>(to), ids); }
    static Vector smaller(Vector a, Vector b) { return _mm256_min_epu32(a, b); }
    static Vector larger(Vector a, Vector b) { return _mm256_max_epu32(a, b); }
    template <int Xor>
    static Vector partners(Vector ids) {
        const Vector order = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        return _mm256_permutevar8x32_epi32(ids, _mm256_xor_si256(order, _mm256_set1_epi32(Xor)));
    }
    template <int Xor>
    static Vector exchange(Vector ids) {
        constexpr int upper = Bitonic<Ids>::upper_lanes(Xor);
        const Vector other = partners<Xor>(ids);
        return _mm256_blend_epi32(smaller(ids, other), larger(ids, other), upper);
    }
};

struct Bytes {
    using Vector = __m256i;
    static constexpr size_t lanes = 32;
    static Vector load(const uint8_t* from) { return _mm256_loadu_si256(reinterpret_cast<const Vector*>(from)); }
    // Only signed bytes can be compared, so the range is moved to start at -128.
    static Vector between(Vector bytes, uint8_t low, uint8_t high) {
        if (low == high) return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(char(low)));
        if (low == 0x80) return _mm256_cmpgt_epi8(_mm256_set1_epi8(char(high + 1)), bytes);
        return _mm256_cmpgt_epi8(_mm256_set1_epi8(char(high - low - 127)),
                                 _mm256_add_epi8(bytes, _mm256_set1_epi8(char(128 - low))));
    }
    static Vector both(Vector a, Vector b) { return _mm256_and_si256(a, b); }
    static Vector either(Vector a, Vector b) { return _mm256_or_si256(a, b); }
    static uint64_t bits(Vector mask) { return uint32_t(_mm256_movemask_epi8(mask)); }
};

struct Floats {
    using Vector = __m256;
    static constexpr size_t lanes = 8, registers = 16;
    static Vector all(float value) { return _mm256_set1_ps(value); }
    static Vector load(const float* from) { return _mm256_loadu_ps(from); }
    static void store(float* to, Vector value) { _mm256_storeu_ps(to, value); }
    static Vector add(Vector a, Vector b) { return _mm256_add_ps(a, b); }
    static Vector multiply(Vector a, Vector b) { return _mm256_mul_ps(a, b); }
    static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
    static Vector divide(Vector a, Vector b) { return _mm256_div_ps(a, b); }
    static Vector clamp(Vector value, Vector low, Vector high) {
        return _mm256_min_ps(_mm256_max_ps(value, low), high);
    }
    static Vector inverse_root(Vector value) { return _mm256_rsqrt_ps(value); }
    static Vector power_of_two(Vector value) {
        return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(value), 23));
    }
    static float sum(Vector value) {
        __m128 half = _mm_add_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));
        half = _mm_add_ps(half, _mm_movehl_ps(half, half));
        return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
    }
};

}  // namespace

const Kernels avx2{"avx2",
                   map_ascii,
                   find_edges<gaps>,
                   find_chunks<Bytes>,
                   Bitonic<Ids>::sort,
                   1024,
                   find_changes<changes>,
                   Training<Floats>::kernels,
                   Networks<Floats>::kernels()};

}  // namespace lexarray::simd
#endif

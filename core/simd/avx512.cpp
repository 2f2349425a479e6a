#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>

#include "simd/float_loops.hpp"
#include "simd/integer_loops.hpp"
#include "simd/network_loops.hpp"
#if !defined(_MSC_VER)
#include "simd/bfloat16_product.hpp"
#endif

namespace lexarray::simd {
namespace {

__m512i lane_numbers() { return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); }

size_t map_ascii(const uint8_t* from, size_t size, const uint8_t* table, uint8_t* to) {
    // The table is 64 pairs of bytes: pick each byte's pair, then its half.
    const __m512i low = _mm512_loadu_si512(table), high = _mm512_loadu_si512(table + 64);
    const auto look_up = [&](__m512i bytes) {
        const __m512i pairs = _mm512_permutex2var_epi16(low, _mm512_srli_epi16(bytes, 1), high);
        return _mm512_srlv_epi16(pairs, _mm512_slli_epi16(_mm512_and_si512(bytes, _mm512_set1_epi16(1)), 3));
    };
    for (size_t at = 0; at < size; at += 64) {
        const uint64_t present = size - at >= 64 ? ~uint64_t{0} : (uint64_t{1} << (size - at)) - 1;
        const __m512i bytes = _mm512_maskz_loadu_epi8(present, from + at);
        const __m512i odd = _mm512_slli_epi16(look_up(_mm512_srli_epi16(bytes, 8)), 8);
        const __m512i mapped = _mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, look_up(bytes), odd);
        _mm512_storeu_si512(to + at, mapped);
        const uint64_t slow = _mm512_cmpeq_epi8_mask(mapped, _mm512_set1_epi8(char(slow_byte)));
        if (const uint64_t stops = slow | _mm512_movepi8_mask(bytes) | ~present) return at + lowest_bit(stops);
    }
    return size;
}

uint64_t gaps(const uint8_t* bytes) { return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(-1)); }

uint32_t* compress_bits(uint64_t bits, uint32_t base, uint32_t* out) {
    for (uint32_t at = 0; at < 64; at += 16) {
        const auto chosen = __mmask16(bits >> at);
        const __m512i positions = _mm512_add_epi32(lane_numbers(), _mm512_set1_epi32(int(base + at)));
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(chosen, positions));
        out += _mm_popcnt_u32(chosen);
    }
    return out;
}

uint64_t changes(const uint32_t* ids, uint32_t bits) {
    uint64_t changed = 0;
    for (int at = 0; at < 64; at += 16) {
        const __m512i difference = _mm512_xor_si512(_mm512_loadu_si512(ids + at), _mm512_loadu_si512(ids + at + 1));
        changed |= uint64_t(_mm512_test_epi32_mask(difference, _mm512_set1_epi32(int(bits)))) << at;
    }
    return changed;
}

struct Ids {
    using Vector = __m512i;
    static constexpr int lanes = 16;
    static Vector load(const uint32_t* from) { return _mm512_loadu_si512(from); }
    static void store(uint32_t* to, Vector ids) { _mm512_storeu_si512(to, ids); }
    static Vector smaller(Vector a, Vector b) { return _mm512_min_epu32(a, b); }
    static Vector larger(Vector a, Vector b) { return _mm512_max_epu32(a, b); }
    template <int Xor>
    static Vector partners(Vector ids) {
        return _mm512_permutexvar_epi32(_mm512_xor_si512(lane_numbers(), _mm512_set1_epi32(Xor)), ids);
    }
    template <int Xor>
    static Vector exchange(Vector ids) {
        constexpr auto upper = __mmask16(Bitonic<Ids>::upper_lanes(Xor));
        const Vector other = partners<Xor>(ids);
        return _mm512_mask_max_epu32(smaller(ids, other), upper, ids, other);
    }
};

struct Bytes {
    static constexpr size_t lanes = 64;
    static __m512i load(const uint8_t* from) { return _mm512_loadu_si512(from); }
    static uint64_t between(__m512i bytes, uint8_t low, uint8_t high) {
        return _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(char(low))),
                                      _mm512_set1_epi8(char(high - low)));
    }
    static uint64_t both(uint64_t a, uint64_t b) { return a & b; }
    static uint64_t either(uint64_t a, uint64_t b) { return a | b; }
    static uint64_t bits(uint64_t mask) { return mask; }
};

struct Floats {
    using Vector = __m512;
    static constexpr size_t lanes = 16, registers = 32;
    static Vector all(float value) { return _mm512_set1_ps(value); }
    static Vector load(const float* from) { return _mm512_loadu_ps(from); }
    static void store(float* to, Vector value) { _mm512_storeu_ps(to, value); }
    static Vector add(Vector a, Vector b) { return _mm512_add_ps(a, b); }
    static Vector multiply(Vector a, Vector b) { return _mm512_mul_ps(a, b); }
    static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
    static Vector divide(Vector a, Vector b) { return _mm512_div_ps(a, b); }
    static Vector clamp(Vector value, Vector low, Vector high) {
        return _mm512_min_ps(_mm512_max_ps(value, low), high);
    }
    static Vector inverse_root(Vector value) { return _mm512_rsqrt14_ps(value); }
    static Vector power_of_two(Vector value) {
        return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(value), 23));
    }
    static float sum(Vector value) { return _mm512_reduce_add_ps(value); }
};

}  // namespace

constexpr auto edges = find_edges<gaps, compress_bits>;
constexpr auto chunks = find_chunks<Bytes, compress_bits>;
constexpr auto changed = find_changes<changes, compress_bits>;
#if defined(_MSC_VER)
constexpr auto networks = Networks<Floats>::kernels();
#else
constexpr auto networks = Networks<Floats>::kernels(Bfloat16Product::multiply);
#endif
const Kernels avx512{"avx512", map_ascii, edges, chunks, Bitonic<Ids>::sort, 4096, changed, Training<Floats>::kernels,
                     networks};

}  // namespace lexarray::simd
#endif

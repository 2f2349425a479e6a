#if defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>

#include "simd/float_loops.hpp"
#include "simd/integer_loops.hpp"
#include "simd/network_loops.hpp"

namespace lexarray::simd {
namespace {

size_t map_ascii(const uint8_t* from, size_t size, const uint8_t* table, uint8_t* to) {
    const uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + 64);
    const uint8x16_t slow = vdupq_n_u8(slow_byte);
    size_t at = 0;
    for (; at + 16 <= size; at += 16) {
        // An index past a table leaves the lane alone, so bytes that are not ASCII stay slow.
        const uint8x16_t bytes = vld1q_u8(from + at);
        const uint8x16_t mapped = vqtbx4q_u8(vqtbx4q_u8(slow, low, bytes), high, veorq_u8(bytes, vdupq_n_u8(64)));
        vst1q_u8(to + at, mapped);
        const uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(vceqq_u8(mapped, slow)), 4);
        if (const uint64_t stops = vget_lane_u64(vreinterpret_u64_u8(nibbles), 0)) return at + lowest_bit(stops) / 4;
    }
    return at + map_bytes(from + at, size - at, table, to + at);
}

uint64_t gaps(const uint8_t* bytes) {
    const uint8x16_t bit_values = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    const auto bits = [&](int at) { return vandq_u8(vceqq_u8(vld1q_u8(bytes + at), vdupq_n_u8(0xFF)), bit_values); };
    const uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits(0), bits(16)), vpaddq_u8(bits(32), bits(48)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

struct Bytes {
    using Vector = uint8x16_t;
    static constexpr size_t lanes = 16;
    static Vector load(const uint8_t* from) { return vld1q_u8(from); }
    static Vector between(Vector bytes, uint8_t low, uint8_t high) {
        return vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(low)), vdupq_n_u8(uint8_t(high - low)));
    }
    static Vector both(Vector a, Vector b) { return vandq_u8(a, b); }
    static Vector either(Vector a, Vector b) { return vorrq_u8(a, b); }
    static uint64_t bits(Vector mask) {
        const Vector values = vandq_u8(mask, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
        return vaddv_u8(vget_low_u8(values)) | uint64_t(vaddv_u8(vget_high_u8(values))) << 8;
    }
};

struct Floats {
    using Vector = float32x4_t;
    static constexpr size_t lanes = 4, registers = 32;
    static Vector all(float value) { return vdupq_n_f32(value); }
    static Vector load(const float* from) { return vld1q_f32(from); }
    static void store(float* to, Vector value) { vst1q_f32(to, value); }
    static Vector add(Vector a, Vector b) { return vaddq_f32(a, b); }
    static Vector multiply(Vector a, Vector b) { return vmulq_f32(a, b); }
    static Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f32(c, a, b); }
    static Vector divide(Vector a, Vector b) { return vdivq_f32(a, b); }
    static Vector clamp(Vector value, Vector low, Vector high) { return vminq_f32(vmaxq_f32(value, low), high); }
    static Vector inverse_root(Vector value) {
        const Vector rough = vrsqrteq_f32(value);
        return multiply(rough, vrsqrtsq_f32(multiply(value, rough), rough));
    }
    static Vector power_of_two(Vector value) {
        return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(value), 23));
    }
    static float sum(Vector value) { return vaddvq_f32(value); }
};

}  // namespace

const Kernels neon{"neon", map_ascii,      find_edges<gaps>,          find_chunks<Bytes>,         sort_by_rank,
                   24,     find_changes<>, Training<Floats>::kernels, Networks<Floats>::kernels()};

}  // namespace lexarray::simd
#endif

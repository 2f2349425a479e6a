#include <math.h>

#include "simd/float_loops.hpp"
#include "simd/integer_loops.hpp"
#include "simd/network_loops.hpp"

namespace lexarray::simd {
namespace {

uint64_t gaps(const uint8_t* bytes) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; ++at) bits |= uint64_t(bytes[at] == 0xFF) << at;
    return bits;
}

struct Bytes {
    static constexpr size_t lanes = 1;
    static uint8_t load(const uint8_t* from) { return *from; }
    static bool between(uint8_t byte, uint8_t low, uint8_t high) { return uint8_t(byte - low) <= high - low; }
    static bool both(bool a, bool b) { return a & b; }
    static bool either(bool a, bool b) { return a | b; }
    static uint64_t bits(bool mask) { return mask; }
};

struct Floats {
    using Vector = float;
    static constexpr size_t lanes = 1, registers = 16;
    static float all(float value) { return value; }
    static float load(const float* from) { return *from; }
    static void store(float* to, float value) { *to = value; }
    static float add(float a, float b) { return a + b; }
    static float multiply(float a, float b) { return a * b; }
    static float multiply_add(float a, float b, float c) { return a * b + c; }
    static float divide(float a, float b) { return a / b; }
    static float clamp(float value, float low, float high) { return value < low ? low : value > high ? high : value; }
    static float inverse_root(float value) { return 1 / sqrtf(value); }
    static float power_of_two(float value) {
        uint32_t bits;
        memcpy(&bits, &value, 4);
        bits <<= 23;
        memcpy(&value, &bits, 4);
        return value;
    }
    static float sum(float value) { return value; }
};

}  // namespace

const Kernels portable{"portable", map_bytes,      find_edges<gaps>,          find_chunks<Bytes>,         sort_by_rank,
                       24,         find_changes<>, Training<Floats>::kernels, Networks<Floats>::kernels()};

}  // namespace lexarray::simd

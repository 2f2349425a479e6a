// The text and sorting kernels that the instruction sets share. Each including file compiles a private copy.
#pragma once

#include "simd/kernels.hpp"

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#elif defined(__BMI__)
#include <immintrin.h>
#endif

namespace lexarray::simd {
namespace {

inline unsigned lowest_bit(uint64_t bits) {
#if defined(_MSC_VER) && !defined(__clang__)
    unsigned long index;
    _BitScanForward64(&index, bits);
    return index;
#else
    return unsigned(__builtin_ctzll(bits));
#endif
}

// Like lowest_bit, but `bits` may be 0.
inline unsigned lowest_bit_or_any(uint64_t bits) {
#if defined(__BMI__)
    return unsigned(_tzcnt_u64(bits));
#else
    return lowest_bit(bits | uint64_t{1} << 63);
#endif
}

inline unsigned count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return unsigned(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

inline size_t map_bytes(const uint8_t* from, size_t size, const uint8_t* table, uint8_t* to) {
    size_t at = 0;
    while (at < size && from[at] < 128 && (to[at] = table[from[at]]) != slow_byte) ++at;
    return at;
}

// Writes the set bits' positions, always eight at a time: a loop that stops exactly would be mispredicted.
inline uint32_t* write_bits(uint64_t bits, uint32_t base, uint32_t* out) {
    uint32_t* end = out + count_bits(bits);
    // Without `volatile`, GCC assembles a vector from the eight values, which is slower than storing them.
    for (volatile uint32_t* to = out; to < end; to += 8)
        for (int at = 0; at < 8; ++at, bits &= bits - 1) to[at] = base + lowest_bit_or_any(bits);
    return end;
}

// `Gaps` returns a mask of the gap bytes among 64 bytes.
template <uint64_t Gaps(const uint8_t*), uint32_t* Write(uint64_t, uint32_t, uint32_t*) = write_bits>
size_t find_edges(const uint8_t* bytes, size_t first, size_t last, uint32_t* edges) {
    uint32_t* out = edges;
    uint64_t carry = (bytes + first)[-1] == 0xFF;
    for (size_t at = first; at < last; at += 64) {
        const uint64_t gaps = Gaps(bytes + at);
        out = Write(gaps ^ (gaps << 1 | carry), uint32_t(at), out);
        carry = gaps >> 63;
    }
    return size_t(out - edges);
}

// `Bytes` supplies: lanes, load, between(bytes, low, high), which gives a mask, and both, either and bits of masks.
template <class Bytes, uint32_t* Write(uint64_t, uint32_t, uint32_t*) = write_bits>
size_t find_chunks(const uint8_t* bytes, size_t first, size_t last, bool with_punctuation, uint32_t* starts) {
    uint32_t* out = starts;
    for (size_t at = first; at < last; at += 64) {
        uint64_t found = 0;
        for (size_t lane = 0; lane < 64; lane += Bytes::lanes) {
            const auto previous = Bytes::load(bytes + at + lane - 1), own = Bytes::load(bytes + at + lane);
            const auto after = [=](uint8_t low, uint8_t high) { return Bytes::between(previous, low, high); };
            const auto is = [=](uint8_t low, uint8_t high) { return Bytes::between(own, low, high); };
            auto mask = Bytes::both(is(' ', ' '), Bytes::either(after('!', '~'), after(0x80, 0xFE)));
            if (with_punctuation) {
                const auto letter = Bytes::either(Bytes::either(after('a', 'z'), after('A', 'Z')), after(0x80, 0xFE));
                const auto common = Bytes::either(Bytes::either(is('!', '&'), is('(', '/')), is(':', ';'));
                const auto punctuation = Bytes::either(common, Bytes::either(is('?', '?'), is('\n', '\n')));
                mask = Bytes::either(mask, Bytes::both(letter, punctuation));
            }
            found |= Bytes::bits(mask) << lane;
        }
        out = Write(found, uint32_t(at), out);
    }
    return size_t(out - starts);
}

// Returns a mask of those of 64 ids that differ from the next in one of the `bits`.
inline uint64_t changes_one_by_one(const uint32_t* ids, uint32_t bits) {
    uint64_t changed = 0;
    for (int at = 0; at < 64; ++at) changed |= uint64_t(((ids[at] ^ ids[at + 1]) & bits) != 0) << at;
    return changed;
}

template <uint64_t Changes(const uint32_t*, uint32_t) = changes_one_by_one,
          uint32_t* Write(uint64_t, uint32_t, uint32_t*) = write_bits>
size_t find_changes(const uint32_t* ids, size_t size, uint32_t bits, uint32_t* positions) {
    uint32_t* out = positions;
    for (size_t at = 0; at < size; at += 64) {
        const uint64_t present = size - at >= 64 ? ~uint64_t{0} : (uint64_t{1} << (size - at)) - 1;
        out = Write(Changes(ids + at, bits) & present, uint32_t(at), out);
    }
    return size_t(out - positions);
}

// An id's position in the result is the number of ids that sort before it.
inline uint32_t* sort_by_rank(uint32_t* ids, size_t size, uint32_t* spare) {
    for (size_t at = 0; at < size; ++at) {
        uint32_t rank = 0;
        for (size_t other = 0; other < size; ++other) rank += ids[other] < ids[at] + uint64_t(other < at);
        spare[rank] = ids[at];
    }
    return spare;
}

// A bitonic sorting network over vectors of ids. `Ids` supplies: Vector, lanes, load, store, smaller, larger, and two
// functions that pair lane i with lane i ^ Xor: partners<Xor>(v) swaps each pair, exchange<Xor>(v) sorts it.
template <class Ids>
struct Bitonic {
    using Vector = typename Ids::Vector;
    static constexpr int lanes = Ids::lanes;

    template <int Distance>
    static Vector merge_lanes(Vector ids) {
        if constexpr (Distance > 0) ids = merge_lanes<Distance / 2>(Ids::template exchange<Distance>(ids));
        return ids;
    }

    template <int Run = 2>
    static Vector sort_lanes(Vector ids) {
        if constexpr (Run <= lanes)
            ids = sort_lanes<Run * 2>(merge_lanes<Run / 4>(Ids::template exchange<Run - 1>(ids)));
        return ids;
    }

    // Every exchange puts the smaller id first, so vectors past the end can simply be left out.
    static uint32_t* sort(uint32_t* ids, size_t size, uint32_t*) {
        const size_t count = (size + lanes - 1) / lanes;
        for (int lane = 0; lane < lanes; ++lane) ids[size + size_t(lane)] = UINT32_MAX;
        const auto get = [ids](size_t at) { return Ids::load(ids + at * lanes); };
        const auto put = [ids](size_t at, Vector value) { Ids::store(ids + at * lanes, value); };
        for (size_t at = 0; at < count; ++at) put(at, sort_lanes(get(at)));
        for (size_t half = 1; half < count; half *= 2) {
            for (size_t high = half; high < count; high = (high + 1) | half) {
                const size_t low = high ^ (2 * half - 1);
                const Vector a = get(low), b = Ids::template partners<lanes - 1>(get(high));
                put(low, Ids::smaller(a, b));
                put(high, Ids::template partners<lanes - 1>(Ids::larger(a, b)));
            }
            for (size_t step = half / 2; step > 0; step /= 2)
                for (size_t high = step; high < count; high = (high + 1) | step) {
                    const Vector a = get(high ^ step), b = get(high);
                    put(high ^ step, Ids::smaller(a, b));
                    put(high, Ids::larger(a, b));
                }
            for (size_t at = 0; at < count; ++at) put(at, merge_lanes<lanes / 2>(get(at)));
        }
        return ids;
    }

    // The lanes that take the larger id of their pair.
    static constexpr int upper_lanes(int pairing) {
        int mask = 0;
        for (int lane = 0; lane < lanes; ++lane) mask |= (lane > (lane ^ pairing)) << lane;
        return mask;
    }
};

}  // namespace
}  // namespace lexarray::simd

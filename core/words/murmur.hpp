// MurmurHash3 (x86, 32 bits, seed 0): the hash of scikit-learn's HashingVectorizer.
#pragma once

#include "words/token.hpp"

namespace lexarray {

// Reads up to 16 bytes past the token's start or 4 past its end.
inline int32_t murmur3(const uint8_t* bytes, size_t size) {
    const auto scramble = [](uint32_t word) { return std::rotl(word * 0xCC9E2D51u, 15) * 0x1B873593u; };
    const auto absorb = [&](uint32_t state, size_t word) {
        return std::rotl(state ^ scramble(load<uint32_t>(bytes + word * 4)), 13) * 5 + 0xE6546B64u;
    };
    const size_t words = size / 4;
    // Always absorbing two words and picking afterwards beats a loop whose end is mispredicted.
    const uint32_t first = absorb(0, 0), states[3] = {0, first, absorb(first, 1)};
    uint32_t state = states[words < 2 ? words : 2];
    for (size_t word = 2; word < words; ++word) state = absorb(state, word);
    state ^= scramble(load<uint32_t>(bytes + words * 4) & ((1u << size % 4 * 8) - 1)) ^ uint32_t(size);
    state = (state ^ state >> 16) * 0x85EBCA6Bu;
    state = (state ^ state >> 13) * 0xC2B2AE35u;
    return int32_t(state ^ state >> 16);
}

}  // namespace lexarray

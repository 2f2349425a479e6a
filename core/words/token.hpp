// A token as the hash table sees it.
#pragma once

#include "base/buffer.hpp"
#include "words/text.hpp"

namespace lexarray {

// A token's position in the scanner's buffer.
struct Span {
    uint32_t begin, end;
    uint32_t size() const { return end - begin; }
};

// Appends the span of each packed token in bytes[first, last). Returns the position after the last gap byte.
inline size_t append_packed_spans(const uint8_t* bytes, size_t first, size_t last, Buffer<Span>& spans) {
    auto begin = uint32_t(first);
    const auto is_gap = [=](size_t at) { return bytes[first + at] == gap_byte; };
    for_each_where(last - first, is_gap, [&](size_t at) {
        spans.push_back({std::exchange(begin, uint32_t(first + at + 1)), uint32_t(first + at)});
    });
    return begin;
}

// For each size up to 16, the two words that keep that many leading bytes.
inline constexpr auto byte_masks = [] {
    std::array<std::array<uint64_t, 2>, 17> all{};
    for (size_t kept = 0; kept <= 16; ++kept)
        for (size_t at = 0; at < kept; ++at) all[kept][at / 8] |= uint64_t{0xFF} << at % 8 * 8;
    return all;
}();

// Up to 15 bytes lie inline, zero-filled, with the size in the last byte. A longer token keeps
// its address in `low`, and its size under a last byte of 0xFF.
struct Key {
    static constexpr size_t inline_size = 15;
    static constexpr uint64_t long_mark = uint64_t{0xFF} << 56;

    uint64_t low, high;

    bool is_long() const { return high >= long_mark; }
    size_t size() const { return is_long() ? high - long_mark : high >> 56; }

    const char* long_bytes() const { return reinterpret_cast<const char*>(uintptr_t(low)); }

    // Reads 16 bytes at `bytes`, however short the token is.
    static Key of(const uint8_t* bytes, size_t size) {
        if (size > inline_size) return {reinterpret_cast<uintptr_t>(bytes), long_mark | size};
        const uint64_t tail = load<uint64_t>(bytes + 8) & byte_masks[size][1];
        return {load<uint64_t>(bytes) & byte_masks[size][0], tail | uint64_t(size) << 56};
    }

    // For bytes with nothing readable after them.
    static Key of(std::string_view token) {
        if (token.size() > inline_size) return of(reinterpret_cast<const uint8_t*>(token.data()), token.size());
        uint8_t padded[16] = {};
        token.copy(reinterpret_cast<char*>(padded), token.size());
        return of(padded, token.size());
    }
};

// Random in every process, so that an attacker cannot prepare tokens that collide. No id depends on it.
inline const std::array<uint64_t, 3> hash_secret = [] {
    std::random_device source;
    std::array<uint64_t, 3> secret{};
    for (uint64_t& word : secret) word = uint64_t(source()) << 32 | source() | 1;
    return secret;
}();

inline uint64_t mix(uint64_t low, uint64_t high) { return fold_multiply(low ^ hash_secret[0], high ^ hash_secret[1]); }

// Use its top bits.
inline uint64_t keyed_hash(uint64_t low, uint64_t high) { return mix(low, high) * hash_secret[2]; }

inline uint32_t hash_of(Key key) {
    uint64_t low = key.low, high = key.high;
    if (key.is_long()) {
        const char *at = key.long_bytes(), *last = at + key.size() - 16;
        uint64_t state = key.size() * hash_secret[2];
        for (; at < last; at += 16) state = mix(load<uint64_t>(at), load<uint64_t>(at + 8) ^ state);
        low = load<uint64_t>(last);
        high = load<uint64_t>(last + 8) ^ state;
    }
    return uint32_t(keyed_hash(low, high) >> 32);
}

// Lookups run in blocks, so that their cache misses overlap. The fields are separate arrays because a compiler copies a
// struct with wide loads, which stall behind the narrow stores that filled it.
struct Probes {
    static constexpr size_t capacity = 128;
    uint64_t lows[capacity], highs[capacity];
    uint32_t hashes[capacity];

    Key key(size_t at) const { return {lows[at], highs[at]}; }
};

}  // namespace lexarray

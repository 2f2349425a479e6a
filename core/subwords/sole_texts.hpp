// Which words occur in only one text. Texts with the same tokens count as one.
#pragma once

#include "base/machine.hpp"
#include "base/ragged.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

// Mirrored in lexarray.words.counts.
constexpr uint32_t several_texts = 0;

// For each word, a hash of the one text that has it, or `several_texts`. The hash depends on the spellings alone, so
// results from other processes can be merged. A collision only makes two texts count as one.
inline Buffer<uint32_t> sole_texts(const Ragged& texts, const TokenTable& words, Crew& crew) {
    constexpr uint64_t prime = 0x100000001B3, basis = 0xCBF29CE484222325;  // FNV-1a
    constexpr uint32_t unseen = 2;                                         // the hashes are odd
    require_below(texts.values, words.size());
    Buffer<uint64_t> word_hashes(words.size(), basis);
    for (size_t id = 0; id < words.size(); ++id)
        for (const char byte : words.token(id)) word_hashes[id] = (word_hashes[id] ^ uint8_t(byte)) * prime;
    Buffer<uint32_t> sole(words.size(), unseen);
    for (size_t row = 0; row < texts.rows(); ++row) {
        uint64_t state = basis;
        for (const uint32_t id : texts.row(row)) state = (std::rotl(state, 29) ^ word_hashes[id]) * prime;
        const uint32_t hash = uint32_t(state ^ state >> 32) | 1;
        for (const uint32_t id : texts.row(row))
            sole[id] = sole[id] == unseen || sole[id] == hash ? hash : several_texts;
        if (row % 1024 == 0) crew.poll();
    }
    return sole;
}

}  // namespace lexarray::subwords

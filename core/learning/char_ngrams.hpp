// The character n-grams of words, hashed exactly as fastText hashes them.
#pragma once

#include "base/buffer.hpp"

namespace lexarray {

// Appends the buckets of the n-grams of "<word>".
inline void append_char_ngrams(std::string_view word, size_t shortest, size_t longest, uint32_t buckets,
                               Buffer<uint32_t>& out) {
    const std::string text = std::string("<").append(word).append(">");
    const auto continues = [&](size_t at) { return at < text.size() && (text[at] & 0xC0) == 0x80; };
    for (size_t first = 0; first < text.size(); ++first) {
        if (continues(first)) continue;
        uint32_t hash = 2166136261;
        for (size_t at = first, letters = 1; at < text.size() && letters <= longest; ++letters) {
            // FNV-1a, except that fastText extends the sign of each byte.
            do hash = (hash ^ uint32_t(int8_t(text[at++]))) * 16777619;
            while (continues(at));
            const bool bracket_alone = letters == 1 && (first == 0 || at == text.size());
            if (letters >= shortest && !bracket_alone) out.push_back(hash % buckets);
        }
    }
}

}  // namespace lexarray

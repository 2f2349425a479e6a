// The ids of short words that were met lately, for callers that see one text at a time.
#pragma once

#include "subwords/letters.hpp"

namespace lexarray::subwords {

class RecentWords {
public:
    // Appends the word's ids. `encode` does that for a word which is not remembered.
    template <class Encode>
    void append(Letters word, Buffer<uint32_t>& ids, Encode encode) {
        if (word.empty() || word.size() > most_letters) return encode();
        uint32_t hash = 0;
        for (const char32_t letter : word) hash = (hash + letter) * 0x9E3779B1u;
        Entry& entry = entries_[hash >> (32 - bits)];
        if (Letters(entry.letters, entry.size) == word) return ids.append(entry.ids, entry.count);
        const size_t before = ids.size();
        encode();
        if (ids.size() - before > most_ids) return;
        entry.size = uint16_t(word.copy(entry.letters, most_letters));
        entry.count = uint16_t(std::copy(ids.begin() + before, ids.end(), entry.ids) - entry.ids);
    }

private:
    static constexpr size_t bits = 13, most_letters = 12, most_ids = 3;
    struct alignas(64) Entry {
        char32_t letters[most_letters];
        uint32_t ids[most_ids];
        uint16_t size, count;
    };

    std::vector<Entry> entries_{size_t{1} << bits};
};

}  // namespace lexarray::subwords

// The ids of single characters under byte-level BPE, which spare most merges in a script that its vocabulary lacks.
#pragma once

#include "subwords/bpe.hpp"
#include "subwords/tokenizer.hpp"

namespace lexarray::subwords {

// GPT-2 has almost no token with bytes of two Hangul syllables, so a Korean word's ids are mostly those of its
// characters in turn. Any number of threads may share it: each would write the same value to an entry.
class CharacterCache {
public:
    CharacterCache(const Tokenizer& tokenizer, const Bpe& bpe) : tokenizer_(tokenizer), entries_(2 * chars, 0) {
        for (size_t left = 0; left < 256; ++left)
            for (size_t right = 0; right < 256; ++right)
                is_boundary_[left][right] = bpe.never_joins(tokenizer.byte_chars[left], tokenizer.byte_chars[right]);
    }

    // Splits the word wherever no merge can cross. In order, appends the ids of each part that is one character, with
    // or without a leading space, and calls use(part) for the others.
    template <class Use>
    void encode(Chars word, Buffer<uint32_t>& ids, Use use) const {
        for (size_t begin = 0, end = 1; begin < word.size(); ++end) {
            if (end < word.size() && !is_boundary_[last_byte(word[end - 1])][first_byte(word[end])]) continue;
            const Chars part(&word[begin], end - begin);
            begin = end;
            const bool is_spaced = part.size() == 2 && part[0] == ' ';
            if (part.size() > 1u + is_spaced || part.back() >= chars ||
                !append_cached(part, part.back() + is_spaced * chars, ids))
                use(part);
        }
    }

private:
    // An entry packs up to three ids under their number. It is 0 until its character is first seen.
    static constexpr size_t chars = 0x10000, max_ids = 3, id_bits = 20;
    static constexpr uint64_t does_not_fit = 1, id_mask = (1 << id_bits) - 1;

    static uint8_t first_byte(char32_t point) {
        return uint8_t(point < 0x80      ? point
                       : point < 0x800   ? 0xC0 | point >> 6
                       : point < 0x10000 ? 0xE0 | point >> 12
                                         : 0xF0 | point >> 18);
    }
    static uint8_t last_byte(char32_t point) { return uint8_t(point < 0x80 ? point : 0x80 | (point & 0x3F)); }

    bool append_cached(Chars part, size_t index, Buffer<uint32_t>& ids) const {
        uint64_t entry = as_atomic(entries_[index]).load(std::memory_order_relaxed);
        if (entry == 0) as_atomic(entries_[index]).store(entry = entry_for(part), std::memory_order_relaxed);
        uint32_t* const out = ids.make_room(max_ids);
        for (size_t at = 0; at < max_ids; ++at) out[at] = uint32_t(entry >> at * id_bits & id_mask);
        ids.set_end(out + (entry >> max_ids * id_bits));
        return entry != does_not_fit;
    }

    uint64_t entry_for(Chars part) const {
        Tokenizer::Scratch scratch;
        tokenizer_.map_bytes(part, scratch.mapped);
        const Chars word = chars_of(scratch.mapped);
        IdRows rows;
        tokenizer_.model->encode({&word, 1}, rows, scratch.model_scratch, scratch.match_state.interrupt);
        const Buffer<uint32_t>& ids = rows.values;
        if (ids.size() == 0 || ids.size() > max_ids || std::ranges::max(ids) > id_mask) return does_not_fit;
        uint64_t entry = uint64_t(ids.size()) << max_ids * id_bits;
        for (size_t at = 0; at < ids.size(); ++at) entry |= uint64_t(ids[at]) << at * id_bits;
        return entry;
    }

    const Tokenizer& tokenizer_;
    bool is_boundary_[256][256];  // for each pair of bytes
    Buffer<uint64_t> entries_;
};

}  // namespace lexarray::subwords

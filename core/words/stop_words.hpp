// A set of stop words. Nearly half of the words in a text are in it, so the usual look-up has no branch on the result.
#pragma once

#include "words/token_table.hpp"

namespace lexarray {

class StopWords {
public:
    explicit StopWords(TokenTable words) : words_(std::move(words)), slots_(size_t{1} << slot_bits, 0) {
        for (uint32_t id = 0; id < words_.size(); ++id) {
            const std::string_view word = words_.token(id);
            const Key key = Key::of(word.substr(0, Key::inline_size));
            uint64_t& slot = slots_[slot_of(key.low)];
            slot = slot == 0 && !word.empty() && word.size() < 8 ? key.low | key.high : undecided;
        }
    }

    bool empty() const { return words_.size() == 0; }

    bool contains(Key key) const {
        if (key.is_long()) return words_.find(key) != no_id;
        const uint64_t slot = slots_[slot_of(key.low)];
        if (slot == undecided) return words_.find(key) != no_id;
        return (slot == (key.low | key.high)) & (key.size() - 1 < 7);
    }

private:
    // A slot has the bytes and the size of its only word, or `undecided` if there are several or they do not fit.
    static constexpr unsigned slot_bits = 11;
    static constexpr uint64_t undecided = UINT64_MAX;
    static size_t slot_of(uint64_t start) { return size_t(start * 0x9E3779B97F4A7C15 >> (64 - slot_bits)); }

    TokenTable words_;
    std::vector<uint64_t> slots_;
};

}  // namespace lexarray

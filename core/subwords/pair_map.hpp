// A hash map from a pair of numbers, with its entries in one array.
#pragma once

#include "words/token.hpp"

namespace lexarray::subwords {

// (UINT32_MAX, UINT32_MAX) is not a valid pair. `add` invalidates references to the values.
template <class Value>
class PairMap {
public:
    const Value* find(uint32_t left, uint32_t right) const {
        const Entry& entry = entries_[slot_of(key_of(left, right))];
        return entry.key == empty ? nullptr : &entry.value;
    }

    // Returns the pair's value, after setting it to `initial` if the pair is new.
    Value& add(uint32_t left, uint32_t right, Value initial) {
        if (size_ * 2 >= entries_.size()) grow();
        Entry& entry = entries_[slot_of(key_of(left, right))];
        if (entry.key == empty) {
            entry = {key_of(left, right), initial};
            ++size_;
        }
        return entry.value;
    }

private:
    static constexpr uint64_t empty = UINT64_MAX;
    struct Entry {
        uint64_t key;
        Value value;
    };

    static uint64_t key_of(uint32_t left, uint32_t right) { return uint64_t(left) << 32 | right; }

    size_t slot_of(uint64_t key) const {
        size_t at = fold_multiply(key ^ hash_secret[0], 0x9E3779B97F4A7C15) * hash_secret[2] >> shift_;
        while (entries_[at].key != key && entries_[at].key != empty) at = (at + 1) & (entries_.size() - 1);
        return at;
    }

    void grow() {
        const Buffer<Entry> old = std::exchange(entries_, Buffer<Entry>(entries_.size() * 2, {empty, {}}));
        --shift_;
        for (const Entry& entry : old)
            if (entry.key != empty) entries_[slot_of(entry.key)] = entry;
    }

    Buffer<Entry> entries_{16, {empty, {}}};
    size_t size_ = 0;
    unsigned shift_ = 60;
};

}  // namespace lexarray::subwords

// How often each id occurs, and in how many texts.
#pragma once

#include <stdexcept>

#include "base/buffer.hpp"
#include "base/machine.hpp"

namespace lexarray {

class Tally {
public:
    // Row i is ids[ends[i - 1] ... ends[i]), and every id is below `width`.
    void add(std::span<const uint32_t> ids, std::span<const int64_t> ends, size_t width) {
        if (ends.size() > UINT32_MAX - texts_)
            throw std::length_error("more than 4,294,967,295 texts in one call; use partial_fit on pieces");
        entries_.resize(width, Entry{});
        Entry* entries = entries_.data();
        const bool far = width > 1 << 15;  // past the cache
        const uint32_t *id = ids.data(), *last = id + ids.size();
        for (const int64_t end : ends) {
            const uint32_t text = ++texts_;
            for (const uint32_t* stop = ids.data() + end; id < stop; ++id) {
                if (far && last - id > 32) prefetch(entries + id[32]);
                Entry& entry = entries[*id];
                entry.count += 1;
                entry.texts += entry.last_text != text;
                entry.last_text = text;
            }
        }
    }

    void add_to(int64_t* counts, int64_t* texts) const {
        for (size_t id = 0; id < entries_.size(); ++id) {
            counts[id] += entries_[id].count;
            texts[id] += entries_[id].texts;
        }
    }

private:
    struct Entry {
        int64_t count;
        uint32_t texts, last_text;
    };
    Buffer<Entry> entries_;
    uint32_t texts_ = 0;
};

}  // namespace lexarray

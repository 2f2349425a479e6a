// Tells the scanner what to do with each character. Python fills the table on demand, one page at a time.
#pragma once

#include "simd/kernels.hpp"
#include "words/text.hpp"

namespace lexarray {

// Mirrors lexarray.words.scheme.CharClass, which explains each value.
enum class CharClass : uint8_t {
    gap,
    soft_gap,
    part,
    drop,
    mark,
    trail,
    inner,
    joiner,
    quote,
    solo,
    symbol,
    flag,
    space,
    unspaced,
    with_bigrams,
    only_bigrams
};

struct CharInfo {
    static constexpr uint8_t needs_python = 1;  // lexarray.words.scheme.Context.ALWAYS

    uint8_t bytes[4];  // the output: UTF-8 or a gap byte. For a soft gap, its own UTF-8 follows if it fits.
    uint8_t size;
    CharClass char_class;
    // Python must clean the text if `flags` has `needs_python`, or shares a bit with the previous `next_flags`.
    uint8_t flags, next_flags;
};

class CharTable {
public:
    static constexpr size_t page_size = 256, page_count = invalid_char / page_size;
    using Page = std::array<CharInfo, page_size>;

    // What must happen to a text before it can be scanned.
    enum class Needs : uint8_t { nothing, pages, cleaning, valid_utf8 };

    CharTable() { pages_[page_count] = &invalid_; }

    bool has(size_t page) const { return pages_[page].load(std::memory_order_acquire) != nullptr; }

    // Only one thread adds at a time, while any number may be scanning.
    void add(size_t index, const Page& entries) {
        if (has(index)) return;
        for (const CharInfo& info : entries)
            bug_if(info.size > 4 || info.char_class > CharClass::only_bigrams, "malformed character table");
        owned_.push_back(std::make_unique<Page>(entries));
        for (size_t byte = 0; index == 0 && byte < 128; ++byte) {
            const CharInfo& info = entries[byte];
            ascii_[byte] = info.size == 1 && info.char_class <= CharClass::mark ? info.bytes[0] : simd::slow_byte;
        }
        pages_[index].store(owned_.back().get(), std::memory_order_release);
    }

    // A character whose page is absent has `needs_python` and no output.
    const CharInfo& operator[](uint32_t point) const {
        const Page* page = pages_[point / page_size].load(std::memory_order_acquire);
        return (page ? *page : invalid_)[point % page_size];
    }
    const uint8_t* ascii() const { return ascii_; }

    // Calls `on_missing` with each absent page that the text needs.
    template <class OnMissing>
    Needs inspect(const Text& text, OnMissing on_missing) const {
        if (text.form == Text::Form::ascii || text.form == Text::Form::tokens) return Needs::nothing;
        return with_cursor(text, [&](auto cursor) {
            unsigned seen = 0, previous = 0xFF;
            bool complete = true;
            while (cursor.at < cursor.end) {
                if constexpr (cursor.bytewise)
                    if (cursor.end - cursor.at >= 8 && !(load<uint64_t>(cursor.at) & 0x8080808080808080)) {
                        cursor.at += 8;
                        previous = 0xFF;
                        continue;
                    }
                const uint32_t point = cursor.next();
                if (point == invalid_char) return Needs::valid_utf8;
                const Page* page = pages_[point / page_size].load(std::memory_order_acquire);
                if (!page) {
                    on_missing(point / page_size);
                    complete = false;
                    continue;
                }
                const CharInfo& info = (*page)[point % page_size];
                seen |= info.flags & (previous | CharInfo::needs_python);
                previous = info.size ? info.next_flags : previous;
            }
            return !complete ? Needs::pages : seen ? Needs::cleaning : Needs::nothing;
        });
    }

private:
    static constexpr Page invalid_ = [] {
        Page page{};
        for (CharInfo& info : page) info.flags = CharInfo::needs_python;
        return page;
    }();
    std::array<std::atomic<const Page*>, page_count + 1> pages_{};
    std::vector<std::unique_ptr<Page>> owned_;
    uint8_t ascii_[128] = {};
};

}  // namespace lexarray

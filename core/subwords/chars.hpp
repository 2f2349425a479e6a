// Strings and sets of code points, and the interrupt poll that the subword code shares.
#pragma once

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "words/text.hpp"

namespace lexarray::subwords {

using Chars = std::u32string_view;

inline Chars chars_of(const Buffer<char32_t>& buffer) { return {buffer.data(), buffer.size()}; }
inline void append(Chars chars, Buffer<char32_t>& to) { to.append(chars.data(), chars.size()); }

inline void append(const Text& text, Buffer<char32_t>& to) {
    char32_t* out = to.make_room(text.size + 1);
    with_cursor(text, [&](auto cursor) {
        while (cursor.at < cursor.end) *out++ = cursor.next();
    });
    to.set_end(out);
}
inline void append(std::string_view utf8, Buffer<char32_t>& to) {
    append(Text{utf8.data(), utf8.size(), Text::Form::utf8}, to);
}

inline std::string utf8_of(Chars chars) {
    std::string bytes(chars.size() * 4, '\0');
    auto *const first = reinterpret_cast<uint8_t*>(bytes.data()), *out = first;
    for (const char32_t point : chars) out = write_utf8(point, out);
    bytes.resize(size_t(out - first));
    return bytes;
}

class CharSet {
public:
    // The sorted `bounds` are alternately the start and the end of a range.
    CharSet(std::vector<uint32_t> bounds = {})
        : bounds_(std::move(bounds)), bitmap_size_(bounds_.size() > 16 ? 1 << 16 : 128), bits_(bitmap_size_ / 64) {
        for (size_t at = 0; at + 1 < bounds_.size(); at += 2)
            for (uint32_t point = bounds_[at]; point < std::min(bounds_[at + 1], bitmap_size_); ++point)
                bits_[point / 64] |= uint64_t{1} << point % 64;
    }

    bool has(char32_t point) const {
        if (point < bitmap_size_) return bits_[point / 64] >> point % 64 & 1;
        if (bounds_.empty() || point >= bounds_.back()) return false;
        return (std::upper_bound(bounds_.begin(), bounds_.end(), point) - bounds_.begin()) % 2 == 1;
    }
    bool has_any(Chars chars) const {
        return std::ranges::any_of(chars, [&](char32_t point) { return has(point); });
    }

private:
    std::vector<uint32_t> bounds_;
    uint32_t bitmap_size_;
    std::vector<uint64_t> bits_;
};

// Counts a thread's work, so that Ctrl-C stops it even inside one huge word.
class InterruptPoll {
public:
    explicit InterruptPoll(ThreadPool* pool = nullptr) : pool_(pool) {}

    void tick(size_t work = 1) {
        if ((work_ += work) < 1 << 16) return;
        work_ = 0;
        if (pool_) pool_->poll();
    }

private:
    ThreadPool* pool_;
    size_t work_ = 0;
};

}  // namespace lexarray::subwords

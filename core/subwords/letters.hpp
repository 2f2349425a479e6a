// Texts as code points, and sets of those.
#pragma once

#include "base/buffer.hpp"
#include "base/crew.hpp"
#include "words/text.hpp"

namespace lexarray::subwords {

using Letters = std::u32string_view;

inline Letters letters_of(const Buffer<char32_t>& buffer) { return {buffer.data(), buffer.size()}; }
inline void append(Letters letters, Buffer<char32_t>& to) { to.append(letters.data(), letters.size()); }

inline void append(const Text& text, Buffer<char32_t>& to) {
    char32_t* out = to.spare(text.size + 1);
    with_cursor(text, [&](auto cursor) {
        while (cursor.at < cursor.end) *out++ = cursor.next();
    });
    to.set_end(out);
}
inline void append(std::string_view utf8, Buffer<char32_t>& to) {
    append(Text{utf8.data(), utf8.size(), Text::Form::utf8}, to);
}

inline std::string utf8_of(Letters letters) {
    std::string bytes(letters.size() * 4, '\0');
    auto *const first = reinterpret_cast<uint8_t*>(bytes.data()), *out = first;
    for (const char32_t letter : letters) out = write_utf8(letter, out);
    bytes.resize(size_t(out - first));
    return bytes;
}

class CharSet {
public:
    // Ranges begin and end in turn at the rising `bounds`.
    CharSet(std::vector<uint32_t> bounds = {})
        : bounds_(std::move(bounds)), tabled_(bounds_.size() > 16 ? 1 << 16 : 128), bits_(tabled_ / 64) {
        for (size_t at = 0; at + 1 < bounds_.size(); at += 2)
            for (uint32_t point = bounds_[at]; point < std::min(bounds_[at + 1], tabled_); ++point)
                bits_[point / 64] |= uint64_t{1} << point % 64;
    }

    bool has(char32_t letter) const {
        if (letter < tabled_) return bits_[letter / 64] >> letter % 64 & 1;
        if (bounds_.empty() || letter >= bounds_.back()) return false;
        return (std::upper_bound(bounds_.begin(), bounds_.end(), letter) - bounds_.begin()) % 2 == 1;
    }
    bool has_any(Letters letters) const {
        return std::ranges::any_of(letters, [&](char32_t letter) { return has(letter); });
    }

private:
    std::vector<uint32_t> bounds_;
    uint32_t tabled_;
    std::vector<uint64_t> bits_;
};

// Counts a thread's work, so that Ctrl-C stops it even inside one huge word.
class Pulse {
public:
    explicit Pulse(Crew* crew = nullptr) : crew_(crew) {}

    void beat(size_t work = 1) {
        if ((work_ += work) < 1 << 16) return;
        work_ = 0;
        if (crew_) crew_->poll();
    }

private:
    Crew* crew_;
    size_t work_ = 0;
};

}  // namespace lexarray::subwords

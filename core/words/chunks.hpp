// Divides a raw text into chunks that can be tokenized separately, where the ids cannot depend on both sides.
#pragma once

#include "simd/kernels.hpp"
#include "words/token.hpp"

namespace lexarray {

// Whether a chunk can end after this character. For `combining`, the previous character decides.
enum class ChunkEnd : uint8_t { unsafe, safe, combining };

// A chunk starts with a space or, for some tokenizers, with the punctuation after a word: " movie" and ",". The latter
// halves the distinct chunks of English text. The first chunk of a text starts with `text_start`.
class Chunks {
public:
    static constexpr uint8_t text_start = 0xFE;  // never part of UTF-8

    Chunks() = default;

    // The tables are indexed by code point, and those past their end are unsafe. Either may be empty.
    Chunks(std::span<const uint8_t> before_space, std::span<const uint8_t> before_punctuation)
        : before_space_(before_space.begin(), before_space.end()),
          before_punctuation_(before_punctuation.begin(), before_punctuation.end()),
          utf8_(0x10000) {
        // The kernel sees only bytes, and so proposes a boundary after some characters that cannot end a chunk.
        const auto is_proposed = [&](uint8_t previous, uint8_t next) {
            const uint8_t pair[1 + 64] = {previous, next};
            uint32_t starts[simd::overshoot];
            return simd::active().find_chunks(pair, 1, 2, splits_punctuation(), starts) > 0;
        };
        for (uint32_t point = 0; point < utf8_.size(); ++point) {
            uint8_t bytes[4] = {};
            const auto size = uint8_t(write_utf8(point, bytes) - bytes);
            const auto is_wrong = [&](uint8_t next) {
                return end_before(next, point) != ChunkEnd::safe && is_proposed(bytes[0], next);
            };
            bytes[3] = size | (is_wrong(' ') || is_wrong(',') ? needs_check : 0);
            utf8_[point] = load<uint32_t>(bytes);
            if (point < 128) ascii_flags_ |= bytes[3] & needs_check;
        }
    }

    // Appends the text as UTF-8, and the spans of its chunks. Returns whether it was valid Unicode. `starts` is
    // scratch.
    bool split(const Text& text, Buffer<uint8_t>& bytes, Buffer<Span>& chunks, Buffer<uint32_t>& starts,
               const simd::Kernels& kernels) const {
        if (text.size == 0) return true;
        const size_t first = bytes.size();
        bytes.push_back(text_start);
        unsigned flags = ascii_flags_;
        if (text.form == Text::Form::ascii)
            bytes.append(static_cast<const uint8_t*>(text.data), text.size);
        else
            flags |= with_cursor(text, [&](auto cursor) { return write(cursor, bytes); });
        if (flags & is_invalid) return false;
        const size_t last = bytes.size();
        std::memset(bytes.make_room(simd::overshoot), 0, 64);
        size_t count = 1;
        starts.reserve(2);
        constexpr size_t block = 1 << 16;
        for (size_t at = first + 2; at < last && !before_space_.empty(); at += block) {
            const size_t size = std::min(block, last - at);
            starts.reserve(count + size + simd::overshoot);
            count += kernels.find_chunks(bytes.data(), at, at + size, splits_punctuation(), &starts[count]);
        }
        const auto is_unsafe = [&](uint32_t start) {
            return (ascii_flags_ || bytes[start - 1] >= 0x80) && !can_split(bytes.data(), start);
        };
        if (flags & needs_check) count = size_t(std::remove_if(&starts[1], &starts[count], is_unsafe) - &starts[0]);
        starts[0] = uint32_t(first);
        starts[count] = uint32_t(last);
        Span* const __restrict out = chunks.make_room(count);
        const uint32_t* const from = starts.data();
        for (size_t at = 0; at < count; ++at) out[at] = {from[at], from[at + 1]};
        chunks.set_end(out + count);
        return true;
    }

private:
    static constexpr ptrdiff_t run = 32;
    static constexpr uint8_t size_bits = 3, needs_check = 4, is_invalid = 8;

    bool splits_punctuation() const { return !before_punctuation_.empty(); }

    ChunkEnd end_before(uint8_t next, uint32_t point) const {
        const std::vector<uint8_t>& table = next == ' ' ? before_space_ : before_punctuation_;
        return point < table.size() ? ChunkEnd(table[point]) : ChunkEnd::unsafe;
    }

    // Returns the union of the characters' flags.
    template <class Source>
    unsigned write(Source cursor, Buffer<uint8_t>& bytes) const {
        const uint32_t* const utf8 = utf8_.data();
        uint32_t all = 0;
        while (cursor.at < cursor.end) {
            const auto* stop = cursor.at + std::min<ptrdiff_t>(cursor.end - cursor.at, 4096);
            uint8_t* out = bytes.make_room(size_t(stop - cursor.at) * 4 + 4);
            while (cursor.at < stop) {
                if (stop - cursor.at >= run && copy_ascii(cursor.at, out)) {
                    cursor.at += run;
                    out += run;
                    continue;
                }
                // A table needs no branch, and Korean switches between one and three bytes at each space.
                for (const auto* run_end = std::min(stop - cursor.at, run) + cursor.at; cursor.at < run_end;)
                    if (const uint32_t point = cursor.next(); point < 0x10000) {
                        const uint32_t entry = utf8[point];
                        std::memcpy(out, &entry, 4);
                        out += entry >> 24 & size_bits;
                        all |= entry;
                    } else {
                        out = write_utf8(point, out);
                        all |= uint32_t(point == invalid_char ? is_invalid : needs_check) << 24;
                    }
            }
            bytes.set_end(out);
        }
        return all >> 24;
    }

    template <class Unit>
    static bool copy_ascii(const Unit* __restrict from, uint8_t* __restrict to) {
        Unit all = 0;
        for (ptrdiff_t at = 0; at < run; ++at) {
            all |= from[at];
            to[at] = uint8_t(from[at]);
        }
        return all < 128;
    }

    bool can_split(const uint8_t* bytes, size_t position) const {
        for (size_t end = position, begin = end - 1; bytes[begin] != text_start; end = begin--) {
            while ((bytes[begin] & 0xC0) == 0x80) --begin;
            const uint32_t point = Cursor<uint8_t, true>({bytes + begin, end - begin, Text::Form::utf8}).next();
            const ChunkEnd found = end_before(bytes[position], point);
            if (found != ChunkEnd::combining) return found == ChunkEnd::safe;
        }
        return false;
    }

    std::vector<uint8_t> before_space_, before_punctuation_;
    Buffer<uint32_t> utf8_;  // for each code point below 65,536: up to three bytes, then their number and flags
    unsigned ascii_flags_ = 0;
};

}  // namespace lexarray

// Divides a raw text into chunks that can be tokenized separately, at spaces where the ids cannot depend on both sides.
#pragma once

#include "words/token.hpp"

namespace lexarray {

// Whether a chunk can end between this character and a space. For `combining`, the previous character decides.
enum class ChunkEnd : uint8_t { unsafe, safe, combining };

// A chunk is written without its leading space. The first chunk of a text starts with `text_start` instead.
class Chunks {
public:
    static constexpr uint8_t text_start = 0xFE;  // never part of UTF-8

    // `chunk_ends` is indexed by code point, and those past its end are unsafe. If empty, each text is one chunk.
    explicit Chunks(std::span<const uint8_t> chunk_ends) {
        for (const uint8_t value : chunk_ends) chunk_ends_.push_back(ChunkEnd(value));
        chunk_ends_.resize(std::max<size_t>(chunk_ends.size(), 128), ChunkEnd::unsafe);
    }

    // Writes the text with a gap byte for each space. Returns whether it was valid Unicode.
    static bool write(const Text& text, Buffer<uint8_t>& bytes) {
        if (text.size == 0) return true;
        bytes.push_back(text_start);
        const size_t first = bytes.size();
        bool is_valid = true;
        with_cursor(text, [&](auto cursor) {
            while (cursor.at < cursor.end) {
                const auto* stop = cursor.at + std::min<ptrdiff_t>(cursor.end - cursor.at, 4096);
                uint8_t* out = bytes.make_room(size_t(stop - cursor.at) * 4);
                while (cursor.at < stop) {
                    if (stop - cursor.at >= run && copy_ascii(cursor.at, out)) {
                        cursor.at += run;
                        out += run;
                        continue;
                    }
                    for (const auto* run_end = std::min(stop - cursor.at, run) + cursor.at; cursor.at < run_end;) {
                        const uint32_t point = cursor.next();
                        is_valid &= point != invalid_char;
                        out = point < 0x10000 ? write_bmp(point, out) : write_utf8(point, out);
                    }
                }
                bytes.set_end(out);
            }
        });
        for (uint8_t& byte : std::span(bytes.data() + first, bytes.end())) byte = byte == ' ' ? gap_byte : byte;
        return is_valid;
    }

    // Joins the words of a text from `write` into chunks, and restores the spaces inside each chunk.
    void join(Buffer<uint8_t>& written, Buffer<Span>& words) const {
        if (words.size() == 0) return;
        uint8_t* const bytes = written.data();
        Span *out = words.data(), chunk = words[0];
        for (const Span word : words.view().subspan(1)) {
            const bool can_split = can_split_after(bytes, chunk.end);
            if (chunk.end + can_split < word.begin) std::fill(bytes + chunk.end + can_split, bytes + word.begin, ' ');
            if (can_split) *out++ = std::exchange(chunk, {chunk.end + 1, 0});
            chunk.end = word.end;
        }
        std::fill(bytes + chunk.end, written.end(), ' ');
        *out++ = {chunk.begin, uint32_t(written.size())};
        words.set_end(out);
    }

private:
    static constexpr ptrdiff_t run = 32;

    template <class Unit>
    static bool copy_ascii(const Unit* __restrict from, uint8_t* __restrict to) {
        Unit all = 0;
        for (ptrdiff_t at = 0; at < run; ++at) {
            all |= from[at];
            to[at] = uint8_t(from[at]);
        }
        return all < 128;
    }

    // Always stores four bytes. It has no branch, since Korean switches between one and three bytes at each space.
    static uint8_t* write_bmp(uint32_t point, uint8_t* out) {
        const uint32_t forms[] = {point, 0x80C0 | point >> 6 | (point & 0x3F) << 8,
                                  0x8080E0 | point >> 12 | (point & 0xFC0) << 2 | (point & 0x3F) << 16};
        const size_t more = size_t(point >= 0x80) + (point >= 0x800);
        std::memcpy(out, &forms[more], 4);
        return out + more + 1;
    }

    bool can_split_after(const uint8_t* bytes, size_t end) const {
        if (bytes[end - 1] < 128) return chunk_ends_[bytes[end - 1]] == ChunkEnd::safe;
        for (size_t begin = end - 1; bytes[begin] < text_start; end = begin--) {
            while ((bytes[begin] & 0xC0) == 0x80) --begin;
            const uint32_t point = Cursor<uint8_t, true>({bytes + begin, end - begin, Text::Form::utf8}).next();
            if (point >= chunk_ends_.size()) return false;
            if (chunk_ends_[point] != ChunkEnd::combining) return chunk_ends_[point] == ChunkEnd::safe;
        }
        return false;
    }

    Buffer<ChunkEnd> chunk_ends_;
};

}  // namespace lexarray

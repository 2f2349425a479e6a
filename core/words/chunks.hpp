// Cuts a text, uncleaned, before those spaces at which a tokenizer's ids cannot depend on the other side.
#pragma once

#include "words/token.hpp"

namespace lexarray {

// Whether a text can be cut between a letter and a space: no, yes, or as after the letter before.
enum class Ending : uint8_t { loose, solid, clinging };

// A chunk is written without the space that it starts with. A text's first has `opening` before it instead.
class Chunks {
public:
    static constexpr uint8_t opening = 0xFE;  // never part of UTF-8

    // `endings` goes by letter, and those past its end are loose. With none, each text is one chunk.
    explicit Chunks(std::span<const uint8_t> endings) {
        for (const uint8_t ending : endings) endings_.push_back(Ending(ending));
        endings_.resize(std::max<size_t>(endings.size(), 128), Ending::loose);
    }

    // Writes the text with a gap byte for each space. Returns whether it was valid.
    static bool write(const Text& text, Buffer<uint8_t>& bytes) {
        if (text.size == 0) return true;
        bytes.push_back(opening);
        const size_t first = bytes.size();
        bool is_valid = true;
        with_cursor(text, [&](auto cursor) {
            while (cursor.at < cursor.end) {
                const auto* stop = cursor.at + std::min<ptrdiff_t>(cursor.end - cursor.at, 4096);
                uint8_t* out = bytes.spare(size_t(stop - cursor.at) * 4);
                while (cursor.at < stop) {
                    if (stop - cursor.at >= run && copy_ascii(cursor.at, out)) {
                        cursor.at += run;
                        out += run;
                        continue;
                    }
                    for (const auto* pause = std::min(stop - cursor.at, run) + cursor.at; cursor.at < pause;) {
                        const uint32_t letter = cursor.next();
                        is_valid &= letter != not_a_letter;
                        out = letter < 0x10000 ? write_short(letter, out) : write_utf8(letter, out);
                    }
                }
                bytes.set_end(out);
            }
        });
        for (uint8_t& byte : std::span(bytes.data() + first, bytes.end())) byte = byte == ' ' ? gap_byte : byte;
        return is_valid;
    }

    // Makes chunks of the words between those gaps, and gives them back the spaces that they keep.
    void join(Buffer<uint8_t>& written, Buffer<Span>& words) const {
        if (words.size() == 0) return;
        uint8_t* const bytes = written.data();
        Span *out = words.data(), chunk = words[0];
        for (const Span word : words.view().subspan(1)) {
            const bool cuts = ends_solid(bytes, chunk.end);
            if (chunk.end + cuts < word.begin) std::fill(bytes + chunk.end + cuts, bytes + word.begin, ' ');
            if (cuts) *out++ = std::exchange(chunk, {chunk.end + 1, 0});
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

    // Without a branch, since Korean changes between one and three bytes at each space. It writes four.
    static uint8_t* write_short(uint32_t letter, uint8_t* out) {
        const uint32_t forms[] = {letter, 0x80C0 | letter >> 6 | (letter & 0x3F) << 8,
                                  0x8080E0 | letter >> 12 | (letter & 0xFC0) << 2 | (letter & 0x3F) << 16};
        const size_t more = size_t(letter >= 0x80) + (letter >= 0x800);
        std::memcpy(out, &forms[more], 4);
        return out + more + 1;
    }

    bool ends_solid(const uint8_t* bytes, size_t end) const {
        if (bytes[end - 1] < 128) return endings_[bytes[end - 1]] == Ending::solid;
        for (size_t begin = end - 1; bytes[begin] < opening; end = begin--) {
            while ((bytes[begin] & 0xC0) == 0x80) --begin;
            const uint32_t letter = Cursor<uint8_t, true>({bytes + begin, end - begin, Text::Form::utf8}).next();
            if (letter >= endings_.size()) return false;
            if (endings_[letter] != Ending::clinging) return endings_[letter] == Ending::solid;
        }
        return false;
    }

    Buffer<Ending> endings_;
};

}  // namespace lexarray

// Cleaning for Analyzer("auto"): a word with Hangul keeps its punctuation and is marked for the morpheme splitter.
#pragma once

#include "words/cleaner.hpp"

namespace lexarray {

constexpr uint8_t korean_mark = 0xFE;  // never part of UTF-8

// Jamo, compatibility jamo, extended jamo, syllables and half-width jamo.
constexpr bool is_hangul(uint32_t point) {
    return point - 0x1100 < 0x100 || point - 0x3130 < 0x60 || point - 0xA960 < 0x20 || point - 0xAC00 < 0x2C00 ||
           point - 0xFFA0 < 0x3D;
}

inline bool has_hangul(const Text& text) {
    if (text.form == Text::Form::ascii || text.form == Text::Form::latin1 || text.form == Text::Form::tokens)
        return false;
    return with_cursor(text, [](auto cursor) {
        constexpr uint32_t lowest = cursor.bytewise ? 0xE1 : 0x1100;  // that a Hangul letter can start with
        for (const auto* block = cursor.at; block < cursor.end;) {
            const auto* const end = block + std::min<ptrdiff_t>(cursor.end - block, 64);
            std::remove_cvref_t<decltype(*block)> largest = 0;
            for (const auto* at = block; at < end; ++at) largest = std::max(largest, *at);  // this loop is vectorized
            for (; largest >= lowest && block < end; ++block)
                if (cursor.at = block; *block >= lowest && is_hangul(cursor.next())) return true;
            block = end;
        }
        return false;
    });
}

// As Cleaner::run. A word ends at whitespace or at a script without spaces.
template <class Source>
unsigned clean_by_script(Source source, const Alphabet& alphabet, Buffer<uint8_t>& bytes, const simd::Kernels& kernels,
                         Crew& crew) {
    unsigned flags = 0;
    Source other = source;  // the text since the last Korean word
    const auto clean_other = [&](const auto* end) {
        other.end = end;
        if (other.at < end) flags |= Cleaner(other, alphabet, bytes).run(kernels, crew);
    };
    for (size_t words = 1; source.at < source.end; ++words) {
        Source word = source;
        bool is_korean = false;
        for (word.end = source.at; source.at < source.end; word.end = source.at) {
            const uint32_t point = source.next();
            if (const Kind kind = alphabet[point].kind; kind == Kind::gap || kind >= Kind::unspaced) break;
            is_korean |= is_hangul(point);
        }
        if (words % 4096 == 0) crew.poll();
        if (!is_korean) continue;
        clean_other(word.at);
        other.at = word.end;
        uint8_t* out = bytes.spare(size_t(word.end - word.at) * 4 + 8);
        *out++ = gap_byte, *out++ = korean_mark;
        while (word.at < word.end) {
            uint32_t point = word.next();
            const Letter& letter = alphabet[point];
            flags |= letter.flags;
            if (letter.kind == Kind::soft_gap) {
                if (letter.bytes[1]) point = Cursor<uint8_t, true>({letter.bytes + 1, 3, Text::Form::utf8}).next();
                out = write_utf8(point, out);
                continue;
            }
            std::memcpy(out, letter.bytes, 4);
            out += letter.size;
        }
        *out++ = gap_byte;
        bytes.set_end(out);
    }
    clean_other(source.end);
    return flags;
}

}  // namespace lexarray

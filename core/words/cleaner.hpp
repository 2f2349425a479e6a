// Rewrites a text as cleaned UTF-8 with gap bytes between its tokens.
#pragma once

#include "base/crew.hpp"
#include "words/alphabet.hpp"
#include "words/token.hpp"

namespace lexarray {

template <class Source>
class Cleaner {
public:
    Cleaner(Source source, const Alphabet& alphabet, Buffer<uint8_t>& bytes)
        : source_(source), alphabet_(alphabet), bytes_(bytes) {}

    // `bytes` ends in a gap byte when this starts. Returns the flags of all the letters together.
    unsigned run(const simd::Kernels& kernels, Crew& crew) {
        for (size_t stretches = 1; source_.at < source_.end; ++stretches) {
            if (const Letter* letter = write_plain(kernels)) write_special(*letter);
            if (stretches % 1024 == 0) crew.poll();
        }
        return flags_;
    }

private:
    // Writes letters that mean the same anywhere, and returns the first that depends on its neighbours.
    const Letter* write_plain(const simd::Kernels& kernels) {
        Source source = source_;  // a copy stays in registers across the byte stores
        const Alphabet& alphabet = alphabet_;
        const auto* stop = source.at + std::min<ptrdiff_t>(source.end - source.at, 4096);
        uint8_t* out = bytes_.spare(size_t(stop - source.at) * 4 + simd::overshoot);
        const Letter* special = nullptr;
        unsigned flags = flags_;
        while (source.at < stop) {
            if constexpr (Source::bytewise)
                if (stop - source.at >= 4 && !(load<uint32_t>(source.at) & 0x80808080)) {
                    const size_t done = kernels.map_ascii(source.at, size_t(stop - source.at), alphabet.ascii(), out);
                    source.at += done;
                    out += done;
                    if (source.at == stop) break;
                }
            const Letter& letter = alphabet[source.next()];
            flags |= letter.flags;
            if (letter.kind > Kind::mark) {
                special = &letter;
                break;
            }
            const size_t size = letter.size;
            std::memcpy(out, letter.bytes, 4);
            out += size;
        }
        bytes_.set_end(out);
        source_ = source;
        flags_ = flags;
        return special;
    }

    void write_special(const Letter& letter) {
        const bool in_word = bytes_.back() != gap_byte;
        switch (letter.kind) {
            case Kind::trail:
                if (in_word) write(letter);
                return;
            case Kind::unspaced:
            case Kind::with_bigrams:
            case Kind::only_bigrams: return write_unspaced(letter);
            case Kind::space:
                if (peek().kind != Kind::space) return write(letter);
                while (peek().kind == Kind::space) source_.next();
                return bytes_.push_back(' ');
            case Kind::inner:
            case Kind::joiner:
            case Kind::quote:
                if (const Kind next = peek().kind; in_word && (next == Kind::part || next == Kind::mark))
                    return write(letter);
                if (letter.kind != Kind::quote) return bytes_.push_back(gap_byte);
                [[fallthrough]];
            default:
                bytes_.push_back(gap_byte);
                write(letter);
                if (letter.kind == Kind::flag && peek().kind == Kind::flag) take();
                take_attached(letter.kind == Kind::symbol);
                bytes_.push_back(gap_byte);
        }
    }

    // Writes a run of a script without spaces as tokens: its characters, their bigrams, or both.
    void write_unspaced(const Letter& first) {
        const auto copy = [&](Span from) {
            uint8_t* out = bytes_.spare(from.size());
            bytes_.set_end(std::copy_n(bytes_.data() + from.begin, from.size(), out));
        };
        const auto write_character = [&](const Letter& letter) {
            const auto begin = uint32_t(bytes_.size());
            write(letter);
            take_attached(false);
            if (bytes_.size() > Text::max_size * 11) throw std::length_error("the tokens of one text are too long");
            return Span{begin, uint32_t(bytes_.size())};
        };
        bytes_.push_back(gap_byte);
        Span previous = write_character(first);
        // Without unigrams, the first character is the start of the first bigram.
        for (bool is_written = first.kind == Kind::only_bigrams; peek().kind == first.kind; is_written = false) {
            if (!is_written) bytes_.push_back(gap_byte);
            if (!is_written && first.kind != Kind::unspaced) copy(previous);
            previous = write_character(alphabet_[source_.next()]);
            if (first.kind == Kind::with_bigrams) bytes_.push_back(gap_byte), copy(previous);
        }
        bytes_.push_back(gap_byte);
    }

    // Marks and skin tones stay with their character, and joined emoji stay together.
    void take_attached(bool joinable) {
        for (;;) {
            const Letter& next = peek();
            if (next.kind == Kind::mark || next.kind == Kind::trail) {
                take();
                continue;
            }
            if (!joinable || next.kind != Kind::joiner) return;
            source_.next();
            if (peek().kind != Kind::symbol) return;
            write(next);
            take();
        }
    }

    // The next letter that is not dropped; a gap at the end of the text.
    const Letter& peek() {
        while (source_.at < source_.end) {
            Source ahead = source_;
            const Letter& letter = alphabet_[ahead.next()];
            flags_ |= letter.flags;
            if (letter.kind != Kind::drop) return letter;
            source_ = ahead;
        }
        return alphabet_[not_a_letter];
    }
    void take() { write(alphabet_[source_.next()]); }
    void write(const Letter& letter) {
        uint8_t* out = bytes_.spare(4);
        std::memcpy(out, letter.bytes, 4);
        bytes_.set_end(out + letter.size);
    }

    Source source_;
    const Alphabet& alphabet_;
    Buffer<uint8_t>& bytes_;
    unsigned flags_ = 0;
};

// Cleaning for Analyzer("auto"): a word with Hangul keeps its punctuation and is marked for the morpheme splitter.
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

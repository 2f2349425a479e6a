// Rewrites a text as cleaned UTF-8 with gap bytes between its tokens.
#pragma once

#include "base/thread_pool.hpp"
#include "words/char_table.hpp"
#include "words/token.hpp"

namespace lexarray {

// A cursor over a str that records which character each written one comes from.
template <class Base>
struct TrackingCursor : Base {
    static constexpr bool bytewise = false;  // so that no kernel writes several characters at once

    TrackingCursor(Base cursor, Buffer<uint32_t>& sources) : Base(cursor), first(cursor.at), sources(&sources) {}

    decltype(Base::at) first;
    Buffer<uint32_t>* sources;  // for each written byte
};

// Notes that the character at this position of the output comes from the one that the cursor has just read.
void track(const auto&, size_t) {}
template <class Base>
void track(const TrackingCursor<Base>& cursor, size_t position) {
    if (position + 4 > cursor.sources->size()) cursor.sources->resize(2 * position + 64);
    std::fill_n(cursor.sources->data() + position, 4, uint32_t(cursor.at - cursor.first - 1));
}

void track_copy(const auto&, Span, size_t) {}
template <class Base>
void track_copy(const TrackingCursor<Base>& cursor, Span from, size_t to) {
    track(cursor, to + from.size());
    std::copy_n(cursor.sources->data() + from.begin, from.size(), cursor.sources->data() + to);
}

template <class Source>
class Cleaner {
public:
    Cleaner(Source source, const CharTable& char_table, Buffer<uint8_t>& bytes)
        : source_(source), char_table_(char_table), bytes_(bytes) {}

    // `bytes` must end in a gap byte. Returns the union of all the characters' flags.
    unsigned run(const simd::Kernels& kernels, ThreadPool& pool) {
        for (size_t runs = 1; source_.at < source_.end; ++runs) {
            if (const CharInfo* info = write_plain(kernels)) write_special(*info);
            if (runs % 1024 == 0) pool.poll();
        }
        return flags_;
    }

private:
    // Writes context-free characters, and returns the first one that depends on its neighbors.
    const CharInfo* write_plain(const simd::Kernels& kernels) {
        Source source = source_;  // a copy stays in registers across the byte stores
        const CharTable& char_table = char_table_;
        const auto* stop = source.at + std::min<ptrdiff_t>(source.end - source.at, 4096);
        uint8_t* out = bytes_.make_room(size_t(stop - source.at) * 4 + simd::overshoot);
        const CharInfo* special = nullptr;
        unsigned flags = flags_;
        while (source.at < stop) {
            if constexpr (Source::bytewise)
                if (stop - source.at >= 4 && !(load<uint32_t>(source.at) & 0x80808080)) {
                    const size_t done = kernels.map_ascii(source.at, size_t(stop - source.at), char_table.ascii(), out);
                    source.at += done;
                    out += done;
                    if (source.at == stop) break;
                }
            const CharInfo& info = char_table[source.next()];
            flags |= info.flags;
            if (info.char_class > CharClass::mark) {
                special = &info;
                break;
            }
            const size_t size = info.size;
            track(source, size_t(out - bytes_.data()));
            std::memcpy(out, info.bytes, 4);
            out += size;
        }
        bytes_.set_end(out);
        source_ = source;
        flags_ = flags;
        return special;
    }

    void write_special(const CharInfo& info) {
        const bool in_word = bytes_.back() != gap_byte;
        switch (info.char_class) {
            case CharClass::trail:
                if (in_word) write(info);
                return;
            case CharClass::unspaced:
            case CharClass::with_bigrams:
            case CharClass::only_bigrams: return write_unspaced(info);
            case CharClass::space:
                if (peek().char_class != CharClass::space) return write(info);
                while (peek().char_class == CharClass::space) source_.next();
                track(source_, bytes_.size());
                return bytes_.push_back(' ');
            case CharClass::inner:
            case CharClass::joiner:
            case CharClass::quote:
                if (const CharClass next = peek().char_class;
                    in_word && (next == CharClass::part || next == CharClass::mark))
                    return write(info);
                if (info.char_class != CharClass::quote) return bytes_.push_back(gap_byte);
                [[fallthrough]];
            default:
                bytes_.push_back(gap_byte);
                write(info);
                if (info.char_class == CharClass::flag && peek().char_class == CharClass::flag) take();
                take_attached(info.char_class == CharClass::symbol);
                bytes_.push_back(gap_byte);
        }
    }

    // Writes a run of a script without spaces as tokens: its characters, their bigrams, or both.
    void write_unspaced(const CharInfo& first) {
        const auto copy = [&](Span from) {
            track_copy(source_, from, bytes_.size());
            uint8_t* out = bytes_.make_room(from.size());
            bytes_.set_end(std::copy_n(bytes_.data() + from.begin, from.size(), out));
        };
        const auto write_character = [&](const CharInfo& info) {
            const auto begin = uint32_t(bytes_.size());
            write(info);
            take_attached(false);
            reject_if(bytes_.size() > Text::max_size * 11, "the tokens of one text are too long; split it");
            return Span{begin, uint32_t(bytes_.size())};
        };
        bytes_.push_back(gap_byte);
        Span previous = write_character(first);
        // With only_bigrams, the character just written already starts the first bigram.
        for (bool is_written = first.char_class == CharClass::only_bigrams; peek().char_class == first.char_class;
             is_written = false) {
            if (!is_written) bytes_.push_back(gap_byte);
            if (!is_written && first.char_class != CharClass::unspaced) copy(previous);
            previous = write_character(char_table_[source_.next()]);
            if (first.char_class == CharClass::with_bigrams) bytes_.push_back(gap_byte), copy(previous);
        }
        bytes_.push_back(gap_byte);
    }

    // Marks and skin tones stay with their character, and joined emoji stay together.
    void take_attached(bool joinable) {
        for (;;) {
            const CharInfo& next = peek();
            if (next.char_class == CharClass::mark || next.char_class == CharClass::trail) {
                take();
                continue;
            }
            if (!joinable || next.char_class != CharClass::joiner) return;
            source_.next();
            if (peek().char_class != CharClass::symbol) return;
            write(next);
            take();
        }
    }

    // Returns the next character that is not dropped, or a gap at the end of the text.
    const CharInfo& peek() {
        while (source_.at < source_.end) {
            Source ahead = source_;
            const CharInfo& info = char_table_[ahead.next()];
            flags_ |= info.flags;
            if (info.char_class != CharClass::drop) return info;
            source_ = ahead;
        }
        return char_table_[invalid_char];
    }
    void take() { write(char_table_[source_.next()]); }
    void write(const CharInfo& info) {
        track(source_, bytes_.size());
        uint8_t* out = bytes_.make_room(4);
        std::memcpy(out, info.bytes, 4);
        bytes_.set_end(out + info.size);
    }

    Source source_;
    const CharTable& char_table_;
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
        constexpr uint32_t lowest = cursor.bytewise ? 0xE1 : 0x1100;  // no Hangul starts with a lower code unit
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

// Like Cleaner::run, but marks the Korean words. A word ends at whitespace or at a script without spaces.
template <class Source>
unsigned clean_by_script(Source source, const CharTable& char_table, Buffer<uint8_t>& bytes,
                         const simd::Kernels& kernels, ThreadPool& pool) {
    unsigned flags = 0;
    Source other = source;  // the text since the last Korean word
    const auto clean_other = [&](const auto* end) {
        other.end = end;
        if (other.at < end) flags |= Cleaner(other, char_table, bytes).run(kernels, pool);
    };
    for (size_t words = 1; source.at < source.end; ++words) {
        Source word = source;
        bool is_korean = false;
        for (word.end = source.at; source.at < source.end; word.end = source.at) {
            const uint32_t point = source.next();
            if (const CharClass char_class = char_table[point].char_class;
                char_class == CharClass::gap || char_class >= CharClass::unspaced)
                break;
            is_korean |= is_hangul(point);
        }
        if (words % 4096 == 0) pool.poll();
        if (!is_korean) continue;
        clean_other(word.at);
        other.at = word.end;
        uint8_t* out = bytes.make_room(size_t(word.end - word.at) * 4 + 8);
        *out++ = gap_byte, *out++ = korean_mark;
        while (word.at < word.end) {
            uint32_t point = word.next();
            const CharInfo& info = char_table[point];
            flags |= info.flags;
            track(word, size_t(out - bytes.data()));
            if (info.char_class == CharClass::soft_gap) {
                if (info.bytes[1]) point = Cursor<uint8_t, true>({info.bytes + 1, 3, Text::Form::utf8}).next();
                out = write_utf8(point, out);
                continue;
            }
            std::memcpy(out, info.bytes, 4);
            out += info.size;
        }
        *out++ = gap_byte;
        bytes.set_end(out);
    }
    clean_other(source.end);
    return flags;
}

}  // namespace lexarray

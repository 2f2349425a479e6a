// A text as the sentence rules see it: a kind for each character, and roles for some words.
#pragma once

#include "words/token_table.hpp"

namespace lexarray {

// Kinds of characters and roles of words, as bit flags. Mirrored in src/lexarray/segments/rules.py.
namespace kind {
constexpr uint32_t space = 1, line_break = 2, upper = 4, lower = 8, uncased = 16, hangul = 32, hiragana = 64,
                   digit = 128, dot = 256, ellipsis = 512, stop = 1 << 10, wide_stop = 1 << 11, opener = 1 << 12,
                   closer = 1 << 13, comma = 1 << 14, emoticon = 1 << 15, bullet = 1 << 16, wide = 1 << 17;
constexpr uint32_t letter = upper | lower | uncased, alphanumeric = letter | digit,
                   terminator = dot | ellipsis | stop | wide_stop;
}  // namespace kind

namespace role {
constexpr uint32_t title = 1, before_number = 2, abbreviation = 4, starter = 8, connector = 16, quotative = 32;
}

struct SentenceRules {
    static constexpr uint32_t last_char = 0x20000;  // it also stands for all higher ones

    std::vector<uint32_t> kinds;  // for each code point up to that
    const TokenTable& words;
    std::vector<uint32_t> roles;  // for each of the words
};

// Any position may be read, since the text counts as surrounded by spaces.
template <class Unit>
class SentenceText {
public:
    using Position = int64_t;
    static constexpr Position max_word = 24;

    SentenceText(const Text& text, const SentenceRules& rules)
        : size(Position(text.size)),
          units_(static_cast<const Unit*>(text.data)),
          kinds_(rules.kinds.data()),
          rules_(rules) {}

    uint32_t operator[](Position at) const { return uint64_t(at) < uint64_t(size) ? uint32_t(units_[at]) : ' '; }

    [[gnu::always_inline]] bool is(Position at, uint32_t kinds) const {
        return kinds_[std::min((*this)[at], SentenceRules::last_char)] & kinds;
    }

    // The end of the run of these kinds that starts at `at`.
    Position skip(Position at, uint32_t kinds) const { return skip(at, kinds, size); }

    // The same, for at most `limit` characters. Rules look only a bounded way ahead or back, to take linear time.
    Position skip(Position at, uint32_t kinds, Position limit) const {
        for (const Position end = std::min(size, at + limit); at < end && is(at, kinds);) ++at;
        return at;
    }

    Position skip_back(Position end, uint32_t kinds, Position limit) const {
        for (const Position first = std::max<Position>(0, end - limit); end > first && is(end - 1, kinds);) --end;
        return end;
    }

    bool has(Position at, std::string_view ascii) const {
        return std::ranges::all_of(ascii, [&](char wanted) { return (*this)[at++] == uint32_t(wanted); });
    }

    bool contains(Position begin, Position end, uint32_t kinds) const {
        while (begin < end && !is(begin, kinds)) ++begin;
        return begin < end;
    }

    bool consists_of(Position begin, Position end, std::string_view ascii) const {
        while (begin < end && (*this)[begin] < 0x80 && ascii.find(char((*this)[begin])) != ascii.npos) ++begin;
        return begin == end;
    }

    // Like `contains` for kind::hangul, in a form that the compiler can vectorize.
    bool has_hangul(Position begin, Position end) const {
        Unit found = 0;
        if constexpr (sizeof(Unit) > 1)
            for (const Unit unit : std::span(units_ + begin, units_ + end))
                found |= Unit((Unit(unit - 0xAC00) < 11172) | (Unit(unit - 0x1100) < 256));
        return found;
    }

    uint32_t roles(Position begin, Position end) const {
        if (begin >= end || end - begin > max_word) return 0;
        uint8_t bytes[4 * max_word + 16], *out = bytes;
        while (begin < end) out = write_utf8((*this)[begin++], out);
        std::fill_n(out, 16, uint8_t{0});
        const uint32_t id = rules_.words.find(Key::of(bytes, size_t(out - bytes)));
        return id < rules_.roles.size() ? rules_.roles[id] : 0;
    }

    // The first terminator or line break in [at, end), or `end`.
    Position find_candidate(Position at, Position end) const {
        constexpr Position block = 64;
        constexpr uint32_t wanted = kind::terminator | kind::line_break;
        for (; at + block <= end; at += block) {
            uint8_t flags[block];  // GCC vectorizes a sum of comparisons, but turns their OR into a bit test
            for (Position lane = 0; lane < block; ++lane) {
                const Unit unit = units_[at + lane];
                flags[lane] = uint8_t((Unit(unit - ' ') >= 0x60) + (unit == '.') + (unit == '!') + (unit == '?'));
            }
            uint64_t mask = 0;  // the multiplication gathers the lowest bit of each byte
            for (Position lane = 0; lane < block; lane += 8)
                mask |= load<uint64_t>(flags + lane) * 0x0102040810204080 >> 56 << lane;
            for (; mask; mask &= mask - 1)
                if (const Position found = at + std::countr_zero(mask); is(found, wanted)) return found;
        }
        while (at < end && !is(at, wanted)) ++at;
        return at;
    }

    const Position size;

private:
    const Unit* units_;
    const uint32_t* kinds_;
    const SentenceRules& rules_;
};

}  // namespace lexarray

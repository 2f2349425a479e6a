// The tokens by which a search finds a text that shows the query, though not as the same words. See docs/search.md.
#pragma once

#include "words/cleaner.hpp"
#include "words/stop_words.hpp"

namespace lexarray {

// Mirrors lexarray.search.partial_scheme.
namespace marks {
// A token that ends in one of these is an n-gram or a function word. Any other is like the analyzer's words.
constexpr char ngram = 1, function_word = 2;
// In the folded text, these follow a letter that lost an accent, and precede a symbol of up to three bytes.
constexpr char accent = 3, symbol = 4;
}  // namespace marks

// The text is folded: it has no accents, only ASCII has capitals, and all punctuation is ASCII.
// emit(first, second, mark, source) gets each token as two strings to join, a mark or 0, and its span in the text.
// emit(key, mark, source) does the same for a short token.
template <class Emit>
class PartialTokenizer {
public:
    PartialTokenizer(const uint8_t* text, const StopWords& stop_words, size_t min_length, bool is_query, Emit emit)
        : text_(text), stop_words_(stop_words), min_length_(min_length), is_query_(is_query), emit_(emit) {}

    // `words` lie between whitespace. A gap byte and 16 readable bytes follow the last.
    void split(std::span<const Span> words, bool has_hangul) {
        is_short_query_ = is_query_ && words.size() <= 3;
        const bool has_fast_path = !has_hangul && !is_query_ && min_length_ == 1;
        const auto split_at = [&](size_t at) {
            split_word(words[at], at > 0 && kind_at(words[at - 1].end - 1) != Kind::other);
        };
        for (size_t at = 0; !has_fast_path && at < words.size(); ++at) split_at(at);
        const auto has_tokens = [&](size_t at) {
            const PlainWord word = plain_word(words[at]);
            return !word.is_plain | stop_words_.contains(word.key);
        };
        for_each_where(has_fast_path ? words.size() : 0, has_tokens, [&](size_t at) {
            const auto [key, is_plain] = plain_word(words[at]);
            if (!is_plain) return split_at(at);
            emit_(key, marks::function_word, {words[at].begin, uint32_t(words[at].begin + key.size())});
        });
    }

private:
    // A query's token is repeated to raise its weight to that of a word.
    static constexpr size_t name_repeats = 2, acronym_repeats = 10;
    static constexpr size_t max_name_size = 64;  // in bytes; a longer one, such as a URL, is found by its parts

    enum class Kind : uint8_t { other, digit, upper, letter, hangul, symbol };
    // A run of letters or of digits.
    struct Part {
        Span source;
        size_t begin, end;  // in `name_`
        bool has_accent, is_upper;
    };

    Kind kind_at(size_t at) const {
        const uint8_t byte = text_[at];
        if (byte < 0x80)
            return byte - unsigned('a') < 26 || byte == marks::accent ? Kind::letter
                   : byte - unsigned('A') < 26                        ? Kind::upper
                   : byte - unsigned('0') < 10                        ? Kind::digit
                   : byte == marks::symbol                            ? Kind::symbol
                                                                      : Kind::other;
        if (byte == gap_byte) return Kind::other;
        if (byte == 0xF0 && text_[at + 1] == 0x9F) return Kind::symbol;
        const bool is_three_bytes = byte >> 4 == 0xE;
        return is_three_bytes && is_hangul((byte & 15u) << 12 | (text_[at + 1] & 63u) << 6 | (text_[at + 2] & 63u))
                   ? Kind::hangul
                   : Kind::letter;
    }
    static bool is_alphanumeric(Kind kind) { return kind >= Kind::digit && kind <= Kind::letter; }
    std::string_view view(Span span) const { return {reinterpret_cast<const char*>(text_) + span.begin, span.size()}; }

    // Most English words are plain: small letters, perhaps after a capital, and perhaps before a comma or a full stop.
    struct PlainWord {
        Key key;  // of its letters, in lower case
        bool is_plain;
    };
    PlainWord plain_word(Span word) const {
        const uint8_t* const first = text_ + word.begin;
        const uint8_t last = text_[word.end - 1];
        const size_t letters = word.size() - ((last == ',') | (last == '.')),
                     size = std::min(letters, Key::inline_size);
        Key key = Key::of(first, size);
        key.low |= 0x20;
        constexpr uint64_t ones = 0x0101010101010101;
        const auto non_letters = [](uint64_t bytes) {
            const uint64_t low = bytes & 0x7F * ones;
            return (bytes | ~(low + (0x80 - 'a') * ones) | (low + (0x7F - 'z') * ones)) & 0x80 * ones;
        };
        const uint64_t others =
            (non_letters(key.low) & byte_masks[size][0]) | (non_letters(key.high) & byte_masks[size][1]);
        return {key, bool((others == 0) & (size == letters) & (size > size_t(*first < 'a')))};
    }

    void split_word(Span word, bool is_mid_sentence) {
        size_t syllables = 0, others = 0;
        Span hangul{};
        for (uint32_t at = word.begin; at < word.end;) {
            const Kind kind = kind_at(at);
            if (kind == Kind::other) {
                ++at;
            } else if (kind == Kind::hangul) {
                const Span source{at, at + 3};
                hangul = {syllables++ ? hangul.begin : at, source.end};
                add_unit(view(source), source, true);
                if (!is_query_) emit_(view(source), {}, marks::ngram, source);
                at = source.end;
            } else if (kind == Kind::symbol) {
                const uint32_t begin = at + (text_[at] == marks::symbol);
                for (at = begin + 1; (text_[at] & 0xC0) == 0x80;) ++at;
                emit_(view({begin, at}), {}, 0, {begin, at});
                ++others;
            } else {
                const uint32_t begin = std::exchange(at, read_name(at));
                emit_name(is_mid_sentence, at < word.end || begin > word.begin);
                ++others;
            }
        }
        if (syllables + others == 0) emit_(view(word), {}, marks::function_word, word);
        if (!is_query_ || others > 0 || syllables == 0) return;
        if (syllables == 1) emit_(view(hangul), {}, marks::ngram, hangul);
        // Without context, the analyzer may take a short noun for a particle or a determiner, and drop it.
        if (hangul.size() <= 6) emit_(view(hangul), {}, 0, hangul);
    }

    // A unit is a Hangul character or a part of a name. Adjacent ones form a bigram if either is Hangul.
    void add_unit(std::string_view unit, Span source, bool is_hangul) {
        if (!previous_.empty() && (is_hangul || previous_is_hangul_))
            emit_(previous_, unit, marks::ngram, {previous_begin_, source.end});
        previous_ = is_hangul ? unit : std::string_view(previous_part_ = unit);
        previous_begin_ = source.begin;
        previous_is_hangul_ = is_hangul;
    }

    // Reads a name such as RTX-4090, maxRetry or C++ into `name_`, in small letters and without its separators.
    uint32_t read_name(uint32_t at) {
        name_.clear(), parts_.clear();
        for (;;) {
            at = read_part(at);
            if (is_alphanumeric(kind_at(at))) continue;
            const char next = char(text_[at]);
            if (std::string_view("-_./&',").find(next) == std::string_view::npos || !is_alphanumeric(kind_at(at + 1)))
                break;
            if (next == '\'' && (text_[at + 1] | 0x20) == 's' && !is_alphanumeric(kind_at(at + 2))) return at + 2;
            const bool is_in_number = kind_at(at - 1) == Kind::digit && kind_at(at + 1) == Kind::digit;
            if (next == ',' && !is_in_number) break;
            if (next == '.' && is_in_number) name_.push_back('.');
            ++at;
        }
        uint32_t end = at;
        while (text_[end] == '+' || text_[end] == '#') ++end;
        if (is_alphanumeric(kind_at(end)) && end - at == 1) return at;  // as in a+b
        name_.append(view({at, end}));
        return end;
    }

    uint32_t read_part(uint32_t at) {
        Part part{{at, at}, name_.size(), 0, false, true};
        const bool is_number = kind_at(at) == Kind::digit;
        for (Kind kind; is_alphanumeric(kind = kind_at(at)) && (kind == Kind::digit) == is_number; ++at) {
            // A capital starts a part after a small letter, and before two, as in HTTPServer but not in URLs.
            const auto is_small = [&](uint32_t position) { return text_[position] - unsigned('a') < 26; };
            if (kind == Kind::upper && at > part.source.begin &&
                (!part.is_upper || (is_small(at + 1) && is_small(at + 2))))
                break;
            if (text_[at] == marks::accent) {
                part.has_accent = true;
                continue;
            }
            part.is_upper &= kind == Kind::upper;
            name_.push_back(char(text_[at] | (kind == Kind::upper) << 5));
        }
        part.source.end = at;
        part.end = name_.size();
        if (part.end > part.begin) parts_.push_back(part);
        return at;
    }

    void emit_name(bool is_mid_sentence, bool is_attached) {
        if (parts_.empty()) return;
        const std::string_view name = name_;
        const size_t suffix = name.size() - parts_.back().end;
        const bool is_compound = parts_.size() > 1 || suffix > 0;
        for (const Part& part : parts_) {
            const std::string_view text = name.substr(part.begin, part.end - part.begin);
            add_unit(text, part.source, false);
            // A single capital is a name in "vitamin A", but not at the start of a sentence.
            const bool is_acronym = part.is_upper && (text.size() > 1 || (is_mid_sentence && text != "i"));
            if (!emit_function_word(text, part.source, is_acronym) && (is_compound || is_attached || part.has_accent))
                emit_(text, {}, 0, part.source);
        }
        if (!is_compound || name.size() > max_name_size) return;
        const Span source{parts_[0].source.begin, uint32_t(parts_.back().source.end + suffix)};
        if (emit_function_word(name, source, std::ranges::all_of(parts_, &Part::is_upper))) return;
        for (size_t count = is_query_ ? name_repeats : 1; count > 0; --count) emit_(name, {}, 0, source);
    }

    // Returns whether the analyzer drops this word.
    bool emit_function_word(std::string_view word, Span source, bool is_acronym) {
        const auto is_lead = [](char byte) { return (byte & 0xC0) != 0x80; };
        if ((min_length_ == 1 || size_t(std::ranges::count_if(word, is_lead)) >= min_length_) &&
            !stop_words_.contains(Key::of(word)))
            return false;
        emit_(word, {}, marks::function_word, source);
        // People also type an acronym in small letters.
        if (!is_acronym && !is_short_query_) return true;
        std::string capitals(word);
        for (char& byte : capitals) byte = char(byte - 32 * (byte >= 'a' && byte <= 'z'));
        for (size_t count = is_acronym && is_query_ ? acronym_repeats : 1; count > 0; --count)
            emit_(capitals, {}, marks::function_word, source);
        return true;
    }

    const uint8_t* text_;
    const StopWords& stop_words_;
    size_t min_length_;
    bool is_query_, is_short_query_ = false;
    Emit emit_;

    std::string name_, previous_part_;
    std::vector<Part> parts_;
    std::string_view previous_;
    uint32_t previous_begin_ = 0;
    bool previous_is_hangul_ = false;
};

}  // namespace lexarray

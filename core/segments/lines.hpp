// Tells a line break in hard-wrapped prose from one between separate lines, such as a heading or a list's items.
#pragma once

#include "segments/sentence_text.hpp"

namespace lexarray {

template <class Unit>
class Lines {
    using Position = int64_t;

public:
    explicit Lines(const SentenceText<Unit>& text) : text_(text) {}

    // Whether a line that stops at `end`, without ending a sentence, is separate from the one that starts at `next`.
    bool are_separate(Position end, Position next) const {
        if (starts_item(next)) return true;
        const Position begin = line_start(end), next_end = line_end(next), width = width_of(begin, end);
        if (end - begin >= max_width || text_.has(begin, "#") || text_.has(begin, "|")) return true;
        const bool is_lower = text_.is(text_.skip(next, kind::opener, 4), kind::lower);
        if (text_.is(end - 1, kind::comma) && text_[end - 1] != ':')
            return !is_lower && width < min_width / 2;  // a letter's greeting
        const Position word = text_.skip_back(end, kind::letter, text_.max_word);
        if (text_.roles(word, end) & role::connector || (text_[end - 1] == '-' && text_.is(end - 2, kind::letter)))
            return false;
        if (is_lower) return width < min_width && !sentence_ends_in(next, next + max_sentence);
        const Position next_word = text_.skip(next, kind::letter, text_.max_word);
        if (text_[end - 1] == ':' || text_[next_word] == ':' || next_end - next >= max_width) return true;
        if (text_.roles(next, next_word) & role::starter && !text_.has(next, "I ") && !text_.has(next, "I'"))
            return true;
        // A line was wrapped only if the next word would not have fitted on it. Some slack allows for uneven wrapping.
        const Position needed = width + 1 + width_of(next, text_.skip(next, ~(kind::space), text_.max_word));
        const bool is_full = width >= min_width && 10 * needed >= 9 * width_of(next, next_end);
        return !is_full || !sentence_ends_in(next, next + max_sentence);
    }

    // Whether a list's item, a heading, a table's row or a rule starts here.
    bool starts_item(Position at) const {
        if (text_.is(at, kind::bullet))
            return text_[at] >= 0x80 || text_[at + 1] == text_[at] || text_.is(at + 1, kind::space);
        const Position begin = at + (text_[at] == '(');
        Position end = text_.skip(begin, kind::digit, 2);
        if (end == begin && text_.is(begin, kind::lower) && text_[begin + 1] == ')') ++end;
        return end > begin && (text_[end] == '.' || text_[end] == ')') && text_[end + 1] == ' ';
    }

private:
    // The widths at which prose is wrapped, and how far a wrapped sentence may go on.
    static constexpr Position min_width = 30, max_width = 140, max_sentence = 400;

    Position line_start(Position end) const {
        const Position first = std::max<Position>(0, end - max_width);
        while (end > first && !text_.is(end - 1, kind::line_break)) --end;
        return end;
    }

    Position line_end(Position at) const {
        const Position last = std::min(text_.size, at + max_width);
        while (at < last && !text_.is(at, kind::line_break)) ++at;
        return at;
    }

    Position width_of(Position begin, Position end) const {
        Position width = 0;
        for (; begin < end; ++begin) width += 1 + text_.is(begin, kind::wide);
        return width;
    }

    // Lines without any final punctuation are a list, not prose. The search stops at a blank line.
    bool sentence_ends_in(Position at, Position end) const {
        for (end = std::min(end, text_.size); (at = text_.find_candidate(at, end)) < end; ++at) {
            if (text_.has(at, "\n\n") || text_.has(at, "\n\r\n")) return false;
            if (text_.is(at, kind::wide_stop)) return true;
            if (text_.is(at, kind::terminator) && text_.is(at + 1, kind::space | kind::closer)) return true;
        }
        return false;
    }

    const SentenceText<Unit>& text_;
};

}  // namespace lexarray

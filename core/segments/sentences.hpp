// Finds sentences from their final punctuation and from line breaks, in one pass over a text.
#pragma once

#include "segments/lines.hpp"

namespace lexarray {

struct Sentence {
    int64_t row, begin, end, has_hangul;
};

template <class Unit>
class SentenceFinder {
    using Position = int64_t;

public:
    SentenceFinder(const Text& text, const SentenceRules& rules, size_t row, Buffer<Sentence>& found)
        : text_(text, rules), row_(int64_t(row)), found_(found) {}

    void run(ThreadPool& pool) {
        Position at = begin_ = text_.skip(0, kind::space);
        while (at < text_.size) {
            const Position end = std::min(text_.size, at + poll_interval);
            while (at < end && (at = text_.find_candidate(at, end)) < end)
                at = text_.is(at, kind::line_break) ? after_line_break(at) : after_terminator(at);
            if (at < text_.size) pool.poll();
        }
        end_sentence(text_.size);
    }

private:
    static constexpr Position poll_interval = 1 << 18;
    enum class Ends { yes, no, unknown };  // if unknown, only a break between separate lines ends the sentence

    // The punctuation that may end a sentence. In `said "Hi!" Then`, these are at H, !, " and T.
    struct Candidate {
        Position word, marks, marks_end, next;
        bool is_closed;
    };

    // `next` is where the next sentence starts.
    void end_sentence(Position next) {
        if (next > begin_)
            found_.push_back({row_, begin_, text_.skip_back(next, kind::space, next), text_.has_hangul(begin_, next)});
        begin_ = next;
    }

    // This and `after_terminator` return where the search goes on.
    Position after_line_break(Position at) {
        return after_gap(text_.skip_back(at, kind::space, at), text_.skip(at, kind::space), Ends::unknown);
    }

    Position after_gap(Position end, Position next, Ends ends) {
        size_t breaks = 0;
        for (Position at = end; at < next && ends != Ends::yes; ++at)
            if (text_.is(at, kind::line_break) && !text_.has(at, "\r\n")) breaks += text_[at] == 0x2029 ? 2 : 1;
        const bool is_new_line = breaks == 1 && ends == Ends::unknown && Lines(text_).are_separate(end, next);
        if (ends == Ends::yes || breaks > 1 || is_new_line) end_sentence(next);
        return next;
    }

    Position after_terminator(Position marks) {
        if (is_plain_end(marks)) {
            end_sentence(marks + 2);
            return marks + 2;
        }
        const Position marks_end = skip_marks(marks), closed = skip_closers(marks_end), tagged = skip_tags(closed);
        const Position end = skip_emoticons(tagged), next = text_.skip(end, kind::space);
        const Position word = std::max(begin_, text_.skip_back(marks, kind::alphanumeric | kind::dot, text_.max_word));
        const Candidate candidate{word, marks, marks_end, next, closed > marks_end};
        if (tagged > closed) return after_gap(end, next, Ends::yes);
        if (next == end) return after_gap(end, next, ends_without_space(candidate) ? Ends::yes : Ends::no);
        return after_gap(end, next, ends_before_space(candidate));
    }

    // Most sentences end like "word. Next". The rules below agree, but take longer to say so.
    bool is_plain_end(Position at) const {
        if (text_[at] != '.' || !text_.is(at + 1, kind::space) || !text_.is(at + 2, kind::upper)) return false;
        const Position word = text_.skip_back(at, kind::alphanumeric, text_.max_word);
        return at - word > 1 && word > begin_ && text_[word - 1] == ' ' && text_.is(at - 1, kind::lower) &&
               !(text_.roles(word, at) & (role::title | role::abbreviation));
    }

    // Takes in spaced marks too, as in ". . ." and "! ! !".
    Position skip_marks(Position at) const {
        while (true) {
            at = text_.skip(at, kind::terminator);
            if (text_[at] != ' ' || !text_.is(at + 1, kind::terminator) || text_.is(at + 2, kind::alphanumeric))
                return at;
            ++at;
        }
    }

    // Closing quotes and brackets, and references such as [12].
    Position skip_closers(Position at) const {
        for (Position previous = -1; at != previous;) {
            at = text_.skip(previous = at, kind::closer);
            if (const Position end = text_.skip(at + 1, kind::digit, 3); end > at + 1 && text_[at] == '[')
                at = text_[end] == ']' ? end + 1 : at;
            else if (text_[at] == ' ' && text_.is(at + 1, kind::closer) && !text_.is(at + 1, kind::opener))
                at += text_.is(at + 2, kind::space | kind::terminator | kind::comma);
        }
        return at;
    }

    // HTML's line breaks, which scraped texts are full of.
    Position skip_tags(Position at) const {
        for (Position previous = -1; at != previous;) {
            previous = at;
            if (text_[at] != '<' && text_[at + 1] != '<') break;
            for (const std::string_view tag : {"<br>", "<br/>", "<br />", "</p>"})
                if (const Position begin = at + (text_[at] == ' '); text_.has(begin, tag))
                    at = begin + Position(tag.size());
        }
        return at;
    }

    // Emoji, ":)" and "ㅋㅋ" belong to the sentence before them.
    Position skip_emoticons(Position at) const {
        while (true) {
            const Position begin = at + (text_[at] == ' ');
            Position end = text_.skip(begin, kind::emoticon, 256);
            if (end == begin && (text_[begin] == ':' || text_[begin] == ';')) {
                const Position mouth = begin + 1 + (text_[begin + 1] == '-');
                if (text_.consists_of(mouth, mouth + 1, ")(DP")) end = mouth + 1;
            }
            if (end == begin || !text_.is(end, kind::space)) return at;
            at = end;
        }
    }

    bool is_ellipsis(const Candidate& at) const {
        return !text_.contains(at.marks, at.marks_end, kind::stop | kind::wide_stop) &&
               (at.marks_end - at.marks > 1 || text_.is(at.marks, kind::ellipsis));
    }

    // The roles of the word that starts here. An initial has none.
    uint32_t roles_from(Position begin) const {
        const Position end = text_.skip(begin, kind::letter, text_.max_word);
        return end == begin + 1 && text_[end] == '.' ? 0 : text_.roles(begin, end);
    }

    bool ends_without_space(const Candidate& at) const {
        if (text_.is(at.next, kind::comma | kind::terminator) || at.marks == begin_ || is_ellipsis(at)) return false;
        if (at.is_closed && text_.is(at.next, kind::hiragana | kind::hangul)) return false;  // 「はい。」と言った
        if (roles_from(at.next) & role::quotative) return false;
        if (text_.contains(at.marks, at.marks_end, kind::wide_stop))
            return !(text_[at.marks] == 0xFF0E && text_.is(at.marks - 1, kind::digit | kind::upper));  // ３．１４
        if (text_.is(at.marks, kind::stop) && text_.is(at.marks - 1, kind::wide) && text_.is(at.next, kind::wide))
            return !text_.is(at.next, kind::hangul) ||
                   text_.is(at.next + 1, kind::hangul);  // not before a particle, as in 명작?을
        // "the end.The next", but not "java.util.This" or "Dr.No"
        return text_.is(at.word - 1, kind::space) && at.marks - at.word > 1 &&
               text_.skip(at.word + 1, kind::lower, text_.max_word) == at.marks && !at.is_closed &&
               roles_from(at.next) & role::starter && !(text_.roles(at.word, at.marks) & role::title) &&
               text_.is(text_.skip(at.next, kind::letter, text_.max_word), kind::space | kind::closer | kind::comma);
    }

    Ends ends_before_space(const Candidate& at) {
        const Position first = text_.skip(at.next, kind::opener, 4);
        const bool is_lower = text_.is(first, kind::lower);
        if (at.marks == begin_ || text_.is(at.marks - 1, kind::opener) > text_.is(at.marks - 1, kind::closer))
            return Ends::unknown;
        if (text_.is(at.next, kind::comma)) return Ends::unknown;
        const bool is_spaced = text_.is(at.marks - 1, kind::space);  // as in a text that was tokenized
        if (at.is_closed && ((is_lower && !is_spaced) || roles_from(at.next) & role::quotative)) return Ends::unknown;
        if (is_ellipsis(at)) {
            const bool is_pronoun = text_[first] == 'I' && !text_.is(first + 1, kind::letter);
            return text_.is(first, kind::upper) && !is_pronoun ? Ends::yes : Ends::unknown;
        }
        if (at.marks_end - at.marks > 1 || !text_.is(at.marks, kind::dot))  // "Yahoo! is"
            return is_lower && at.marks_end - at.marks == 1 && is_name(at) ? Ends::unknown : Ends::yes;
        if (at.word == at.marks) return Ends::yes;
        if (text_.is(at.marks - 1, kind::digit)) return ends_after_number(at);
        return ends_after_word(at, first);
    }

    bool is_name(const Candidate& at) const {
        return text_.is(at.word, kind::upper) && text_.is(at.marks - 1, kind::lower) &&
               (at.word > begin_ || text_.roles(at.word, at.marks) & role::abbreviation);
    }

    Ends ends_after_number(const Candidate& at) {
        const Position digits = at.marks - at.word;
        if (text_.skip(at.word, kind::digit | kind::dot, digits) < at.marks) return Ends::yes;
        const bool is_small = digits <= 2 && text_.is(at.word, kind::digit) && text_.is(at.word - 1, kind::space);
        const int number = is_small ? int(text_[at.marks - 1] % 16 + (digits == 2 ? text_[at.word] % 16 * 10 : 0)) : -1;
        const Position previous = text_.skip_back(at.word, kind::space, 8) - 1;
        // The items of a list on one line: "Steps: 1. Boil water 2. Add tea"
        const bool is_first = number == 1 && text_[previous] == ':';
        if (is_first || (item_begin_ == begin_ && number > 0 && number == item_number_ + 1)) end_sentence(at.word);
        const bool is_heading = at.word - begin_ <= 8 && text_.consists_of(begin_, at.word, "#*> ");
        if (is_heading && (digits <= 3 || text_.contains(at.word, at.marks, kind::dot))) {
            item_begin_ = begin_, item_number_ = number;
            return Ends::unknown;
        }
        // The parts of a date: "2020. 3. 5. 발표"
        const Position next_end = text_.skip(at.next, kind::digit, 2);
        const bool follows_part = is_small && text_[previous] == '.' && text_.is(previous - 1, kind::digit);
        const bool precedes_part = next_end > at.next && text_[next_end] == '.' && text_[at.marks_end] == ' ' &&
                                   !text_.is(next_end + 1, kind::digit);
        if (precedes_part ? digits == 4 || follows_part : follows_part && text_.is(at.next, kind::hangul))
            return Ends::unknown;
        return digits <= 2 && text_.is(at.next, kind::lower) && text_.is(begin_, kind::upper) ? Ends::unknown
                                                                                              : Ends::yes;
    }

    // `first` is the next word's first letter.
    Ends ends_after_word(const Candidate& at, Position first) const {
        const Position size = at.marks - at.word;
        const bool is_marker = size == 1 ? !text_.is(at.word, kind::uncased) || is_korean_ordinal(text_[at.word])
                                         : size <= 4 && text_.consists_of(at.word, at.marks, "IVXivx");
        if (at.word == begin_ && is_marker) return Ends::unknown;
        if (text_.is(at.marks - 1, kind::uncased)) return Ends::yes;
        const bool is_suffix = text_.is(at.word - 1, kind::closer) && text_.is(at.word - 2, kind::letter);  // John's
        const uint32_t roles = is_suffix ? 0 : text_.roles(at.word, at.marks);
        if (roles & role::title && !at.is_closed) return Ends::no;
        if (roles & role::before_number && text_.is(first, kind::digit)) return Ends::no;
        // An initial, "U.S." or "Ph.D.", but not "example.com."
        const Position part = text_.skip_back(at.marks, kind::letter, 3);
        const bool is_dotted = part > at.word && text_[part - 1] == '.' && at.marks - part <= 2 &&
                               text_.skip(at.word, kind::letter, 4) - at.word <= 2;
        if (roles & role::abbreviation || is_dotted || (size == 1 && !is_suffix))
            return (at.is_closed && text_.is(first, kind::upper)) || roles_from(first) & role::starter ? Ends::yes
                                                                                                       : Ends::unknown;
        // Someone who starts sentences with a capital would have started the next with one, so this is an abbreviation.
        const bool is_short = size <= 4 || text_.is(at.word, kind::upper);
        const bool is_lower = text_.skip(first, kind::lower, 2) == first + 2;  // not "iPhone"
        return is_lower && is_short && text_.is(begin_, kind::upper) &&
                       (text_.is(at.word, kind::upper) || !has_vowel(at.word, at.marks))
                   ? Ends::unknown
                   : Ends::yes;
    }

    bool has_vowel(Position begin, Position end) const {
        return !text_.consists_of(begin, end, "bcdfghjklmnpqrstvwxz");
    }

    static bool is_korean_ordinal(uint32_t point) {
        return std::u32string_view(U"\uAC00\uB098\uB2E4\uB77C\uB9C8\uBC14").find(point) != std::u32string_view::npos;
    }

    const SentenceText<Unit> text_;
    const int64_t row_;
    Buffer<Sentence>& found_;
    Position begin_ = 0;        // of the current sentence
    Position item_begin_ = -1;  // of the last sentence that began with a list's number
    int item_number_ = 0;
};

// The texts must be Python's own strings, whose units are code points.
inline Buffer<Sentence> find_sentences(const SentenceRules& rules, const Batch& batch, ThreadPool& pool) {
    std::vector<Buffer<Sentence>> chunks(batch.chunk_starts.size() - 1);
    pool.for_each(chunks.size(), [&](size_t chunk, size_t) {
        Buffer<Sentence> found;
        for (size_t row = batch.chunk_starts[chunk]; row < batch.chunk_starts[chunk + 1]; ++row)
            with_cursor(batch.texts[row], [&]<class Unit, bool Utf8>(Cursor<Unit, Utf8>) {
                SentenceFinder<Unit>(batch.texts[row], rules, row, found).run(pool);
            });
        chunks[chunk] = std::move(found);
    });
    Buffer<Sentence> all;
    for (const Buffer<Sentence>& chunk : chunks) all.append(chunk.data(), chunk.size());
    return all;
}

}  // namespace lexarray

// The optional step from a word to its pieces. Each distinct word takes it once.
#pragma once

#include <string>

#include "words/interning.hpp"
#include "words/splitter.hpp"
#include "words/word_ids.hpp"

namespace lexarray {

class Pieces {
public:
    struct Options {
        Splitter& splitter;
        size_t most_words;  // once it knows this many, or 64 bytes for each of those, it is full
        bool has_ids;       // the splitter's own are the ones that are wanted, so nothing needs spelling
    };

    explicit Pieces(const Options& options) : options_(options) {}

    // Gives the words their ids, by which everything else here goes.
    Interning& words() { return words_; }

    bool is_full() const { return std::max(words_.width(), words_.long_bytes() / 64) >= options_.most_words; }

    // Copies the words that have not been split, so that more can be added while they are.
    void set_new_words_aside() {
        for (; words_aside_ < words_.width(); ++words_aside_)
            aside_.append(words_.table().token(words_aside_)).push_back(char(gap_byte));
    }

    void split_words_aside(Crew& crew) {
        if (aside_.empty()) return;
        Buffer<uint32_t> counts, ids;
        if (options_.has_ids) {
            options_.splitter.number(aside_, ids, counts, crew);
            ids_.add(ids.view(), counts.view());
        } else {
            spell_words_aside(counts, crew);
        }
        aside_.clear();
    }

    // Gives the pieces that have no id yet theirs.
    void number(Numbering& numbering, const Crew& crew) {
        if (options_.has_ids) return;
        const size_t first = firsts_[ids_.size()], count = spans_.size() - first;
        Buffer<uint32_t> given(count), ids(count), counts;
        numbering.open(crew);
        numbering.number(bytes_.data(), spans_.view().subspan(first), given.data(), 0);
        numbering.close();
        numbering.copy_final(given.view(), ids.data());
        for (size_t word = ids_.size(); word + 1 < firsts_.size(); ++word)
            counts.push_back(uint32_t(firsts_[word + 1] - firsts_[word]));
        ids_.add(ids.view(), counts.view());
    }

    const WordIds& ids() const { return ids_; }

    // As a text of tokens, for when n-grams are to be formed from them.
    void append_spellings(std::span<const uint32_t> words, Buffer<uint8_t>& to) const {
        for (const uint32_t word : words) {
            if (firsts_[word] == firsts_[word + 1]) continue;
            const size_t begin = spans_[firsts_[word]].begin, size = spans_[firsts_[word + 1] - 1].end + 1 - begin;
            uint8_t* out = to.spare(size + 16);
            size <= 16 ? std::memcpy(out, &bytes_[begin], 16) : std::memcpy(out, &bytes_[begin], size);
            to.set_end(out + size);
        }
    }

private:
    void spell_words_aside(Buffer<uint32_t>& counts, Crew& crew) {
        auto begin = uint32_t(bytes_.size());
        options_.splitter.split(aside_, bytes_, counts, crew);
        if (bytes_.size() > Text::max_size * 4) throw std::length_error("the pieces of one batch's words are too long");
        const uint32_t first = begin;
        for_each_where(
            bytes_.size() - first, [&](size_t at) { return bytes_[first + at] == gap_byte; },
            [&](size_t at) {
                spans_.push_back({std::exchange(begin, uint32_t(first + at + 1)), uint32_t(first + at)});
            });
        bytes_.spare(16);
        for (const uint32_t count : counts) firsts_.push_back(firsts_.back() + count);
        if (firsts_.size() != words_aside_ + 1 || firsts_.back() != spans_.size() || begin != bytes_.size())
            throw std::invalid_argument("the pieces do not fit their words");
    }

    const Options& options_;
    Interning words_;
    std::string aside_;
    size_t words_aside_ = 0;       // so far
    Buffer<uint8_t> bytes_;        // of all the pieces
    Buffer<Span> spans_;           // of each piece
    Buffer<size_t> firsts_{1, 0};  // for each word, its first piece
    WordIds ids_;
};

}  // namespace lexarray

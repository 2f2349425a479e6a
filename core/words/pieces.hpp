// The optional step from a word to its pieces: a stem, subwords or morphemes. Each distinct word takes it once.
#pragma once

#include <string>

#include "words/interning.hpp"
#include "words/text.hpp"

namespace lexarray {

class Splitter {
public:
    virtual ~Splitter() = default;

    // Words and pieces have a gap byte after each. Appends the pieces, and for each word how many it has, which
    // may be none. Only the crew's owner calls this.
    virtual void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, Crew& crew) = 0;
    // Whether `split` gives the crew work. One that does not is called while the others scan.
    virtual bool is_threaded() const { return false; }
};

class Pieces {
public:
    // Once it knows `most_words`, or 64 bytes for each of those, it is full.
    Pieces(Splitter& splitter, size_t most_words) : splitter_(splitter), most_words_(most_words) {}

    // Gives the words their ids, by which everything else here goes.
    Interning& words() { return words_; }

    bool is_full() const { return words_.width() >= most_words_ || words_.long_bytes() / 64 >= most_words_; }

    // Copies the words that have not been split, so that more can be added while they are.
    void set_new_words_aside() {
        for (; words_aside_ < words_.width(); ++words_aside_)
            aside_.append(words_.table().token(words_aside_)).push_back(char(gap_byte));
    }

    void split_words_aside(Crew& crew) {
        if (aside_.empty()) return;
        auto begin = uint32_t(bytes_.size());
        Buffer<uint32_t> counts;
        splitter_.split(std::exchange(aside_, {}), bytes_, counts, crew);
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

    // Gives the pieces that have no id yet theirs, for append_ids.
    void number(Numbering& numbering, const Crew& crew) {
        const size_t first = ids_.size(), count = spans_.size() - first;
        Buffer<uint32_t> given(count);
        numbering.open(crew);
        numbering.number(bytes_.data(), spans_.view().subspan(first), given.data(), 0);
        numbering.close();
        ids_.resize(first + count);
        numbering.copy_final(given.view(), ids_.data() + first);
        for (size_t word = only_ids_.size(); word + 1 < firsts_.size(); ++word)
            only_ids_.push_back(firsts_[word + 1] - firsts_[word] == 1 ? ids_[firsts_[word]] : none_or_several);
    }

    void append_ids(std::span<const uint32_t> words, Buffer<uint32_t>& to) const {
        uint32_t* __restrict out = to.spare(words.size());
        const uint32_t* only_ids = only_ids_.data();
        uint32_t irregular = 0;
        for (size_t at = 0; at < words.size(); ++at) irregular |= (out[at] = only_ids[words[at]]) == none_or_several;
        if (!irregular) return to.set_end(out + words.size());
        for (const uint32_t word : words) to.append(ids_.data() + firsts_[word], firsts_[word + 1] - firsts_[word]);
    }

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
    static constexpr uint32_t none_or_several = no_id - 1;  // which no numbering gives

    Splitter& splitter_;
    size_t most_words_;
    Interning words_;
    std::string aside_;
    size_t words_aside_ = 0;       // so far
    Buffer<uint8_t> bytes_;        // of all the pieces
    Buffer<Span> spans_;           // of each piece
    Buffer<uint32_t> ids_;         // of each piece
    Buffer<size_t> firsts_{1, 0};  // for each word, its first piece
    Buffer<uint32_t> only_ids_;    // for each word
};

}  // namespace lexarray

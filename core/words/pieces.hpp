// The optional steps from a word to its pieces, which each distinct word takes only once.
#pragma once

#include "words/interning.hpp"
#include "words/splitter.hpp"
#include "words/word_ids.hpp"

namespace lexarray {

// Interns words, and remembers the ids of each word's pieces.
class WordCache {
public:
    // Gives the words the ids by which everything else here is indexed.
    Interning& words() { return words_; }
    const WordIds& ids() const { return ids_; }

    // Whether it holds `max_words` words, or 64 bytes for each of those.
    bool is_full(size_t max_words) const { return std::max(words_.width(), words_.long_bytes() / 64) >= max_words; }

    // Copies the words that have not been split yet, so that more can be interned while they are split.
    void queue_new_words() {
        for (; queued_count_ < words_.width(); ++queued_count_)
            queued_.append(words_.table().token(queued_count_)).push_back(char(gap_byte));
    }

protected:
    Interning words_;
    std::string queued_;
    size_t queued_count_ = 0;  // in all calls so far
    WordIds ids_;
};

// For a subword model, which gives its pieces' ids itself.
class SubwordCache : public WordCache {
public:
    void encode_new_words(Splitter& model, Crew& crew) {
        queue_new_words();
        Buffer<uint32_t> counts, ids;
        model.number(queued_, ids, counts, crew);
        ids_.add(ids.view(), counts.view());
        queued_.clear();
    }
};

// For pieces that come as text, such as stems and morphemes.
class PieceCache : public WordCache {
public:
    void split_queued_words(Splitter& splitter, Crew& crew) {
        if (queued_.empty()) return;
        Buffer<uint32_t> counts;
        auto begin = uint32_t(bytes_.size());
        splitter.split(queued_, bytes_, counts, crew);
        queued_.clear();
        if (bytes_.size() > Text::max_size * 4) throw std::length_error("the pieces of one batch's words are too long");
        const uint32_t first = begin;
        for_each_where(
            bytes_.size() - first, [&](size_t at) { return bytes_[first + at] == gap_byte; },
            [&](size_t at) {
                spans_.push_back({std::exchange(begin, uint32_t(first + at + 1)), uint32_t(first + at)});
            });
        bytes_.spare(16);
        for (const uint32_t count : counts) firsts_.push_back(firsts_.back() + count);
        if (firsts_.size() != queued_count_ + 1 || firsts_.back() != spans_.size() || begin != bytes_.size())
            throw std::invalid_argument("the pieces do not fit their words");
    }

    // Gives the pieces that have no id yet theirs.
    void number(Numbering& numbering, const Crew& crew) {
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
    Buffer<uint8_t> bytes_;        // of all the pieces
    Buffer<Span> spans_;           // of each piece
    Buffer<size_t> firsts_{1, 0};  // for each word, its first piece
};

}  // namespace lexarray

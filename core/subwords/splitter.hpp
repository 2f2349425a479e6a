// A tokenizer as a pass's step from a word to its pieces.
#pragma once

#include "subwords/tokenizer.hpp"
#include "words/splitter.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

class SubwordSplitter final : public Splitter {
public:
    // `tokens` spells the ids. The words are plain ones, unless they are the scanner's `chunks`.
    SubwordSplitter(const Tokenizer& tokenizer, const TokenTable& tokens, bool chunks)
        : tokenizer_(tokenizer), tokens_(tokens), chunks_(chunks) {}

    bool is_threaded() const override { return true; }

    void number(std::string_view words, Buffer<uint32_t>& ids, Buffer<uint32_t>& counts, Crew& crew) override {
        const auto number_run = [&](WordRun<Buffer<uint32_t>>& run, Tokenizer::Scratch& scratch) {
            scratch.matching.pulse = Pulse(&crew);
            run.pieces.reserve(run.words.size());
            for_each_packed(run.words, [&](std::string_view word) {
                const bool inside = chunks_ && !word.starts_with(char(Chunks::opening));
                scratch.text.clear();
                if (inside) scratch.text.push_back(' ');
                append(word.substr(chunks_ && !inside), scratch.text);
                const size_t before = run.pieces.size();
                tokenizer_.encode(letters_of(scratch.text), inside ? Place::inside : Place::start, run.pieces, scratch);
                run.counts.push_back(uint32_t(run.pieces.size() - before));
            });
        };
        split_runs<Buffer<uint32_t>, Tokenizer::Scratch>(words, ids, counts, crew, number_run);
    }

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, Crew& crew) override {
        Buffer<uint32_t> ids;
        number(words, ids, counts, crew);
        require_below(ids.view(), tokens_.size());
        for (const uint32_t id : ids) {
            const std::string_view token = tokens_.token(id);
            pieces.append(reinterpret_cast<const uint8_t*>(token.data()), token.size());
            pieces.push_back(gap_byte);
        }
    }

private:
    const Tokenizer& tokenizer_;
    const TokenTable& tokens_;
    bool chunks_;
};

}  // namespace lexarray::subwords

// A tokenizer as a pass's step from a word to its pieces.
#pragma once

#include "subwords/merging.hpp"
#include "subwords/tokenizer.hpp"
#include "words/splitter.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

class SubwordSplitter final : public Splitter {
public:
    // `tokens` spells the ids. The words are plain ones, unless they are the scanner's `chunks`.
    SubwordSplitter(const Tokenizer& tokenizer, const TokenTable& tokens, bool chunks)
        : tokenizer_(tokenizer),

          tokens_(tokens),
          chunks_(chunks) {}

    bool is_threaded() const override { return true; }

    void number(std::string_view words, Buffer<uint32_t>& ids, Buffer<uint32_t>& counts, Crew& crew) override {
        const auto number_run = [&](Run& run, Scratch& scratch) {
            scratch.matching.pulse = Pulse(&crew);
            run.pieces.reserve(run.words.size());
            merging_ ? merge_together(run, scratch) : encode_in_turn(run, scratch);
        };
        split_runs<Buffer<uint32_t>, Scratch>(words, ids, counts, crew, number_run);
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
    using Run = WordRun<Buffer<uint32_t>>;
    struct Scratch : Tokenizer::Scratch {
        IdRows drafts;        // a row for each chunk, with no_id in the place of each of the model's words
        IdRows pieces;        // a row for each of those
        Buffer<size_t> ends;  // in `spelled`, of the words that wait for the model
        Buffer<ShortWord> room;
    };

    template <class Use>
    void cut(std::string_view word, Buffer<uint32_t>& ids, Scratch& scratch, Use use) const {
        const bool inside = chunks_ && !word.starts_with(char(Chunks::opening));
        scratch.text.clear();
        if (inside) scratch.text.push_back(' ');
        append(word.substr(chunks_ && !inside), scratch.text);
        tokenizer_.cut(letters_of(scratch.text), inside ? Place::inside : Place::start, ids, scratch, use);
    }

    void encode_in_turn(Run& run, Scratch& scratch) const {
        for_each_packed(run.words, [&](std::string_view chunk) {
            const size_t before = run.pieces.size();
            cut(chunk, run.pieces, scratch, [&](Letters word) { tokenizer_.encode_word(word, run.pieces, scratch); });
            run.counts.push_back(uint32_t(run.pieces.size() - before));
        });
    }

    // Merging mostly waits for memory, so it gets the words of many chunks at once. The other models gain nothing.
    void merge_together(Run& run, Scratch& scratch) const {
        scratch.drafts.clear();
        scratch.pieces.clear();
        for_each_packed(run.words, [&](std::string_view chunk) {
            cut(chunk, scratch.drafts.values, scratch, [&](Letters word) {
                scratch.drafts.values.push_back(no_id);
                tokenizer_.spell(word, scratch.spelled);
                scratch.ends.push_back(scratch.spelled.size());
                if (scratch.ends.size() == Trie::most_at_once) merge_waiting(scratch);
            });
            scratch.drafts.end_row();
        });
        merge_waiting(scratch);

        const Ragged drafts = scratch.drafts.view(), pieces = scratch.pieces.view();
        for (size_t chunk = 0, word = 0; chunk < drafts.rows(); ++chunk) {
            const size_t before = run.pieces.size();
            for (const uint32_t& id : drafts.row(chunk))
                for (const uint32_t piece : id == no_id ? pieces.row(word++) : std::span(&id, 1))
                    run.pieces.push_back(piece);
            run.counts.push_back(uint32_t(run.pieces.size() - before));
        }
    }

    void merge_waiting(Scratch& scratch) const {
        Letters words[Trie::most_at_once];
        size_t count = 0, begin = 0;
        for (const size_t end : scratch.ends) {
            words[count++] = {scratch.spelled.data() + begin, end - begin};
            begin = end;
        }
        merging_->encode_all({words, count}, scratch.pieces, scratch.room, scratch.bench, scratch.matching.pulse);
        scratch.spelled.clear();
        scratch.ends.clear();
    }

    const Tokenizer& tokenizer_;
    const Merging* merging_ = dynamic_cast<const Merging*>(tokenizer_.model.get());  // its model, if that is one
    const TokenTable& tokens_;
    bool chunks_;
};

}  // namespace lexarray::subwords

// Adapts a subword tokenizer to the Splitter interface of a pass.
#pragma once

#include "subwords/character_cache.hpp"
#include "words/splitter.hpp"
#include "words/token_table.hpp"

namespace lexarray::subwords {

// Decodes a word or, with `is_chunk`, one of the scanner's chunks. Returns where in its text it starts.
inline Origin read_chunk(std::string_view bytes, bool is_chunk, Buffer<char32_t>& text) {
    const bool is_inside = is_chunk && !bytes.starts_with(char(Chunks::text_start));
    text.clear();
    append(bytes.substr(is_chunk && !is_inside), text);
    return is_inside ? Origin::inside : Origin::start;
}

class SubwordSplitter final : public Splitter {
public:
    // `tokens` gives each id's text. With `chunks`, the input words are the scanner's chunks, not plain words.
    SubwordSplitter(const Tokenizer& tokenizer, const TokenTable& tokens, bool chunks)
        : tokenizer_(tokenizer), tokens_(tokens), chunks_(chunks) {
        const auto* bpe = dynamic_cast<const Bpe*>(tokenizer.model.get());
        if (bpe && !tokenizer.byte_chars.empty() && tokenizer.byte_splits.empty()) characters_.emplace(tokenizer, *bpe);
    }

    ~SubwordSplitter() override { delete idle_; }

    void map_ids(std::string_view words, Buffer<uint32_t>& ids, Buffer<uint32_t>& counts, ThreadPool& pool) override {
        const auto encode_run = [&](Run& run, Scratch& scratch) {
            scratch.match_state.interrupt = InterruptPoll(&pool);
            encode(run.words, run.pieces, run.counts, scratch);
        };
        if (pool.size() > 1 || words.size() > max_kept_bytes)
            return split_runs<Buffer<uint32_t>, Scratch>(words, ids, counts, pool, encode_run);
        // For a few words, allocating the buffers would take as long as encoding. An exception discards them.
        std::unique_ptr<Scratch> scratch(idle_.exchange(nullptr));
        if (!scratch) scratch = std::make_unique<Scratch>();
        scratch->match_state.interrupt = InterruptPoll(&pool);
        encode(words, ids, counts, *scratch);
        delete idle_.exchange(scratch.release());
    }

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool) override {
        Buffer<uint32_t> ids;
        map_ids(words, ids, counts, pool);
        require_below(ids.view(), tokens_.size());
        for (const uint32_t id : ids) {
            const std::string_view token = tokens_.token(id);
            pieces.append(reinterpret_cast<const uint8_t*>(token.data()), token.size());
            pieces.push_back(gap_byte);
        }
    }

private:
    static constexpr size_t max_kept_bytes = 1 << 14;
    using Run = WordRun<Buffer<uint32_t>>;
    struct Scratch : Tokenizer::Scratch {
        IdRows chunk_ids;          // a row per chunk, with no_id standing for each word that the model must encode
        IdRows pieces;             // a row for each of those words
        Buffer<size_t> ends;       // in `mapped`, of the words that wait for the model
        Buffer<char32_t> unsplit;  // a mapped word, before the splits that see its bytes
    };

    // The model gets the words of many chunks at once.
    void encode(std::string_view chunks, Buffer<uint32_t>& ids, Buffer<uint32_t>& counts, Scratch& scratch) const {
        scratch.chunk_ids.clear();
        scratch.pieces.clear();
        const auto end_word = [&] {
            scratch.chunk_ids.values.push_back(no_id);
            scratch.ends.push_back(scratch.mapped.size());
            if (scratch.ends.size() == Trie::max_batch) encode_waiting(scratch);
        };
        const auto wait = [&](Chars word) {
            tokenizer_.map_bytes(word, scratch.mapped);
            end_word();
        };
        const auto add_word = [&](Chars word) {
            if (characters_ && word.back() >= 0x80) return characters_->encode(word, scratch.chunk_ids.values, wait);
            if (tokenizer_.byte_splits.empty()) return wait(word);
            scratch.unsplit.clear();
            tokenizer_.map_bytes(word, scratch.unsplit);
            for (const Chars part : tokenizer_.split_bytes(chars_of(scratch.unsplit), scratch)) {
                append(part, scratch.mapped);
                end_word();
            }
        };
        const auto add_token = [&](uint32_t id, Chars) { scratch.chunk_ids.values.push_back(id); };
        for_each_packed(chunks, [&](std::string_view chunk) {
            const Origin origin = read_chunk(chunk, chunks_, scratch.text);
            tokenizer_.pre_tokenize(chars_of(scratch.text), origin, scratch, add_token, add_word);
            scratch.chunk_ids.end_row();
        });
        encode_waiting(scratch);

        const Ragged chunk_ids = scratch.chunk_ids.view(), pieces = scratch.pieces.view();
        uint32_t* out = ids.make_room(chunk_ids.total() + pieces.total());
        for (size_t chunk = 0, word = 0; chunk < chunk_ids.rows(); ++chunk) {
            const uint32_t* const before = out;
            for (const uint32_t id : chunk_ids.row(chunk))
                if (id != no_id)
                    *out++ = id;
                else
                    for (const uint32_t piece : pieces.row(word++)) *out++ = piece;
            counts.push_back(uint32_t(out - before));
        }
        ids.set_end(out);
    }

    void encode_waiting(Scratch& scratch) const {
        Chars words[Trie::max_batch];
        size_t count = 0, begin = 0;
        for (const size_t end : scratch.ends) {
            words[count++] = {scratch.mapped.data() + begin, end - begin};
            begin = end;
        }
        tokenizer_.model->encode({words, count}, scratch.pieces, scratch.model_scratch, scratch.match_state.interrupt);
        scratch.mapped.clear();
        scratch.ends.clear();
    }

    const Tokenizer& tokenizer_;
    const TokenTable& tokens_;
    bool chunks_;
    std::optional<CharacterCache> characters_;
    std::atomic<Scratch*> idle_{nullptr};
};

}  // namespace lexarray::subwords

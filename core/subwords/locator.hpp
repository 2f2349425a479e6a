// A subword tokenizer's ids together with their spans, which equal the offsets of Hugging Face tokenizers.
#pragma once

#include "subwords/splitter.hpp"
#include "words/span_records.hpp"

namespace lexarray::subwords {

// A Splitter whose ids are span records. A normalized character comes from one character of the text, and a token's
// span runs from the source of its first character to that of its last.
class Locator final : public Splitter {
public:
    struct Rules {
        bool chunks;            // as for SubwordSplitter
        bool continues_words;   // a chunk inside a text does not start a word
        CharSet trimmed;        // the characters that a span excludes at a token's ends
        bool has_prefix_space;  // but for one at the start of a text
    };

    Locator(const Tokenizer& tokenizer, const TokenTable& tokens, Rules rules)
        : tokenizer_(tokenizer), rules_(std::move(rules)) {
        for (size_t id = 0; id < tokens.size(); ++id) {
            append(tokens.token(id), token_chars_);
            token_offsets_.push_back(token_chars_.size());
        }
    }

    void map_ids(std::string_view words, Buffer<uint32_t>& records, Buffer<uint32_t>& counts,
                 ThreadPool& pool) override {
        split_runs<Buffer<uint32_t>, Scratch>(words, records, counts, pool, [&](Run& run, Scratch& scratch) {
            scratch.match_state.interrupt = InterruptPoll(&pool);
            pre_tokenize(run.words, scratch);
            encode(scratch);
            write(scratch, run);
        });
    }

    void split(std::string_view, Buffer<uint8_t>&, Buffer<uint32_t>&, ThreadPool&) override {
        throw std::logic_error("a Locator gives only records");
    }

private:
    using Run = WordRun<Buffer<uint32_t>>;
    // A word or an added token, as a range of Scratch::chars.
    struct Item {
        size_t begin, end;
        uint32_t added_id;
    };
    struct Chunk {
        size_t item_end;
        uint32_t size;
        bool starts_text;
    };
    struct Scratch : Tokenizer::Scratch {
        Scratch() { normalized.tracks_sources = marked.tracks_sources = true; }

        Buffer<char32_t> chars;    // as the model sees them
        Buffer<uint32_t> sources;  // of each of those, in its chunk
        std::vector<Item> items;
        std::vector<Chunk> chunks;
        IdRows pieces;  // a row for each word
    };

    void pre_tokenize(std::string_view chunks, Scratch& scratch) const {
        scratch.chars.clear(), scratch.sources.clear(), scratch.items.clear(), scratch.chunks.clear();
        const auto source = [&](const char32_t& point) {
            return uint32_t(scratch.normalized.source(scratch.marked.source(&point)) - scratch.text.data());
        };
        const auto add_token = [&](uint32_t id, Chars matched) {
            scratch.items.push_back({scratch.chars.size(), scratch.chars.size() + matched.size(), id});
            append(matched, scratch.chars);
            for (const char32_t& point : matched) scratch.sources.push_back(source(point));
        };
        const auto add_word = [&](Chars word) {
            const size_t first = scratch.chars.size();
            for (const char32_t& point : word) {
                tokenizer_.map_bytes({&point, 1}, scratch.chars);
                for (const uint32_t own = source(point); scratch.sources.size() < scratch.chars.size();)
                    scratch.sources.push_back(own);
            }
            for (const Chars part : tokenizer_.split_bytes(chars_of(scratch.chars).substr(first), scratch)) {
                const auto begin = size_t(part.data() - scratch.chars.data());
                scratch.items.push_back({begin, begin + part.size(), no_id});
            }
        };
        for_each_packed(chunks, [&](std::string_view chunk) {
            const Origin origin = read_chunk(chunk, rules_.chunks, scratch.text);
            tokenizer_.pre_tokenize(chars_of(scratch.text), origin, scratch, add_token, add_word);
            scratch.chunks.push_back({scratch.items.size(), uint32_t(scratch.text.size()), origin == Origin::start});
        });
    }

    void encode(Scratch& scratch) const {
        scratch.pieces.clear();
        Chars words[Trie::max_batch];
        size_t count = 0;
        for (const Item& item : scratch.items) {
            if (item.added_id == no_id)
                words[count++] = chars_of(scratch.chars).substr(item.begin, item.end - item.begin);
            if (count == Trie::max_batch || &item == &scratch.items.back())
                tokenizer_.model->encode({words, std::exchange(count, 0)}, scratch.pieces, scratch.model_scratch,
                                         scratch.match_state.interrupt);
        }
    }

    void write(const Scratch& scratch, Run& run) const {
        SpanWriter writer(run.pieces);
        size_t index = 0, word = 0;
        for (const Chunk& chunk : scratch.chunks) {
            const size_t before = run.pieces.size();
            for (bool is_first = true; index < chunk.item_end; ++index, is_first = false) {
                const Item& item = scratch.items[index];
                const Chars chars = chars_of(scratch.chars).substr(item.begin, item.end - item.begin);
                const uint32_t* const sources = scratch.sources.data() + item.begin;
                if (!is_first || chunk.starts_text || !rules_.continues_words) writer.start_word();
                const auto add = [&](uint32_t id, size_t begin, size_t end) {
                    Span span{sources[begin], std::max(sources[begin], sources[end - 1]) + 1};
                    const bool starts_text = chunk.starts_text && (span.begin == 0 || run.pieces.size() == before);
                    trim(span, chars.substr(begin, end - begin), starts_text);
                    writer.add(id, span.begin, span.end);
                };
                item.added_id == no_id ? find_pieces(chars, scratch.pieces.view().row(word++), add)
                                       : add(item.added_id, 0, chars.size());
            }
            writer.finish(chunk.size);
            run.counts.push_back(uint32_t(run.pieces.size() - before));
        }
    }

    void trim(Span& span, Chars token, bool starts_text) const {
        const auto is_trimmed = [&](char32_t point) { return rules_.trimmed.has(point); };
        const auto leading = uint32_t(std::find_if_not(token.begin(), token.end(), is_trimmed) - token.begin());
        const auto trailing = uint32_t(std::find_if_not(token.rbegin(), token.rend(), is_trimmed) - token.rbegin());
        if (!(leading == 1 && starts_text && rules_.has_prefix_space)) span.begin += std::min(leading, span.size());
        span.end -= std::min(trailing, span.size());
    }

    // Calls add(id, begin, end) for each piece of a word. The range is never empty.
    template <class Add>
    void find_pieces(Chars word, std::span<const uint32_t> ids, Add add) const {
        const Model& model = *tokenizer_.model;
        if (ids.size() == 1 && model.is_unknown(ids[0])) return add(ids[0], 0, word.size());
        const auto text_of = [&](size_t index, bool starts_word) {
            const size_t begin = token_offsets_.at(ids[index]);
            Chars text(token_chars_.data() + begin, token_offsets_.at(ids[index] + 1) - begin);
            if (!starts_word && text.starts_with(model.prefix())) text.remove_prefix(model.prefix().size());
            if (index + 1 == ids.size() && text.ends_with(model.suffix())) text.remove_suffix(model.suffix().size());
            return text;
        };
        size_t at = 0, bytes_done = 0;
        for (size_t index = 0; index < ids.size(); ++index) {
            const uint32_t id = ids[index];
            size_t begin = std::min(at, word.size() - 1);
            if (const Chars text = text_of(index, at == 0); word.substr(at).starts_with(text)) {
                at += text.size();
            } else if (uint8_t bytes[4]; model.is_byte_token(id)) {
                // The bytes of a prefix or a suffix are no part of the word.
                const auto size = size_t(write_utf8(word[begin], bytes) - bytes);
                if (at < word.size() && model.byte_token(bytes[bytes_done]) == id && ++bytes_done == size)
                    ++at, bytes_done = 0;
            } else if (!model.is_unknown(id)) {  // the model has dropped the characters before it
                at = std::min(word.find(text, at), word.size());
                begin = std::min(at, word.size() - 1);
                at = std::min(at + text.size(), word.size());
            } else if (index + 1 == ids.size()) {
                at = word.size();
            } else {  // an unknown token reaches to the next piece
                const size_t next =
                    model.is_unknown(ids[index + 1]) ? word.npos : word.find(text_of(index + 1, false), at + 1);
                at = next == word.npos ? begin + 1 : next;
            }
            add(id, begin, std::max(at, begin + 1));
        }
    }

    const Tokenizer& tokenizer_;
    Rules rules_;
    Buffer<char32_t> token_chars_;
    std::vector<size_t> token_offsets_{0};
};

}  // namespace lexarray::subwords

// The models that encode one word as ids: WordLevel, WordPiece and Unigram. BPE is in bpe.hpp.
#pragma once

#include "subwords/short_word.hpp"
#include "subwords/trie.hpp"

namespace lexarray::subwords {

// Buffers that the models reuse from word to word.
struct ModelScratch {
    struct Path {
        double score;
        uint32_t size, id;  // of its last piece
    };
    struct Link {
        uint32_t before, after;
    };
    Buffer<Path> paths;
    Buffer<uint32_t> symbols;
    Buffer<uint64_t> queue;
    Buffer<Link> links;
    Buffer<ShortWord> short_words;
};

class Model {
public:
    // `byte_ids` has the fallback token or no_id for each byte value. It is empty if the model has no byte fallback.
    Model(std::string_view tokens, uint32_t unknown, std::span<const uint32_t> byte_ids = {}, Chars prefix = {},
          Chars suffix = {})
        : trie_(tokens),
          unknown_(unknown),
          byte_ids_(byte_ids.begin(), byte_ids.end()),
          prefix_(prefix),
          suffix_(suffix) {
        reject_if(!byte_ids_.empty() && byte_ids_.size() != 256, "malformed byte tokens");
    }
    virtual ~Model() = default;

    // Appends a row of ids for each of up to Trie::max_batch words that are not empty. Lookups mostly wait for memory,
    // so a model may interleave those of the words.
    virtual void encode(std::span<const Chars> words, IdRows& rows, ModelScratch& scratch,
                        InterruptPoll& interrupt) const = 0;

    // What a token has before its text unless it starts a word, and after its text if it ends one.
    Chars prefix() const { return prefix_; }
    Chars suffix() const { return suffix_; }
    bool is_unknown(uint32_t id) const { return id == unknown_; }
    bool is_byte_token(uint32_t id) const { return std::ranges::find(byte_ids_, id) != byte_ids_.end(); }
    uint32_t byte_token(uint8_t byte) const { return byte_ids_[byte]; }

protected:
    uint32_t unknown() const {
        if (unknown_ != no_id) return unknown_;
        throw std::invalid_argument(
            "A text has a word that this tokenizer cannot encode, and its vocabulary lacks the token for unknown "
            "words. Add that token to its file.");
    }

    Trie trie_;
    uint32_t unknown_;
    std::vector<uint32_t> byte_ids_;
    std::u32string prefix_, suffix_;
};

class WordLevel final : public Model {
public:
    using Model::Model;

    void encode(std::span<const Chars> words, IdRows& rows, ModelScratch&, InterruptPoll&) const override {
        Trie::Match found[Trie::max_batch];
        trie_.longest_all(Trie::root, words, found);
        for (size_t at = 0; at < words.size(); ++at, rows.end_row())
            rows.values.push_back(found[at].size() == words[at].size() ? found[at].id() : unknown());
    }
};

// Greedy longest match. If some part of a word matches no piece, the whole word is unknown.
class WordPiece final : public Model {
public:
    WordPiece(std::string_view tokens, uint32_t unknown, Chars prefix, size_t max_word_chars)
        : Model(tokens, unknown, {}, prefix),
          continuing_(trie_.after(Trie::root, prefix)),
          max_word_chars_(max_word_chars) {}

    // Each round finds the next piece of every word that is not finished.
    void encode(std::span<const Chars> words, IdRows& rows, ModelScratch& scratch,
                InterruptPoll& interrupt) const override {
        // Word i has the pieces from begins[i] to ends[i], or none if it is unknown.
        size_t begins[Trie::max_batch], ends[Trie::max_batch], owners[Trie::max_batch], left = 0, total = 0;
        Chars rests[Trie::max_batch];
        for (size_t at = 0; at < words.size(); ++at) {
            begins[at] = ends[at] = total;
            if (words[at].size() > max_word_chars_) continue;
            total += words[at].size();
            owners[left] = at;
            rests[left++] = words[at];
        }
        Buffer<uint32_t>& pieces = scratch.symbols;
        pieces.resize(total);
        for (Trie::Node from = Trie::root; left > 0; from = continuing_) {
            Trie::Match found[Trie::max_batch];
            trie_.longest_all(from, {rests, left}, found);
            interrupt.tick(left);
            for (size_t at = 0, count = std::exchange(left, 0); at < count; ++at) {
                const size_t word = owners[left] = owners[at], size = found[at].size();
                pieces[ends[word]] = found[at].id();
                ends[word] = size ? ends[word] + 1 : begins[word];
                rests[left] = rests[at].substr(size);
                left += (size > 0) & !rests[left].empty();
            }
        }
        for (size_t at = 0; at < words.size(); ++at, rows.end_row())
            if (ends[at] == begins[at])
                rows.values.push_back(unknown());
            else
                for (size_t piece = begins[at]; piece < ends[at]; ++piece) rows.values.push_back(pieces[piece]);
    }

private:
    Trie::Node continuing_;
    size_t max_word_chars_;
};

// Finds the segmentation with the highest total score. Ties go to the one whose last piece is the longest.
class Unigram final : public Model {
public:
    Unigram(std::string_view tokens, uint32_t unknown, std::span<const uint32_t> byte_ids,
            std::span<const double> scores)
        : Model(tokens, unknown, byte_ids), scores_(scores.begin(), scores.end()) {
        reject_if(scores_.empty() || scores_.size() != trie_.size(), "malformed scores");
        if (!std::ranges::all_of(scores_, [](double score) { return std::abs(score) < 1e290; }))
            throw std::invalid_argument("a score in its vocab is not a finite number");
        unknown_score_ = std::ranges::min(scores_) - 10;
        scores_.insert(scores_.begin(), impossible);
    }

    void encode(std::span<const Chars> words, IdRows& rows, ModelScratch& scratch,
                InterruptPoll& interrupt) const override {
        for (const Chars word : words) {
            encode_word(word, rows.values, scratch, interrupt);
            rows.end_row();
        }
    }

private:
    static constexpr double impossible = -std::numeric_limits<double>::infinity();

    void encode_word(Chars word, Buffer<uint32_t>& ids, ModelScratch& scratch, InterruptPoll& interrupt) const {
        Buffer<ModelScratch::Path>& paths = scratch.paths;  // the best path to each position
        paths.clear();
        paths.resize(word.size() + 1, {impossible, 0, no_id});
        paths[0].score = 0;
        for (size_t at = 0; at < word.size(); ++at, interrupt.tick(4)) {
            // A branch would be mispredicted half of the time, so a worse path is written to entry 0 instead.
            const double before = paths[at].score;
            const auto relax = [before, all = paths.data(), at](size_t size, uint32_t id, double score) {
                const double total = before + score;
                all[(at + size) & -size_t(total > all[at + size].score)] = {total, uint32_t(size), id};
            };
            bool has_single_char = false;
            trie_.for_each_prefix(Trie::root, word.substr(at), [&](size_t size, uint32_t id) {
                has_single_char |= (size == 1) & (id != no_id);
                relax(size, id, scores_[uint32_t(id + 1)]);
            });
            if (!has_single_char) relax(1, unknown_, unknown_score_);
        }
        const size_t first = ids.size();
        for (size_t end = word.size(), begin; end > 0; end = begin) {
            begin = end - paths[end].size;
            if (paths[end].id != unknown_) {
                ids.push_back(paths[end].id);
                continue;
            }
            while (begin > 0 && paths[begin].id == unknown_) begin -= paths[begin].size;
            write_unknown_backwards(word.substr(begin, end - begin), ids);
        }
        std::reverse(ids.begin() + first, ids.end());
    }

    void write_unknown_backwards(Chars run, Buffer<uint32_t>& ids) const {
        const uint32_t unknown_id = unknown();
        if (const uint32_t id = trie_.find(run); id != no_id) return ids.push_back(id);
        const std::string bytes = byte_ids_.empty() ? "" : utf8_of(run);
        if (bytes.empty() || std::ranges::any_of(bytes, [&](uint8_t byte) { return byte_ids_[byte] == no_id; }))
            return ids.push_back(unknown_id);
        for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) ids.push_back(byte_ids_[uint8_t(*byte)]);
    }

    std::vector<double> scores_;  // indexed by id + 1, so that no_id finds `impossible` at 0
    double unknown_score_;
};

}  // namespace lexarray::subwords

// Korean words to their morphemes, as a pass's step from a word to its pieces.
#pragma once

#include "korean/lattice.hpp"
#include "words/cleaner.hpp"
#include "words/splitter.hpp"
#include "words/token_table.hpp"

namespace lexarray::korean {

struct Morpheme {
    std::string form;
    uint8_t tag;
};

// How a spelling becomes morphemes: it loses its last `dropped` characters, and the first form then follows it.
struct Pattern {
    size_t dropped;
    std::vector<Morpheme> morphemes;
};

struct Model {
    Scripts scripts;
    Dictionary dictionary;
    std::vector<Pattern> patterns;
    std::span<const int8_t> ngrams;
    std::span<const int16_t> links;  // a row for each left class
    size_t classes;
    size_t first_user_entry;
};

// Which morphemes become tokens, and how they are spelled. The tables go by tag.
struct Spelling {
    static constexpr uint8_t is_kept = 1, is_stem = 2, no_tag = 0xFF;
    static constexpr char whole_mark = 1;  // before a token that is not to be analysed

    std::vector<uint8_t> roles;
    std::vector<uint8_t> joins;  // for two tags, that of the one morpheme that they make
    std::vector<std::string> endings;
    bool symbols, stops_stems;
    bool only_marked;  // only the words that start with `korean_mark` are analysed
    size_t min_length;
    TokenTable stop_words;
};

class MorphemeSplitter final : public Splitter {
public:
    MorphemeSplitter(const Model& model, Spelling spelling) : model_(model), spelling_(std::move(spelling)) {}

    bool is_threaded() const override { return true; }

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, Crew& crew) override {
        const auto split_run = [&](Part& part, Scratch& scratch) { split_part(part, scratch, crew); };
        split_runs<std::string, Scratch>(words, pieces, counts, crew, split_run);
    }

private:
    using Part = WordRun<std::string>;
    struct Scratch {
        Word word, next;
        Lattice lattice;
        std::vector<uint16_t> user_sizes;  // of the longest user word from each place
    };

    // A user word outweighs all else, but a longer known word that holds it gets the same, and so may stay whole.
    struct Weights {
        static constexpr int32_t user_bonus = 1000;  // for each character after its first

        int32_t link(uint16_t right, uint16_t left) const { return model.links[left * model.classes + right]; }
        int32_t entry(size_t begin, size_t end, uint32_t id) const {
            size_t covered = id >= model.first_user_entry ? end - begin : 1;
            for (size_t at = begin; !user_sizes.empty() && id >= Dictionary::unknowns && at < end; ++at)
                if (at + user_sizes[at] <= end && user_sizes[at] < end - begin)
                    covered = std::max<size_t>(covered, user_sizes[at]);
            return model.dictionary[id].score + user_bonus * int32_t(covered - 1);
        }

        const Model& model;
        const int8_t* ngrams;
        std::span<const uint16_t> user_sizes;
    };

    void split_part(Part& part, Scratch& scratch, Crew& crew) const {
        std::string_view words = part.words, whole, rest;
        // Each word is read one turn early, so that what it needs of the model arrives while the one before is cut.
        const auto read_next = [&] {
            whole = rest = words.substr(0, words.find(char(gap_byte)));
            words.remove_prefix(std::min(whole.size() + 1, words.size()));
            if (spelling_.only_marked) rest = rest.starts_with(char(korean_mark)) ? rest.substr(1) : "";
            scratch.next.read(rest, model_.scripts);
            model_.dictionary.fetch(scratch.next);
            for_each_ngram(scratch.next, [&](size_t slot, size_t) { prefetch(&model_.ngrams[slot]); });
        };
        bool has_next = !words.empty();
        for (read_next(); has_next;) {
            std::swap(scratch.word, scratch.next);
            std::string_view own = whole, unread = rest;
            if ((has_next = !words.empty())) read_next();
            part.counts.push_back(0);
            if (spelling_.only_marked ? !own.starts_with(char(korean_mark)) : own.starts_with(Spelling::whole_mark)) {
                const size_t start = part.pieces.size();
                part.pieces.append(own.substr(!spelling_.only_marked));
                close(part, start);
                continue;
            }
            for (write(best_path(scratch), scratch.word, part); !unread.empty(); crew.poll()) {
                scratch.word.read(unread, model_.scripts);
                write(best_path(scratch), scratch.word, part);
            }
        }
    }

    std::span<const Step> best_path(Scratch& scratch) const {
        const Word& word = scratch.word;
        scratch.user_sizes.assign(model_.first_user_entry < model_.dictionary.size() ? word.size() : 0, 0);
        for (size_t begin = 0; begin < scratch.user_sizes.size(); begin = word.atom_ends[begin])
            model_.dictionary.find(word, begin, [&](size_t end, uint32_t id) {
                while (id && id < model_.first_user_entry) id = model_.dictionary[id].next;
                if (id) scratch.user_sizes[begin] = uint16_t(end - begin);
            });
        return scratch.lattice.best_path(word, model_.dictionary,
                                         Weights{model_, model_.ngrams.data(), scratch.user_sizes});
    }

    void write(std::span<const Step> path, const Word& word, Part& part) const {
        // The morpheme at the end of the pieces, which the next may yet join.
        size_t start = 0;
        uint8_t tag = Spelling::no_tag;
        bool is_symbol = false;
        for (const Step& step : path) {
            const Pattern& pattern = model_.patterns[model_.dictionary[step.entry].pattern];
            for (const Morpheme& morpheme : pattern.morphemes) {
                const uint8_t joined =
                    tag == Spelling::no_tag ? tag : spelling_.joins[tag * spelling_.roles.size() + morpheme.tag];
                if (joined == Spelling::no_tag) {
                    finish(part, start, tag, is_symbol);
                    start = part.pieces.size();
                }
                tag = joined == Spelling::no_tag ? morpheme.tag : joined;
                is_symbol = step.end == word.atom_ends[step.begin] && word.scripts[step.begin] >= Script::symbol &&
                            word.scripts[step.begin] != Script::url;
                if (&morpheme == pattern.morphemes.data())
                    part.pieces.append(
                        word.spelling(step.begin, step.end - std::min<size_t>(pattern.dropped, step.end - step.begin)));
                part.pieces.append(morpheme.form);
            }
        }
        finish(part, start, tag, is_symbol);
    }

    void finish(Part& part, size_t start, uint8_t tag, bool is_symbol) const {
        if (tag == Spelling::no_tag) return;
        const uint8_t role = spelling_.roles[tag];
        const bool is_stopped =
            spelling_.stops_stems && (role & Spelling::is_stem) && stops(std::string_view(part.pieces).substr(start));
        if (!(role & Spelling::is_kept) || (is_symbol && !spelling_.symbols) || is_stopped)
            return part.pieces.resize(start);
        part.pieces.append(spelling_.endings[tag]);
        close(part, start);
    }

    // Makes a piece of what has been written from `start` on, or takes that back.
    void close(Part& part, size_t start) const {
        const std::string_view token = std::string_view(part.pieces).substr(start);
        const auto is_lead = [](char byte) { return (byte & 0xC0) != 0x80; };
        if ((spelling_.min_length > 1 && size_t(std::ranges::count_if(token, is_lead)) < spelling_.min_length) ||
            stops(token))
            return part.pieces.resize(start);
        part.pieces.push_back(char(gap_byte));
        ++part.counts.back();
    }

    bool stops(std::string_view token) const {
        return spelling_.stop_words.size() > 0 && spelling_.stop_words.find(Key::of(token)) != no_id;
    }

    const Model& model_;
    Spelling spelling_;
};

}  // namespace lexarray::korean

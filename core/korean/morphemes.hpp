// The splitter that turns Korean words into morphemes.
#pragma once

#include "korean/lattice.hpp"
#include "words/cleaner.hpp"
#include "words/splitter.hpp"
#include "words/token_table.hpp"

namespace lexarray::korean {

struct Model {
    Scripts scripts;
    Dictionary dictionary;
    std::vector<Pattern> patterns;
    NgramWeights<int8_t> ngrams;
    std::span<const int8_t>
        pairs;  // of adjacent morphemes and of context; a model without them has one analysis a word
    SearchLimits limits;
    std::span<const int16_t> links;  // a row for each left class
    size_t classes;
    size_t first_user_entry;
};

// Which morphemes become tokens, and how they are written. The tables are indexed by tag.
struct OutputRules {
    static constexpr uint8_t is_kept = 1, is_stem = 2, no_tag = 0xFF;
    static constexpr char verbatim_mark = 1;  // precedes a token that must not be analyzed

    std::vector<uint8_t> roles;
    std::vector<uint8_t> joins;  // for each pair of tags, the tag of the morpheme that they merge into
    std::vector<std::string> suffixes;
    std::vector<uint8_t> address_tags;  // indexed by Address
    bool symbols, stop_stems;           // keep symbols; apply the stop words to stems, before their suffix is added
    bool only_marked;                   // analyze only the words that start with `korean_mark`
    size_t min_length;
    TokenTable stop_words;
    bool as_spans;  // write each token as its Span of characters in the word, which may reach past the word's end
};

class MorphemeSplitter final : public Splitter {
public:
    MorphemeSplitter(const Model& model, OutputRules rules) : model_(model), rules_(std::move(rules)) {}

    void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool) override {
        const auto split_run = [&](Run& run, Scratch& scratch) { analyze_run(run, scratch, pool); };
        split_runs<std::string, Scratch>(words, pieces, counts, pool, split_run);
    }

    bool uses_context() const override { return !model_.pairs.empty(); }
    std::span<const int8_t> context_weights() override { return model_.pairs; }

private:
    static constexpr size_t max_analyses = 4, max_ambiguous_size = 64;
    using Run = WordRun<std::string>;
    struct Scratch {
        Word word, next;
        Lattice lattice;
        std::vector<uint16_t> user_sizes;  // of the longest user word at each position
        std::vector<Span> spans;           // of a step's morphemes
        std::vector<choices::Analysis> analyses;
        std::vector<uint32_t> counts;  // of each analysis
    };

    // A user word outweighs everything else. A longer known word that contains it gets the same bonus, to stay intact.
    struct Weights {
        static constexpr int32_t user_bonus = 1000;  // for each character after its first

        int32_t link(uint16_t right, uint16_t left) const { return model.links[left * model.classes + right]; }
        int32_t bigram(uint32_t left, uint32_t right) const { return pairs ? pairs[bigram_slot(left, right)] : 0; }
        int32_t entry(size_t begin, size_t end, uint32_t id) const {
            size_t covered = id >= model.first_user_entry ? end - begin : 1;
            for (size_t at = begin; !user_sizes.empty() && id >= Dictionary::unknowns && at < end; ++at)
                if (at + user_sizes[at] <= end && user_sizes[at] < end - begin)
                    covered = std::max<size_t>(covered, user_sizes[at]);
            return model.dictionary[id].score + user_bonus * int32_t(covered - 1);
        }

        const Model& model;
        NgramWeights<int8_t> ngrams;
        const int8_t* pairs;
        std::span<const uint16_t> user_sizes;
    };

    void analyze_run(Run& run, Scratch& scratch, ThreadPool& pool) const {
        std::string_view words = run.words, next_word, rest;
        // Each word is read one iteration early, so its model data is prefetched while the previous word is analyzed.
        const auto read_next = [&] {
            next_word = rest = words.substr(0, words.find(char(gap_byte)));
            words.remove_prefix(std::min(next_word.size() + 1, words.size()));
            if (rules_.only_marked) rest = rest.starts_with(char(korean_mark)) ? rest.substr(1) : "";
            scratch.next.read(rest, model_.scripts);
            model_.dictionary.prefetch_entry(scratch.next);
            for_each_ngram(scratch.next, [&](size_t slot, size_t) { prefetch(&model_.ngrams[slot]); });
        };
        bool has_next = !words.empty();
        for (read_next(); has_next;) {
            std::swap(scratch.word, scratch.next);
            std::string_view word = next_word, unread = rest;
            if ((has_next = !words.empty())) read_next();
            run.counts.push_back(0);
            if (rules_.only_marked ? !word.starts_with(char(korean_mark))
                                   : word.starts_with(OutputRules::verbatim_mark)) {
                const size_t start = run.pieces.size();
                run.pieces.append(word.substr(!rules_.only_marked));
                add_piece(run, start, {0, Text::max_size});
                continue;
            }
            if (uses_context() && unread.empty() && std::ranges::count(scratch.word.scripts, Script::hangul) > 0) {
                write_record(scratch, run);
                continue;
            }
            for (uint32_t offset = 0;; offset += Word::max_size, pool.poll()) {
                search(scratch, 1);
                write(scratch.lattice.path(0), offset, scratch, run);
                if (unread.empty()) break;
                scratch.word.read(unread, model_.scripts);
            }
        }
    }

    // Writes the word's best analyses, or only the first if they all give the same pieces.
    void write_record(Scratch& scratch, Run& run) const {
        const size_t found = search(scratch, scratch.word.size() <= max_ambiguous_size ? max_analyses : 1);
        const size_t start = run.pieces.size();
        size_t first_size = 0;
        bool differ = false;
        scratch.analyses.clear(), scratch.counts.clear();
        for (size_t rank = 0; rank < found; ++rank) {
            const std::span<const Step> path = scratch.lattice.path(rank);
            const size_t begin = run.pieces.size();
            write(path, 0, scratch, run);
            if (rank == 0) first_size = run.pieces.size() - start;
            differ |= run.pieces.compare(begin, run.pieces.npos, run.pieces, start, first_size) != 0;
            scratch.analyses.push_back({uint16_t(scratch.lattice.loss(rank)), 0,
                                        signature_of(path, scratch.word, model_.dictionary),
                                        hash_of(path, scratch.word, model_.dictionary)});
            scratch.counts.push_back(std::exchange(run.counts.back(), 0));
        }
        if (!differ) run.pieces.resize(start + first_size);
        run.counts.set_end(&run.counts.back());
        choices::write_header(std::span(scratch.analyses).first(differ ? found : 1), run.counts);
        run.counts.append(scratch.counts.data(), differ ? found : 1);
    }

    size_t search(Scratch& scratch, size_t max_paths) const {
        const Word& word = scratch.word;
        scratch.user_sizes.assign(model_.first_user_entry < model_.dictionary.size() ? word.size() : 0, 0);
        for (size_t begin = 0; begin < scratch.user_sizes.size(); begin = word.atom_ends[begin])
            model_.dictionary.find(word, begin, [&](size_t end, uint32_t id) {
                while (id && id < model_.first_user_entry) id = model_.dictionary[id].next;
                if (id) scratch.user_sizes[begin] = uint16_t(end - begin);
            });
        const Weights weights{model_, model_.ngrams, uses_context() ? model_.pairs.data() : nullptr,
                              scratch.user_sizes};
        return scratch.lattice.search(word, model_.dictionary, weights, max_paths, model_.limits);
    }

    // Matches the morphemes' syllables with the word's, from the end. A morpheme that begins with a letter, or that was
    // contracted, also has the syllable before those that match.
    static void find_spans(const Step& step, const Pattern& pattern, const Word& word, std::vector<Span>& spans) {
        spans.resize(pattern.morphemes.size());
        uint32_t end = step.end;
        for (size_t at = spans.size(); at-- > 0;) {
            std::string_view form = pattern.morphemes[at].form;
            uint32_t begin = at > 0 ? end : step.begin;
            for (; begin > step.begin && form.ends_with(word.surface(begin - 1, begin)); --begin)
                form.remove_suffix(word.surface(begin - 1, begin).size());
            spans[at] = {begin - (!form.empty() && begin > step.begin), std::max(end, step.begin + 1)};
            end = begin;
        }
        // So does the rest of an ending that began in the entry before, as 어요 does in 빨라요.
        const std::string_view surface = word.surface(step.begin, step.end), form = pattern.morphemes[0].form;
        if (step.begin > 0 && pattern.dropped == step.end - step.begin && form.size() > surface.size() &&
            form.ends_with(surface))
            --spans[0].begin;
    }

    // `offset` is where this part of a long word starts.
    void write(std::span<const Step> path, uint32_t offset, Scratch& scratch, Run& run) const {
        const Word& word = scratch.word;
        Span span{};
        // The last morpheme written, which may still merge with the next.
        size_t start = 0;
        uint8_t tag = OutputRules::no_tag;
        bool is_symbol = false;
        for (const Step& step : path) {
            const Pattern& pattern = model_.patterns[model_.dictionary[step.entry].pattern];
            if (rules_.as_spans) find_spans(step, pattern, word, scratch.spans);
            for (const Morpheme& morpheme : pattern.morphemes) {
                const uint8_t joined =
                    tag == OutputRules::no_tag ? tag : rules_.joins[tag * rules_.roles.size() + morpheme.tag];
                if (joined == OutputRules::no_tag) {
                    finish(run, start, tag, is_symbol, span);
                    start = run.pieces.size();
                }
                if (rules_.as_spans) {
                    const Span own = scratch.spans[size_t(&morpheme - pattern.morphemes.data())];
                    span = {joined == OutputRules::no_tag ? offset + own.begin : span.begin, offset + own.end};
                }
                tag = joined == OutputRules::no_tag ? morpheme.tag : joined;
                if (step.entry == Dictionary::unknown(Script::url, 1))
                    tag = rules_.address_tags[size_t(word.addresses[step.begin])];
                is_symbol = step.end == word.atom_ends[step.begin] && word.scripts[step.begin] >= Script::symbol &&
                            word.scripts[step.begin] != Script::url;
                if (&morpheme == pattern.morphemes.data())
                    run.pieces.append(
                        word.surface(step.begin, step.end - std::min<size_t>(pattern.dropped, step.end - step.begin)));
                run.pieces.append(morpheme.form);
            }
        }
        finish(run, start, tag, is_symbol, span);
    }

    void finish(Run& run, size_t start, uint8_t tag, bool is_symbol, Span span) const {
        if (tag == OutputRules::no_tag) return;
        const uint8_t role = rules_.roles[tag];
        const bool is_stopped = rules_.stop_stems && (role & OutputRules::is_stem) &&
                                is_stop_word(std::string_view(run.pieces).substr(start));
        if (!(role & OutputRules::is_kept) || (is_symbol && !rules_.symbols) || is_stopped)
            return run.pieces.resize(start);
        run.pieces.append(rules_.suffixes[tag]);
        add_piece(run, start, span);
    }

    // Completes the piece that was written from `start` on, or removes it if it is too short or a stop word.
    void add_piece(Run& run, size_t start, Span span) const {
        const std::string_view token = std::string_view(run.pieces).substr(start);
        const auto is_lead = [](char byte) { return (byte & 0xC0) != 0x80; };
        if ((rules_.min_length > 1 && size_t(std::ranges::count_if(token, is_lead)) < rules_.min_length) ||
            is_stop_word(token))
            return run.pieces.resize(start);
        if (rules_.as_spans)
            run.pieces.replace(start, run.pieces.npos, reinterpret_cast<const char*>(&span), sizeof span);
        else
            run.pieces.push_back(char(gap_byte));
        ++run.counts.back();
    }

    bool is_stop_word(std::string_view token) const {
        return rules_.stop_words.size() > 0 && rules_.stop_words.find(Key::of(token)) != no_id;
    }

    const Model& model_;
    OutputRules rules_;
};

}  // namespace lexarray::korean

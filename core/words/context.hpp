// Chooses among a word's analyses by its neighbors. A word cache stores them all, as a record among the other ids.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// What context sees of an analysis: its first morpheme, and the classes at its two ends. All zeros stand for no word.
struct Signature {
    uint32_t lexeme;
    uint16_t left, right;
};

// Two words on either side.
struct Neighbors {
    Signature second_before, before, after, second_after;
};

// A hashed table of weights for pairs of features. The morpheme lattice keeps those of adjacent morphemes there too.
constexpr unsigned pair_bits = 21;
inline size_t pair_slot(uint32_t kind, uint32_t first, uint32_t second) {
    return size_t(((uint64_t(first + kind * 0x9E3779B9u) << 32 | second) * 0x9E3779B97F4A7C15) >> (64 - pair_bits));
}

// `whole` is a hash of the entire analysis, which matters for frequent words.
template <class Use>
void for_each_context_slot(Signature own, uint32_t whole, const Neighbors& around, Use use) {
    const auto& [second_before, before, after, second_after] = around;
    use(pair_slot(1, before.right, own.left));
    use(pair_slot(2, before.right, own.lexeme));
    use(pair_slot(3, before.lexeme, own.lexeme));
    use(pair_slot(4, before.lexeme, own.left));
    use(pair_slot(5, before.right, own.right));
    use(pair_slot(6, own.right, after.left));
    use(pair_slot(7, own.right, after.lexeme));
    use(pair_slot(8, own.right, after.right));
    use(pair_slot(9, own.lexeme, after.left));
    use(pair_slot(10, own.lexeme, after.lexeme));
    use(pair_slot(3, second_before.lexeme, own.lexeme));
    use(pair_slot(10, own.lexeme, second_after.lexeme));
    use(pair_slot(11, own.lexeme, uint32_t(before.right) << 16 | after.left));
    use(pair_slot(12, uint32_t(own.left) << 16 | own.right, before.right));
    use(pair_slot(13, whole, before.right));
    use(pair_slot(14, whole, after.left));
}

// The record of a word that takes part in context is a mark with its number of analyses, and the best one's signature.
// If there are several, each then has an Analysis. Their ids follow. Any other word is only
// ids. A splitter's counts have the same form, with each analysis's count in place of its ids.
namespace choices {

constexpr uint32_t mark = 0xFE000000;  // no id and no packed text has this top byte
constexpr size_t head_size = 3, analysis_size = 4;

struct Analysis {
    uint16_t loss, size;  // how far its score is below the best one's, and its number of ids
    Signature signature;
    uint32_t whole;
};
static_assert(sizeof(Analysis) == analysis_size * sizeof(uint32_t));

inline bool is_mark(uint32_t item) { return (item ^ mark) >> 24 == 0; }
inline size_t count_of(uint32_t item) { return item - mark; }
inline size_t header_size(size_t count) { return head_size + (count > 1) * count * analysis_size; }
inline Analysis analysis_at(const uint32_t* record, size_t index) {
    return load<Analysis>(record + head_size + index * analysis_size);
}

inline void write_header(std::span<const Analysis> analyses, Buffer<uint32_t>& to) {
    const size_t size = header_size(analyses.size());
    uint32_t* const out = to.make_room(size);
    out[0] = mark + uint32_t(analyses.size());
    std::memcpy(out + 1, &analyses[0].signature, sizeof(Signature));
    std::memcpy(out + head_size, analyses.data(), (size - head_size) * sizeof(uint32_t));
    to.set_end(out + size);
}

// Calls use(header, counts) for each word of a splitter's counts. The header is empty unless the word has a record.
template <class Use>
void for_each_word(std::span<const uint32_t> items, Use use) {
    while (!items.empty()) {
        const size_t count = is_mark(items[0]) ? count_of(items[0]) : 1,
                     size = is_mark(items[0]) ? header_size(count) : 0;
        reject_if(count == 0 || size + count > items.size(), "the pieces do not match their words");
        use(items.first(size), items.subspan(size, count));
        items = items.subspan(size + count);
    }
}

// Appends each word's record. `analyses` has a row of ids for each count of the splitter.
inline void make_records(std::span<const uint32_t> items, const Ragged& analyses, IdRows& records) {
    size_t row = 0;
    for_each_word(items, [&](std::span<const uint32_t> header, std::span<const uint32_t> counts) {
        const size_t first = records.values.size();
        records.values.append(header.data(), header.size());
        for (size_t at = 0; at < counts.size(); ++at) {
            const std::span<const uint32_t> ids = analyses.row(row++);
            records.values.append(ids.data(), ids.size());
            if (counts.size() == 1) break;
            reject_if(ids.size() > UINT16_MAX, "the pieces of one word are too long");
            Analysis analysis = analysis_at(&records.values[first], at);
            analysis.size = uint16_t(ids.size());
            std::memcpy(&records.values[first + head_size + at * analysis_size], &analysis, sizeof analysis);
        }
        records.end_row();
    });
}

}  // namespace choices

// Replaces each record with the ids of one analysis. Only the words with records count as neighbors.
class Chooser {
public:
    void choose(std::span<const uint32_t> row, std::span<const int8_t> weights, Buffer<uint32_t>& ids) {
        using namespace choices;
        signatures_.assign(2, {});
        ambiguous_.clear();
        uint32_t *const first = ids.make_room(row.size()), *out = first;
        // Until the neighbors are known, the ids between ambiguous words are gathered at the front of the output.
        for (const uint32_t *at = row.data(), *end = at + row.size(); at < end;) {
            if (!is_mark(*at)) {
                *out++ = *at++;
                continue;
            }
            const uint32_t* const record = at;
            const size_t count = count_of(*record);
            at += header_size(count);
            if (count > 1) ambiguous_.push_back({record, signatures_.size(), size_t(out - first), {}});
            for (size_t index = 0; count > 1 && index < count; ++index) at += analysis_at(record, index).size;
            signatures_.push_back(load<Signature>(record + 1));
        }
        signatures_.resize(signatures_.size() + 2);
        size_t added = 0;
        for (Word& word : ambiguous_) added += (word.ids = best_ids(word, weights.data())).size();
        ids.set_end(out + added);
        for (auto word = ambiguous_.rbegin(); word != ambiguous_.rend(); ++word) {
            uint32_t* const position = first + word->position;
            std::memmove(position + added, position,
                         size_t(std::exchange(out, position) - position) * sizeof(uint32_t));
            std::ranges::copy(word->ids, position + (added -= word->ids.size()));
        }
    }

private:
    struct Word {
        const uint32_t* record;
        size_t index, position;  // among the signatures, and among the other ids
        std::span<const uint32_t> ids;
    };

    // The first analysis wins a tie.
    std::span<const uint32_t> best_ids(const Word& word, const int8_t* weights) const {
        using namespace choices;
        const Signature* const own = &signatures_[word.index];
        const Neighbors neighbors{own[-2], own[-1], own[1], own[2]};
        const size_t count = count_of(*word.record);
        const uint32_t* ids = word.record + header_size(count);
        std::span<const uint32_t> best;
        int32_t best_score = INT32_MIN;
        for (size_t index = 0; index < count; ++index) {
            const Analysis analysis = analysis_at(word.record, index);
            int32_t score = -analysis.loss;
            for_each_context_slot(analysis.signature, analysis.whole, neighbors,
                                  [&](size_t slot) { score += weights[slot]; });
            if (score > best_score) best_score = score, best = {ids, analysis.size};
            ids += analysis.size;
        }
        return best;
    }

    std::vector<Signature> signatures_;
    std::vector<Word> ambiguous_;
};

// For a splitter's counts and rows of its words, returns the size of each analysis, and the one that each word gets.
inline std::pair<Buffer<uint32_t>, Buffer<uint32_t>> choose_analyses(std::span<const uint32_t> counts,
                                                                     const Ragged& words,
                                                                     std::span<const int8_t> weights,
                                                                     ThreadPool& pool) {
    Buffer<uint32_t> sizes, chosen(words.total());
    IdRows numbers, records;
    choices::for_each_word(counts, [&](auto, auto own) { sizes.append(own.data(), own.size()); });
    for (uint32_t number = 0; number < sizes.size(); ++number, numbers.end_row()) numbers.values.push_back(number);
    choices::make_records(counts, numbers.view(), records);
    require_below(words.values, records.view().rows());
    reject_if(weights.empty() && sizes.size() != records.view().rows(), "the pieces do not match their words");
    const std::vector<size_t> starts = words.chunk_starts(1 << 13);
    pool.for_each(starts.size() - 1, [&](size_t at, size_t) {
        Chooser chooser;
        Buffer<uint32_t> items, ids;
        for (size_t row = starts[at]; row < starts[at + 1]; ++row, items.clear()) {
            for (const uint32_t word : words.row(row))
                items.append(records.view().row(word).data(), records.view().row(word).size());
            chooser.choose(items.view(), weights, ids);
        }
        std::ranges::copy(ids, chosen.data() + words.offsets[starts[at]]);
    });
    return {std::move(sizes), std::move(chosen)};
}

}  // namespace lexarray

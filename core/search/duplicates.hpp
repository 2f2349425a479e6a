// Near duplicates by locality-sensitive hashing: texts whose sketches agree in a whole band are compared exactly.
#pragma once

#include "search/shingles.hpp"

namespace lexarray {

class DuplicateFinder {
public:
    struct Options {
        size_t references;  // only this many rows can be matched, and only the others are searched; or 0 for all
        double threshold;   // of the Jaccard similarity
        size_t bands, band_size;
        size_t min_agreement;  // a pair whose sketches agree in fewer values is not compared
        size_t max_matches;
    };
    // A row's flags. Only the first rows of a full bucket are candidates, so that the time stays linear.
    static constexpr uint8_t in_full_bucket = 1, missed_candidates = 2;

    // Only `rows` of the texts take part, and they are numbered by their place there.
    DuplicateFinder(const ShingledTexts& texts, std::span<const uint32_t> rows, Options options, ThreadPool& pool)
        : matches(rows.size() * options.max_matches, no_id),
          flags(rows.size(), 0),
          texts_(texts),
          rows_(rows),
          options_(options),
          sketches_(rows.size()),
          bands_(options.bands + 1) {
        bug_if(options.bands * options.band_size > sketch_size || options.references > rows.size() || texts.n == 0,
               "the options do not fit the texts");
        require_below(rows, texts.texts.rows());
        require_below(texts.texts.values, texts.words.rows());
        for (Band& band : bands_) band.firsts.resize(rows.size());
        PerWorker<Scratch> scratch(pool.size());
        const auto for_each_row = [&](size_t first, auto use) {
            constexpr size_t block = 64;
            pool.for_each((rows.size() - first + block - 1) / block, [&](size_t part, size_t worker) {
                const size_t begin = first + part * block;
                for (size_t row = begin; row < std::min(begin + block, rows.size()); ++row)
                    (this->*use)(uint32_t(row), scratch.of(worker));
            });
        };
        for_each_row(0, &DuplicateFinder::sketch);
        pool.for_each(bands_.size(), [&](size_t band, size_t worker) { link(bands_[band], scratch.of(worker), pool); });
        for_each_row(options.references, &DuplicateFinder::search);
    }

    Buffer<uint32_t> matches;  // for each row, `max_matches` earlier ones in order, padded with no_id
    Buffer<uint8_t> flags;

private:
    static constexpr size_t max_bucket = 32, max_comparisons = 8;
    struct Band {
        Buffer<uint32_t> firsts;  // each row's key, and after `link` the first row of its bucket, or no_id
        Buffer<uint32_t> nexts;   // the next row of its bucket, or no_id
    };
    struct Bucket {
        uint32_t key, first, last, size;
    };
    struct Candidate {
        uint32_t row, agreement;
    };
    struct Scratch {
        Buffer<uint32_t> chars, last_searches;
        Buffer<uint64_t> shingles;
        ShingleSet own, other;
        Buffer<Bucket> buckets;
        Buffer<Candidate> candidates;
    };

    void sketch(uint32_t row, Scratch& scratch) {
        Sketch values;
        texts_.list(rows_[row], scratch.chars, scratch.shingles);
        make_sketch(scratch.shingles, scratch.own, values);
        for (size_t at = 0; at < sketch_size; ++at) sketches_[row][at] = uint8_t(values[at]);
        const auto key = [&](size_t first, size_t size) {
            const uint64_t sum = std::accumulate(values.data() + first, values.data() + first + size, uint64_t{0});
            return uint32_t(fold_multiply(sum, 0x9E3779B97F4A7C15) >> 16);
        };
        for (size_t at = 0; at < options_.bands; ++at)
            bands_[at].firsts[row] = key(at * options_.band_size, options_.band_size);
        bands_.back().firsts[row] = key(0, sketch_size);  // so that an exact copy is found even if all others are full
    }

    void link(Band& band, Scratch& scratch, ThreadPool& pool) {
        const size_t count = rows_.size(), linked = options_.references ? options_.references : count;
        const size_t capacity = std::bit_ceil(linked + linked / 2 + 2);
        const auto start = [shift = 64 - std::countr_zero(capacity)](uint32_t key) {
            return keyed_hash(key, 0) >> shift;
        };
        Buffer<Bucket>& buckets = scratch.buckets;
        buckets.clear();
        buckets.resize(capacity, {0, no_id, no_id, 0});
        band.nexts.resize(linked, no_id);
        const auto set_flag = [&](uint32_t row, uint8_t flag) {
            as_atomic(flags[row]).fetch_or(flag, std::memory_order_relaxed);
        };
        for (uint32_t row = 0; row < count; ++row) {
            if (row % 65536 == 0) pool.poll();
            prefetch(&buckets[start(band.firsts[std::min<size_t>(row + 16, count - 1)])]);
            const uint32_t key = band.firsts[row];
            size_t at = start(key);
            while (buckets[at].size && buckets[at].key != key) at = (at + 1) & (capacity - 1);
            Bucket& bucket = buckets[at];
            band.firsts[row] = bucket.first;
            if (bucket.size > max_bucket) {
                set_flag(row, in_full_bucket | missed_candidates);
            } else if (row >= linked) {
                continue;
            } else if (bucket.size++ == 0) {
                bucket = {key, row, row, 1};
            } else {
                band.nexts[std::exchange(bucket.last, row)] = row;
                for (uint32_t member = bucket.first; bucket.size > max_bucket && member != no_id;
                     member = band.nexts[member])
                    set_flag(member, in_full_bucket);
            }
        }
    }

    void search(uint32_t row, Scratch& scratch) {
        list_candidates(row, scratch);
        Buffer<Candidate>& candidates = scratch.candidates;
        if (candidates.size() == 0) return;
        std::ranges::sort(candidates, {}, &Candidate::row);
        if (candidates.size() > 2 * max_comparisons) {  // compares the earliest, and the likeliest of the others
            Candidate *const later = candidates.begin() + max_comparisons, *const end = later + max_comparisons;
            std::nth_element(later, end, candidates.end(), [](Candidate a, Candidate b) {
                return a.agreement != b.agreement ? a.agreement > b.agreement : a.row < b.row;
            });
            candidates.set_end(end);
            std::ranges::sort(later, end, {}, &Candidate::row);
        }
        const auto fill = [&](ShingleSet& set, uint32_t with) {
            texts_.list(rows_[with], scratch.chars, scratch.shingles);
            set.assign(scratch.shingles);
        };
        bool is_filled = false;
        size_t found = 0;
        for (const Candidate candidate : candidates) {
            if (!std::ranges::equal(texts_.texts.row(rows_[row]), texts_.texts.row(rows_[candidate.row]))) {
                if (!std::exchange(is_filled, true)) fill(scratch.own, row);
                fill(scratch.other, candidate.row);
                if (scratch.own.jaccard(scratch.other) < options_.threshold) continue;
            }
            matches[row * options_.max_matches + found] = candidate.row;
            if (++found == options_.max_matches) return;
        }
    }

    void list_candidates(uint32_t row, Scratch& scratch) const {
        scratch.candidates.clear();
        scratch.last_searches.resize(rows_.size(), no_id);
        for (const Band& band : bands_)
            for (uint32_t other = band.firsts[row]; other < row; other = band.nexts[other]) {
                if (std::exchange(scratch.last_searches[other], row) == row) continue;
                uint8_t agreement = 0;
                for (size_t at = 0; at < sketch_size; ++at) agreement += sketches_[row][at] == sketches_[other][at];
                if (agreement >= options_.min_agreement) scratch.candidates.push_back({other, agreement});
            }
    }

    ShingledTexts texts_;
    std::span<const uint32_t> rows_;
    Options options_;
    Buffer<std::array<uint8_t, sketch_size>> sketches_;  // one byte of each value
    std::vector<Band> bands_;
};

}  // namespace lexarray

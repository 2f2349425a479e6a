// Counts each id's occurrences and document frequency, and finds its first position.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// All threads add atomically to one table. Each counts its most frequent ids in a small private cache, so that the
// threads do not contend for common words.
class TokenCounter final : public Collector {
public:
    struct Counts {
        int64_t occurrences;  // until `take`, only those after the first in a text
        int64_t texts;
        int64_t first;  // how many tokens came before the first occurrence
    };

    void add(const Ragged& ids, size_t width, ThreadPool& pool) override {
        reject_if(ids.rows() > UINT32_MAX - total_texts,
                  "more than 4,294,967,295 texts in one call; use partial_fit on batches");
        grow(width, pool);
        workers_.reserve_for(pool);
        const std::vector<size_t> starts = ids.chunk_starts(1 << 14);
        pool.for_each(starts.size() - 1, [&](size_t at, size_t worker) {
            const Ragged chunk = ids.slice(starts[at], starts[at + 1]);
            const int64_t before = total_tokens + chunk.offsets[0] - ids.offsets[0];
            workers_.of(worker).add(chunk, uint32_t(total_texts + starts[at]), before, {counts_.data(), counts_.size()},
                                    pool);
        });
        total_texts += ids.rows();
        for (size_t row = 0; row < ids.rows(); ++row) empty_texts += ids.offsets[row] == ids.offsets[row + 1];
        total_tokens += int64_t(ids.total());
    }

    // Totals over all batches.
    size_t total_texts = 0, empty_texts = 0;
    int64_t total_tokens = 0;

    Buffer<Counts> take(size_t width, ThreadPool& pool) {
        grow(width, pool);
        const std::vector<Worker*> workers = workers_.created();
        pool.for_each(workers.size(), [&](size_t at, size_t) { workers[at]->flush(counts_.data()); });
        workers_.clear();
        pool.split(counts_.size(), 1 << 15, [&](size_t begin, size_t end) {
            for (size_t id = begin; id < end; ++id) counts_[id].occurrences += counts_[id].texts;
        });
        return std::exchange(counts_, {});
    }

private:
    class Worker {
    public:
        // `text` and `before` are the numbers of texts and tokens that precede these ids.
        void add(const Ragged& ids, uint32_t text, int64_t before, std::span<Counts> counts, ThreadPool& pool) {
            reject_if(ids.total() > UINT32_MAX, "more than 4,294,967,295 tokens in one text");
            if ((cached_tokens_ += ids.total()) > UINT32_MAX) {
                flush(counts.data());
                cached_tokens_ = ids.total();
            }
            cache_.resize(dummies + std::min(counts.size(), cache_size), Cached{no_id, 0, 0});
            const std::span all = ids.values.subspan(size_t(ids.offsets[0]), ids.total());
            // A cache hit is never an id's first occurrence, unless this thread has already counted a later chunk.
            if (before < furthest_)
                for (size_t at = 0; at < all.size(); ++at) atomic_min(counts[all[at]].first, before + int64_t(at));
            furthest_ = std::max(furthest_, before);
            size_t row = 0;
            for (size_t first = 0; first < all.size(); first += block) {
                const size_t size = std::min(block, all.size() - first);
                // Each token's text number, written eight at a time, so that short texts cause no mispredictions.
                uint32_t texts[block + 8];
                for (size_t at = 0;; ++row) {
                    const size_t end = size_t(ids.offsets[row + 1] - ids.offsets[0]) - first,
                                 stop = std::min(end, size);
                    do std::fill_n(texts + at, 8, uint32_t(text + row + 1));
                    while ((at += 8) < stop);
                    if ((at = stop) == size) break;
                }
                for (size_t at = first + block; at < std::min(first + 2 * block, all.size()); ++at)
                    prefetch(cache_.data() + dummies + all[at] % cache_size);
                add_block(all.subspan(first, size), texts, before + int64_t(first), counts);
                if (first % (256 * block) == 255 * block) pool.poll();
            }
            // Promote ids only between texts: an id must not move while its last text is being counted.
            for (const uint32_t id : promoted_) {
                Cached& cached = cache_[dummies + id % cache_size];
                flush(cached, counts.data());
                cached.id = id;
            }
            promoted_.clear();
        }

        void flush(Counts* counts) {
            for (size_t at = dummies; at < cache_.size(); ++at) flush(cache_[at], counts);
        }

    private:
        static constexpr size_t cache_size = 1 << 15, block = 256, dummies = 16;
        struct Cached {
            uint32_t id, last_text;
            uint64_t counts;  // texts in the upper half, occurrences in the lower
        };
        struct Seen {
            uint32_t id, text;
        };

        void add_block(std::span<const uint32_t> ids, const uint32_t* texts, int64_t before, std::span<Counts> counts) {
            Cached* cache = cache_.data();
            uint32_t positions[block];
            uint8_t missed[block];
            size_t misses = 0;
            // A miss is counted in a dummy entry, so that the second loop needs no branch.
            const auto is_miss = [&](size_t at) {
                return cache[positions[at] = dummies + ids[at] % cache_size].id != ids[at];
            };
            for_each_where(ids.size(), is_miss, [&](size_t at) {
                prefetch(&counts[ids[at]]);
                positions[at] = misses % dummies;
                missed[misses++] = uint8_t(at);
            });
            for (size_t at = 0; at < ids.size(); ++at) {
                Cached& cached = cache[positions[at]];
                // Any difference carries into bit 32. A compiler would make a branch of the plain comparison.
                cached.counts += ((uint64_t(cached.last_text ^ texts[at]) + UINT32_MAX) >> 32 << 32) + 1;
                cached.last_text = texts[at];
            }
            // An atomic addition stalls the CPU's other memory accesses, so those additions come last.
            int64_t* counters[block];
            for (size_t miss = 0; miss < misses; ++miss) {
                const size_t at = missed[miss];
                Counts& counted = counts[ids[at]];
                counters[miss] = is_first_in_text(ids[at], texts[at]) ? &counted.texts : &counted.occurrences;
            }
            for (size_t miss = 0; miss < misses; ++miss) {
                const uint32_t id = ids[missed[miss]];
                atomic_min(counts[id].first, before + missed[miss]);
                const int64_t count = as_atomic(*counters[miss]).fetch_add(1, std::memory_order_relaxed);
                if (count % 32 == 31 || cache[dummies + id % cache_size].id == no_id) promoted_.push_back(id);
            }
        }

        // `seen_` is a set that needs no clearing: the entries of earlier texts count as empty.
        bool is_first_in_text(uint32_t id, uint32_t text) {
            seen_count_ = (text == seen_text_ ? seen_count_ : 0) + 1;
            seen_text_ = text;
            if (seen_count_ * 8 > seen_.size()) grow_seen();
            Seen& seen = slot_in(seen_, id);
            const bool is_first = seen.text != text;
            seen_count_ -= !is_first;
            seen = {id, text};
            return is_first;
        }

        Seen& slot_in(Buffer<Seen>& set, uint32_t id) const {
            size_t at = size_t(id * hash_multiplier >> 24) & (set.size() - 1);
            while (set[at].text == seen_text_ && set[at].id != id) at = (at + 1) & (set.size() - 1);
            return set[at];
        }

        void grow_seen() {
            Buffer<Seen> grown(std::max<size_t>(seen_.size() * 2, 512), Seen{});
            for (const Seen& seen : seen_)
                if (seen.text == seen_text_) slot_in(grown, seen.id) = seen;
            seen_ = std::move(grown);
        }

        static void atomic_min(int64_t& first, int64_t position) {
            int64_t known = as_atomic(first).load(std::memory_order_relaxed);
            while (position < known &&
                   !as_atomic(first).compare_exchange_weak(known, position, std::memory_order_relaxed)) {
            }
        }

        static void flush(Cached& cached, Counts* counts) {
            if (cached.counts == 0) return;
            const auto texts = uint32_t(cached.counts >> 32), repeats = uint32_t(cached.counts) - texts;
            as_atomic(counts[cached.id].texts).fetch_add(texts, std::memory_order_relaxed);
            if (repeats) as_atomic(counts[cached.id].occurrences).fetch_add(repeats, std::memory_order_relaxed);
            cached.counts = 0;
        }

        static constexpr uint64_t hash_multiplier = 0x9E3779B97F4A7C15;
        Buffer<Cached> cache_;
        size_t cached_tokens_ = 0;
        int64_t furthest_ = 0;
        Buffer<uint32_t> promoted_;  // ids that have missed the cache often enough to enter it
        Buffer<Seen> seen_;
        size_t seen_count_ = 0;
        uint32_t seen_text_ = 0;
    };

    void grow(size_t width, ThreadPool& pool) {
        const size_t old = counts_.size();
        if (width <= old) return;
        counts_.resize(width);
        pool.split(width - old, 1 << 15, [&](size_t begin, size_t end) {
            std::fill(counts_.data() + old + begin, counts_.data() + old + end, Counts{0, 0, INT64_MAX});
        });
    }

    Buffer<Counts> counts_;
    PerWorker<Worker> workers_;
};

}  // namespace lexarray

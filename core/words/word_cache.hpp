// A bounded cache from a word's bytes to its ids, which a model keeps between calls.
#pragma once

#include "words/word_table.hpp"

namespace lexarray {

// Concurrent calls share it, and none ever waits for another. That also makes it safe across a fork. Its table grows
// with use. When it is full, an empty one replaces it, which the frequent words enter again at once.
class WordCache {
public:
    // The ids and bytes outside the slots may average this many bytes for each of `max_words`.
    static constexpr size_t overflow_bytes_per_word = 64;

    explicit WordCache(size_t max_words) : max_words_(max_words) {}

    // Returns the current table, which stays valid while the caller has it. It may be null.
    std::shared_ptr<WordTable> table() {
        std::shared_ptr<WordTable> table;
        try_locked([&] { table = table_; });
        return table;
    }

    size_t bytes() {
        const std::shared_ptr<WordTable> current = table();
        return current ? current->bytes() : 0;
    }

    // Stores word_of(row) with each row's ids.
    template <class WordOf>
    void add(const Ragged& ids, WordOf word_of, ThreadPool& pool) {
        const size_t words = std::min(ids.rows(), max_words_);
        const std::shared_ptr<WordTable> table = reserve(words, pool);
        pool.blocks(words, 2048, [&](size_t begin, size_t end) {
            table->add(ids.slice(begin, end), [&](size_t row) { return word_of(begin + row); }, max_overflow_bytes());
        });
    }

private:
    static constexpr size_t min_slots = 1 << 7, large_slots = 1 << 17;

    size_t max_overflow_bytes() const { return max_words_ * overflow_bytes_per_word; }

    // Small tables stay emptier, since a collision costs more than their memory.
    size_t capacity(size_t slots) const {
        return std::min(slots < large_slots ? slots / 4 : slots / 8 * 5, max_words_);
    }

    // Returns a table in which that many slots are the caller's to fill.
    std::shared_ptr<WordTable> reserve(size_t words, ThreadPool& pool) {
        const std::shared_ptr<WordTable> old = table();
        size_t kept = 0, slots = min_slots;
        if (old && old->overflow_bytes() <= max_overflow_bytes()) {
            const size_t limit = capacity(old->size());
            // The table is either reserved in, or marked as full, so that it gains no more words than are counted here.
            kept = old->reserved;
            while (!old->reserved.compare_exchange_weak(kept, std::min(kept + words, limit))) continue;
            if (kept + words <= limit) return old;
            if (kept + words > max_words_) kept = 0;
        }
        while (capacity(slots) < kept + words) slots *= slots < large_slots ? 4 : 2;
        auto fresh = std::make_shared<WordTable>(slots, kept ? old.get() : nullptr, pool);
        fresh->reserved = kept + words;
        // If another call has replaced the table meanwhile, that one stays, and these words are not cached.
        try_locked([&] {
            if (table_ == old) table_ = fresh;
        });
        return fresh;
    }

    // The lock is held for nanoseconds. If it stays taken, as after a fork at that moment, the caller does without.
    template <class Work>
    void try_locked(Work work) {
        for (int tries = 0; is_locked_.exchange(true, std::memory_order_acquire); std::this_thread::yield())
            if (++tries == 16) return;
        work();
        is_locked_.store(false, std::memory_order_release);
    }

    size_t max_words_;
    std::atomic<bool> is_locked_{false};
    std::shared_ptr<WordTable> table_;
};

}  // namespace lexarray

// A hash table of fixed size from a word's bytes to its ids. Any number of threads may search and fill it at once.
#pragma once

#include "base/ragged.hpp"
#include "words/token.hpp"

namespace lexarray {

// A slot is written once and never changed, so a reader needs no lock. WordCache replaces a table that is full.
class WordTable {
public:
    // Longer words are not stored, since they rarely recur.
    static constexpr size_t max_word_bytes = 256, max_word_ids = 512;

    // Owns the ids and bytes that do not fit in a slot. A table shares it with the larger one that replaces it.
    class Overflow {
    public:
        ~Overflow() {
            for (Block* block = last_; block;) delete std::exchange(block, block->previous);
        }

        size_t bytes() const { return bytes_; }

        uint32_t* allocate(size_t ids) {
            auto* block = new Block{Buffer<uint32_t>(ids + wide_copy), last_};
            while (!last_.compare_exchange_weak(block->previous, block)) continue;
            bytes_ += sizeof(Block) + block->ids.size() * sizeof(uint32_t);
            return block->ids.data();
        }

    private:
        struct Block {
            Buffer<uint32_t> ids;
            Block* previous;
        };
        std::atomic<Block*> last_{nullptr};
        std::atomic<size_t> bytes_{0};
    };

    // `size` is a power of two. The new table has the words of `smaller`, if that is not null.
    WordTable(size_t size, const WordTable* smaller, ThreadPool& pool)
        : slots_(size),
          shift_(unsigned(64 - std::countr_zero(size))),
          overflow_(smaller ? smaller->overflow_ : std::make_shared<Overflow>()) {
        constexpr size_t slots_per_task = memory::huge_page / sizeof(Slot);
        pool.blocks(size, slots_per_task,
                    [&](size_t begin, size_t end) { std::fill(&slots_[begin], &slots_[0] + end, Slot{}); });
        if (!smaller) return;
        // Copying in slot order keeps the earliest words, which are the most frequent, in their home slots.
        pool.blocks(smaller->size(), slots_per_task / 4, [&](size_t begin, size_t end) {
            const Slot* from = &smaller->slots_[begin];
            const auto is_used = [=](size_t at) { return low_of(from[at]) != 0; };
            for_each_where(end - begin, is_used, [&](size_t at) {
                if (low_of(from[at]) != claimed) insert(from[at]);
            });
        });
    }

    size_t size() const { return slots_.size(); }
    size_t overflow_bytes() const { return overflow_->bytes(); }
    size_t bytes() const { return size() * sizeof(Slot) + overflow_bytes(); }

    // Appends each word's ids, and writes the size of `ids` before each word to `starts`. A word that is not in the
    // table gets one unwritten item, and on_miss(its index) is called. Each word has 16 readable bytes after its start.
    template <class OnMiss>
    void append_ids(const uint8_t* bytes, std::span<const Span> words, Buffer<uint32_t>& ids, size_t* starts,
                    OnMiss on_miss) const {
        const bool mostly_overflows = overflow_bytes() > 16 * reserved.load(std::memory_order_relaxed);
        for (size_t first = 0; first < words.size(); first += block, starts += block) {
            const size_t count = std::min(block, words.size() - first);
            Lookups lookups;
            begin_lookups(bytes, words.subspan(first, count), lookups);
            for (size_t at = 0; mostly_overflows && at < count; ++at)
                if (const Slot* slot = find(lookups, at)) prefetch((lookups.slots[at] = slot)->value.overflow());
            for (size_t at = 0;; ++at) {
                ids.make_room((count - at) * (inline_ids + 1) + max_word_ids + wide_copy);
                if (!mostly_overflows) at = copy_inline_ids(lookups, at, count, ids, starts);
                if (at == count) break;
                starts[at] = ids.size();
                const Slot* const slot = find(lookups, at);
                if (!slot || !has_bytes(slot->value, bytes, words[first + at])) {
                    ids.set_end(ids.end() + 1);
                    on_miss(first + at);
                } else {
                    ids.set_end(copy_ids(slot->value, ids.end()));
                }
            }
        }
    }

    // Stores word_of(row) with each row's ids. The caller must have reserved that many slots.
    template <class WordOf>
    void add(const Ragged& ids, WordOf word_of, size_t max_overflow_bytes) {
        const auto overflow_ids = [&](size_t row) -> size_t {
            const size_t size = word_of(row).size(), count = ids.row(row).size();
            if (size > max_word_bytes || count > max_word_ids) return 0;
            return !is_short(size) ? count + (size + 3) / 4 : count > inline_ids ? count : 0;
        };
        size_t total = 0;
        for (size_t row = 0; row < ids.rows(); ++row) total += overflow_ids(row);
        if (overflow_bytes() > max_overflow_bytes) return;
        uint32_t* overflow = total ? overflow_->allocate(total) : nullptr;
        for (size_t row = 0; row < ids.rows();) {
            Slot waiting[block];
            size_t count = 0;
            for (; count < block && row < ids.rows(); ++row) {
                const std::string_view word = word_of(row);
                const std::span<const uint32_t> own = ids.row(row);
                if (word.empty() || word.size() > max_word_bytes || own.size() > max_word_ids) continue;
                uint8_t padded[max_word_bytes + 16];
                word.copy(reinterpret_cast<char*>(padded), word.size());
                Slot& slot = waiting[count++];
                std::tie(slot.low, slot.high) = key_of(padded, word.size());
                prefetch_to_write(&slots_[home(slot.low, slot.high)]);
                slot.value = {{}, uint32_t(own.size()) | (is_short(word.size()) ? 0 : long_word)};
                if (slot.value.count <= inline_ids) {
                    for (size_t at = 0; at < own.size(); ++at) slot.value.ids[at] = own[at];
                    continue;
                }
                std::memcpy(slot.value.ids, &overflow, sizeof overflow);
                std::ranges::copy(own, overflow);
                if (!is_short(word.size())) std::memcpy(overflow + own.size(), padded, word.size());
                overflow += overflow_ids(row);
            }
            for (const Slot& slot : std::span(waiting, count)) insert(slot);
        }
    }

    // An upper bound on the used slots, which WordCache keeps below size().
    std::atomic<size_t> reserved{0};

private:
    // Lookups run in blocks, so that their cache misses overlap.
    static constexpr size_t block = 128, wide_copy = 16;
    static constexpr uint32_t inline_ids = 3, long_word = 1u << 31;

    // Unless `count` is at most `inline_ids`, `ids` has the address of the ids. A long word's bytes follow its ids.
    struct Value {
        uint32_t ids[inline_ids], count;
        const uint32_t* overflow() const { return load<const uint32_t*>(ids); }
    };
    // A short word's key is its inverted bytes, filled with zeros. No word contains the byte 0xFF, so the key is unique
    // and its first byte is not zero. A long word's key is a zero byte, a hash and its size. `low` is 0 in an empty
    // slot.
    struct Slot {
        uint64_t low, high;
        Value value;
    };
    // A block of keys, and for each the slot at which to probe.
    struct Lookups {
        uint64_t lows[block], highs[block];
        const Slot* slots[block];
    };
    static constexpr uint64_t claimed = 0x100, long_key = 0x200;

    static bool is_short(size_t size) { return size - 1 < 16; }
    static uint64_t low_of(const Slot& slot) { return as_atomic(slot.low).load(std::memory_order_acquire); }
    static uint64_t high_of(const Slot& slot) { return as_atomic(slot.high).load(std::memory_order_relaxed); }

    [[gnu::noinline]] static uint64_t long_hash(const uint8_t* word, size_t size) {
        return size == 0 || size > max_word_bytes ? long_key : uint64_t(hash_of(Key::of(word, size))) << 32 | long_key;
    }

    static std::pair<uint64_t, uint64_t> key_of(const uint8_t* word, size_t size) {
        if (!is_short(size)) [[unlikely]]
            return {long_hash(word, size), size};
        return {~load<uint64_t>(word) & byte_masks[size][0], ~load<uint64_t>(word + 8) & byte_masks[size][1]};
    }

    static bool has_bytes(const Value& value, const uint8_t* bytes, Span word) {
        return value.count < long_word ||
               std::memcmp(value.overflow() + (value.count - long_word), bytes + word.begin, word.size()) == 0;
    }

    size_t home(uint64_t low, uint64_t high) const { return size_t(keyed_hash(low, high) >> shift_); }

    // The two hottest loops are functions of their own, so that their variables stay in registers.
    [[gnu::noinline]] void begin_lookups(const uint8_t* bytes, std::span<const Span> words,
                                         Lookups& __restrict lookups) const {
        const Slot* const slots = slots_.data();
        for (size_t at = 0; at < words.size(); ++at) {
            const auto [low, high] = key_of(bytes + words[at].begin, words[at].size());
            lookups.lows[at] = low;
            lookups.highs[at] = high;
            prefetch(lookups.slots[at] = slots + home(low, high));
        }
    }

    // Appends the ids of the words from `at` on, while they are inline and in their home slot. Returns where it
    // stopped.
    [[gnu::noinline]] static size_t copy_inline_ids(const Lookups& lookups, size_t at, size_t count,
                                                    Buffer<uint32_t>& ids, size_t* starts) {
        uint32_t* const base = ids.data();
        size_t size = ids.size();
        for (; at < count; ++at) {
            const Slot& slot = *lookups.slots[at];
            if (low_of(slot) != lookups.lows[at] || high_of(slot) != lookups.highs[at]) break;
            const size_t stored = slot.value.count;
            if (stored > inline_ids) break;
            // A copy of fixed size is one instruction. The next word overwrites the excess.
            std::memcpy(base + size, &slot.value, sizeof(Value));
            starts[at] = std::exchange(size, size + stored);
        }
        ids.set_end(base + size);
        return at;
    }

    // Writes up to `wide_copy` more ids than the value has. Returns the end of those that it has.
    static uint32_t* copy_ids(const Value& value, uint32_t* out) {
        const size_t count = value.count & ~long_word;
        if (value.count <= inline_ids) return std::memcpy(out, &value, sizeof value), out + count;
        const uint32_t* const from = value.overflow();
        size_t copied = 0;
        do std::memcpy(out + copied, from + copied, wide_copy * sizeof(uint32_t));
        while ((copied += wide_copy) < count);
        return out + count;
    }

    // Returns the slot that has the key, or null.
    const Slot* find(const Lookups& lookups, size_t at) const {
        for (const Slot* slot = lookups.slots[at];; slot = slot + 1 == slots_.end() ? slots_.data() : slot + 1) {
            const uint64_t low = low_of(*slot);
            if (low == lookups.lows[at] && high_of(*slot) == lookups.highs[at]) return slot;
            if (low == 0) return nullptr;
        }
    }

    void insert(const Slot& entry) {
        for (size_t at = home(entry.low, entry.high);; at = (at + 1) & (size() - 1)) {
            Slot& slot = slots_[at];
            uint64_t low = low_of(slot);
            if (low == entry.low && high_of(slot) == entry.high) return;
            if (low != 0 || !as_atomic(slot.low).compare_exchange_strong(low, claimed)) continue;
            as_atomic(slot.high).store(entry.high, std::memory_order_relaxed);
            slot.value = entry.value;
            return as_atomic(slot.low).store(entry.low, std::memory_order_release);
        }
    }

    Buffer<Slot> slots_;
    unsigned shift_;
    std::shared_ptr<Overflow> overflow_;
};

}  // namespace lexarray

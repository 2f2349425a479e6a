// Gives each new token the next free id, with all threads adding to one table and nothing to merge.
#pragma once

#include "words/id_mapper.hpp"

namespace lexarray {

// Lets many threads use a structure at once, and pauses them all when one must resize it. The paused threads help with
// the resizing.
class ResizeBarrier {
public:
    static constexpr size_t parts = 64;
    using Task = std::function<void(size_t)>;

    // Held while using the structure. Keep it briefly, or call checkpoint() often.
    class Guard {
    public:
        explicit Guard(ResizeBarrier& barrier) : barrier_(barrier) { barrier_.enter(); }
        ~Guard() { --barrier_.active_; }

        void checkpoint() {
            if (!barrier_.resizing_.load(std::memory_order_relaxed)) return;
            --barrier_.active_;
            barrier_.enter();
        }

        // Runs `rebuild` while all other threads are paused. If another thread is already resizing, waits instead.
        void run_exclusive(const std::function<void()>& rebuild) {
            if (barrier_.resizing_.exchange(true)) return checkpoint();
            while (barrier_.active_ > 1) std::this_thread::yield();
            struct Resume {
                ResizeBarrier& barrier;
                ~Resume() { barrier.resizing_ = false; }
            } resume{barrier_};
            rebuild();
        }

    private:
        ResizeBarrier& barrier_;
    };

    // Inside run_exclusive: shares the calls part(0 ... parts - 1), which must not throw, with the paused threads.
    void run_shared(const Task& part) {
        part_ = &part;
        done_ = 0;
        next_ = 0;
        while (done_ < parts) help_resize();
    }

private:
    void enter() {
        for (++active_; resizing_; ++active_)
            for (--active_; resizing_;) help_resize();
    }

    void help_resize() {
        size_t at = next_;
        if (at >= parts) return std::this_thread::yield();
        if (!next_.compare_exchange_weak(at, at + 1)) return;
        (*part_)(at);
        ++done_;
    }

    alignas(128) std::atomic<size_t> active_{0};
    alignas(128) std::atomic<bool> resizing_{false};
    std::atomic<size_t> next_{parts}, done_{parts};
    const Task* part_ = nullptr;
};

// Which token gets which id depends on thread timing. Results that a user sees may therefore depend only on the tokens'
// counts, texts and first positions.
class InterningMapper final : public IdMapper {
public:
    void open(const ThreadPool& pool) override { reservations_.reserve_for(pool); }
    void optimize() override { hot_tokens_.update(table_); }

    void map_ids(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids, size_t worker) override {
        Reservation& reserved = reservations_.of(worker);
        ResizeBarrier::Guard guard(barrier_);
        hot_tokens_.find(bytes, tokens, ids, [&](std::span<const Span> block, uint32_t* out) {
            guard.checkpoint();
            table_.find(bytes, block, out, [&](Key key, uint32_t hash) { return add(key, hash, reserved, guard); });
        });
    }

    // Ids that were reserved but not used are holes. The last tokens move into them.
    void close() override {
        std::vector<uint32_t> holes;
        reservations_.for_each([&](Reservation& reserved) {
            // Those at the very end are simply given back.
            if (reserved.id < reserved.ids_end && reserved.ids_end == ids_.taken)
                ids_.taken = reserved.ids_end = reserved.id;
            while (reserved.id < reserved.ids_end) holes.push_back(uint32_t(reserved.id++));
        });
        std::sort(holes.begin(), holes.end());
        const size_t size = ids_.taken - holes.size();
        moves_.assign(holes.size(), no_id);
        auto hole = holes.begin();
        for (size_t id = size; id < ids_.taken; ++id)
            if (!std::binary_search(holes.begin(), holes.end(), id)) move(id, moves_[id - size] = *hole++);
        ids_.taken = size;
        table_.keys_.resize(size + 1);
        table_.long_bytes_.resize(bytes_.taken);
    }

    size_t width() const override { return table_.size(); }

    void copy_final(std::span<const uint32_t> ids, uint32_t* to) const override {
        const auto size = uint32_t(table_.size());
        uint32_t any_moved = 0;
        for (size_t at = 0; at < ids.size(); ++at) any_moved |= (to[at] = ids[at]) >= size;
        for (size_t at = 0; any_moved && at < ids.size(); ++at) to[at] = final_id(to[at]);
    }

    uint32_t final_id(uint32_t id) const { return id < table_.size() ? id : moves_[id - table_.size()]; }
    bool has_moved_ids() const {
        return std::ranges::any_of(moves_, [](uint32_t id) { return id != no_id; });
    }
    bool is_used() const { return ids_.taken > 0; }

    const TokenTable& table() const { return table_; }

    // Forgets all tokens. The memory is kept for the next ones, unless clearing it would cost more than they did.
    void clear() {
        if (table_.slots_.size() > 64 * width() + 4096) return void(take_table());
        reservations_.for_each([](Reservation& reserved) { reserved = {}; });
        hot_tokens_ = {};
        ids_.taken = bytes_.taken = 0;
        table_.slots_.clear();
        table_.keys_.resize(1);
    }

    // Resets the mapper. The table can list its tokens but not find them: its index, half of its memory, is freed.
    TokenTable take_table() {
        reservations_.clear();
        hot_tokens_ = {};
        ids_.taken = ids_.capacity = bytes_.taken = bytes_.capacity = 0;
        table_.slots_ = {};
        return std::exchange(table_, {});
    }

private:
    // A thread reserves ids, and bytes for long tokens, in runs of these sizes.
    static constexpr size_t ids_run = 64, bytes_run = 2048;
    struct Reservation {
        size_t id = 0, ids_end = 0, byte = 0, bytes_end = 0;
    };
    struct alignas(128) Allocator {
        std::atomic<size_t> taken{0};
        size_t capacity = 0;
    };

    uint32_t add(Key key, uint32_t hash, Reservation& reserved, ResizeBarrier::Guard& guard) {
        for (size_t at = table_.slots_.home(hash);;) {
            if (const uint32_t found = table_.search(key, hash, at); found != no_id) return found;
            if (reserved.id == reserved.ids_end || (key.is_long() && key.size() > reserved.bytes_end - reserved.byte)) {
                refill(reserved, key, guard);
                at = table_.slots_.home(hash);
                continue;
            }
            // The key is stored before its slot is published. If another thread wins the slot, the id stays free.
            const size_t byte = table_.store(uint32_t(reserved.id), key, reserved.byte);
            if (!table_.slots_.take(at, Slots::slot(hash, uint32_t(reserved.id)))) continue;
            reserved.byte = byte;
            return uint32_t(reserved.id++);
        }
    }

    void refill(Reservation& reserved, Key key, ResizeBarrier::Guard& guard) {
        if (reserved.id == reserved.ids_end) {
            reserved.id = take(ids_, ids_run, guard);
            reserved.ids_end = reserved.id + ids_run;
        } else {
            const size_t size = std::max(key.size(), bytes_run);
            reserved.byte = take(bytes_, size, guard);
            reserved.bytes_end = reserved.byte + size;
        }
    }

    size_t take(Allocator& allocator, size_t count, ResizeBarrier::Guard& guard) {
        for (;;) {
            size_t first = allocator.taken;
            if (first + count > allocator.capacity)
                guard.run_exclusive([&] { &allocator == &ids_ ? grow_ids(count) : grow_bytes(count); });
            else if (allocator.taken.compare_exchange_weak(first, first + count))
                return first;
        }
    }

    void grow_ids(size_t count) {
        const size_t wanted = ids_.taken + count;
        TokenTable::require_capacity(wanted);
        table_.slots_.reserve(wanted, ResizeBarrier::parts,
                              [&](const ResizeBarrier::Task& part) { barrier_.run_shared(part); });
        const size_t capacity = std::min(Slots::capacity(table_.slots_.size()), TokenTable::max_size);
        table_.keys_.reserve(capacity + 1);
        ids_.capacity = capacity;
    }

    void grow_bytes(size_t count) {
        table_.long_bytes_.reserve(2 * (bytes_.taken + count));
        bytes_.capacity = 2 * (bytes_.taken + count);
    }

    void move(size_t from, uint32_t to) {
        const Key key = table_.key(from);
        const uint32_t hash = hash_of(key);
        size_t at = table_.slots_.home(hash);
        table_.search(key, hash, at);
        table_.slots_.set(at, Slots::slot(hash, to));
        table_.keys_[size_t(to) + 1] = table_.keys_[from + 1];
    }

    TokenTable table_;
    HotTokenCache hot_tokens_;
    ResizeBarrier barrier_;
    Allocator ids_, bytes_;
    PerWorker<Reservation> reservations_;
    std::vector<uint32_t> moves_;  // the new ids of the tokens that `close` moved
};

}  // namespace lexarray

// Gives each new token the next free id, with all threads adding to one table and nothing to merge.
#pragma once

#include "words/numbering.hpp"

namespace lexarray {

// Lets many threads use a structure at once, and stops them all when one must rebuild it.
// Those that are stopped do not sit idle: they take parts of the rebuilding.
class Gate {
public:
    static constexpr size_t parts = 64;
    using Part = std::function<void(size_t)>;

    // A stay inside. It should be short, or call pause() often.
    class Stay {
    public:
        explicit Stay(Gate& gate) : gate_(gate) { gate_.enter(); }
        ~Stay() { --gate_.inside_; }

        void pause() {
            if (!gate_.closed_.load(std::memory_order_relaxed)) return;
            --gate_.inside_;
            gate_.enter();
        }

        // Runs `rebuild` with nobody else inside, unless another thread is doing so already.
        void alone(const std::function<void()>& rebuild) {
            if (gate_.closed_.exchange(true)) return pause();
            while (gate_.inside_ > 1) std::this_thread::yield();
            struct Reopen {
                Gate& gate;
                ~Reopen() { gate.closed_ = false; }
            } reopen{gate_};
            rebuild();
        }

    private:
        Gate& gate_;
    };

    // For the thread that is alone: runs part(0 ... parts - 1), which must not throw, with those who wait.
    void together(const Part& part) {
        part_ = &part;
        done_ = 0;
        next_ = 0;
        while (done_ < parts) assist();
    }

private:
    void enter() {
        for (++inside_; closed_; ++inside_)
            for (--inside_; closed_;) assist();
    }

    void assist() {
        size_t at = next_;
        if (at >= parts) return std::this_thread::yield();
        if (!next_.compare_exchange_weak(at, at + 1)) return;
        (*part_)(at);
        ++done_;
    }

    alignas(128) std::atomic<size_t> inside_{0};
    alignas(128) std::atomic<bool> closed_{false};
    std::atomic<size_t> next_{parts}, done_{parts};
    const Part* part_ = nullptr;
};

// Which token gets which id depends on the threads. Only the ids' counts, spellings and first places may
// therefore decide anything that a user sees.
class Interning final : public Numbering {
public:
    void open(const Crew& crew) override { claims_.fit(crew); }
    void tidy() override { shortcut_.update(table_); }

    void number(const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids, size_t worker) override {
        Claim& claim = claims_.of(worker);
        Gate::Stay stay(gate_);
        shortcut_.find(bytes, tokens, ids, [&](std::span<const Span> block, uint32_t* out) {
            stay.pause();
            table_.find(bytes, block, out, [&](Key key, uint32_t hash) { return add(key, hash, claim, stay); });
        });
    }

    // Ids that were claimed and not used are holes. The last tokens move into them.
    void close() override {
        std::vector<uint32_t> holes;
        for (Claim* claim : claims_.made())
            while (claim->id < claim->ids_end) holes.push_back(uint32_t(claim->id++));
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
        for (size_t at = 0; any_moved && at < ids.size(); ++at)
            if (to[at] >= size) to[at] = moves_[to[at] - size];
    }

    const TokenTable& table() const { return table_; }
    size_t long_bytes() const { return bytes_.taken; }

    // Starts anew. The table can list its tokens but finds none: its index, half of its memory, is let go.
    TokenTable take_table() {
        claims_.clear();
        shortcut_ = {};
        ids_.taken = ids_.room = bytes_.taken = bytes_.room = 0;
        table_.slots_ = {};
        return std::exchange(table_, {});
    }

private:
    // A thread takes ids, and bytes for long tokens, a run at a time.
    static constexpr size_t ids_run = 64, bytes_run = 2048;
    struct Claim {
        size_t id = 0, ids_end = 0, byte = 0, bytes_end = 0;
    };
    struct alignas(128) Supply {
        std::atomic<size_t> taken{0};
        size_t room = 0;
    };

    uint32_t add(Key key, uint32_t hash, Claim& claim, Gate::Stay& stay) {
        for (size_t at = table_.slots_.home(hash);;) {
            if (const uint32_t found = table_.search(key, hash, at); found != no_id) return found;
            if (claim.id == claim.ids_end || (key.is_long() && key.size() > claim.bytes_end - claim.byte)) {
                refill(claim, key, stay);
                at = table_.slots_.home(hash);
                continue;
            }
            // The key is in place before its slot shows it. If another thread wins the slot, the id stays free.
            const size_t byte = table_.store(uint32_t(claim.id), key, claim.byte);
            if (!table_.slots_.take(at, Slots::slot(hash, uint32_t(claim.id)))) continue;
            claim.byte = byte;
            return uint32_t(claim.id++);
        }
    }

    void refill(Claim& claim, Key key, Gate::Stay& stay) {
        if (claim.id == claim.ids_end) {
            claim.id = take(ids_, ids_run, stay);
            claim.ids_end = claim.id + ids_run;
        } else {
            const size_t size = std::max(key.size(), bytes_run);
            claim.byte = take(bytes_, size, stay);
            claim.bytes_end = claim.byte + size;
        }
    }

    size_t take(Supply& supply, size_t count, Gate::Stay& stay) {
        for (;;) {
            size_t first = supply.taken;
            if (first + count > supply.room)
                stay.alone([&] { &supply == &ids_ ? grow_ids(count) : grow_bytes(count); });
            else if (supply.taken.compare_exchange_weak(first, first + count))
                return first;
        }
    }

    void grow_ids(size_t count) {
        const size_t wanted = ids_.taken + count;
        TokenTable::require_room(wanted);
        table_.slots_.reserve(wanted, Gate::parts, [&](const Gate::Part& part) { gate_.together(part); });
        const size_t room = std::min(Slots::room(table_.slots_.size()), TokenTable::max_size);
        table_.keys_.reserve(room + 1);
        ids_.room = room;
    }

    void grow_bytes(size_t count) {
        table_.long_bytes_.reserve(2 * (bytes_.taken + count));
        bytes_.room = 2 * (bytes_.taken + count);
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
    Shortcut shortcut_;
    Gate gate_;
    Supply ids_, bytes_;
    PerWorker<Claim> claims_;
    std::vector<uint32_t> moves_;  // the new id of each old one from the table's size on
};

}  // namespace lexarray

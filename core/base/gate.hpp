// Lets many threads use a structure at once, and stops them all when one must rebuild it.
#pragma once

#include "base/machine.hpp"

namespace lexarray {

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

}  // namespace lexarray

// Threads that live for one step, so that nothing is left running across a fork.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lexarray {

class Crew {
public:
    // `check` runs now and then on the constructing thread, and throws to stop the work.
    explicit Crew(
        size_t threads, std::function<void()> check = [] {})
        : threads_(std::max<size_t>(threads, 1)), check_(std::move(check)) {}

    // How many threads are worth starting for `work`, if each should get at least `grain`.
    size_t share(size_t work, size_t grain) const { return std::clamp<size_t>(work / grain, 1, threads_); }

    // Loops call this between blocks of work.
    void poll() {
        if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
        if (std::this_thread::get_id() != owner_ || Clock::now() < next_check_) return;
        check_();
        next_check_ = Clock::now() + patience;
    }

    // Runs task(0) ... task(count - 1) at once, and rethrows the first failure.
    void run(size_t count, const std::function<void(size_t)>& task) {
        if (count == 1) return task(0);
        std::vector<std::thread> helpers;
        helpers.reserve(count);
        size_t finished = 0;
        std::condition_variable changed;
        try {
            while (helpers.size() + 1 < count)
                helpers.emplace_back([&, index = helpers.size() + 1] {
                    // Allocates this thread's exception state now; later there may be no memory for it.
                    [[maybe_unused]] volatile int pending = std::uncaught_exceptions();
                    guard([&] { task(index); });
                    std::lock_guard lock(mutex_);
                    ++finished;
                    changed.notify_one();
                });
        } catch (const std::exception&) {
            // The system has no more threads to give: this one does their tasks.
        }
        guard([&] {
            task(0);
            for (size_t index = helpers.size() + 1; index < count; ++index) task(index);
            for (;; poll()) {
                std::unique_lock lock(mutex_);
                if (changed.wait_for(lock, patience, [&] { return finished == helpers.size(); })) break;
            }
        });
        for (std::thread& helper : helpers) helper.join();
        if (failure_) std::rethrow_exception(failure_);
    }

    // Runs task(begin, end) over equal parts of [0, size).
    void split(size_t size, size_t grain, const std::function<void(size_t, size_t)>& task) {
        const size_t parts = share(size, grain);
        run(parts, [&](size_t part) { task(size * part / parts, size * (part + 1) / parts); });
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds patience{50};
    struct Stopped {};

    template <class Work>
    void guard(Work work) {
        try {
            work();
        } catch (const Stopped&) {
        } catch (...) {
            std::lock_guard lock(mutex_);
            if (!failure_) failure_ = std::current_exception();
            stopped_ = true;
        }
    }

    size_t threads_;
    std::function<void()> check_;
    std::thread::id owner_ = std::this_thread::get_id();
    Clock::time_point next_check_ = Clock::now() + patience;
    std::atomic<bool> stopped_{false};
    std::mutex mutex_;
    std::exception_ptr failure_;
};

}  // namespace lexarray

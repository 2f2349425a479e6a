// A thread pool for one call. Its threads start on demand and end with the call, so none is running across a fork.
#pragma once

#include "base/platform.hpp"

namespace lexarray {

class ThreadPool {
public:
    // Takes an item and the index of the worker that runs it, which is below size(). The owner is worker 0.
    using Task = std::function<void(size_t item, size_t worker)>;

    // The constructing thread is the pool's owner. It runs `check` periodically, which throws to stop the work.
    explicit ThreadPool(size_t threads, std::function<void()> check = nullptr)
        : threads_(std::max<size_t>(threads, 1)), check_(std::move(check)) {}

    ~ThreadPool() {
        if (workers_.empty()) return;
        notify_workers([&] { shutting_down_ = true; });
        for (std::thread& worker : workers_) worker.join();
    }

    // The total time during which two or more threads of one pool had work. The benchmarks report it.
    static inline std::atomic<int64_t> parallel_nanoseconds{0};

    size_t size() const { return threads_; }

    // How many threads are worth using for `work`, if each should get at least `grain`.
    size_t threads_for(size_t work, size_t grain) const { return std::clamp<size_t>(work / grain, 1, threads_); }

    // Throws if the work must stop. Long loops call this between blocks of work.
    void poll() {
        if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
        if (!check_ || std::this_thread::get_id() != owner_ || Clock::now() < next_check_) return;
        check_();
        next_check_ = Clock::now() + poll_interval;
    }

    // Runs the task on each item below `count`, and rethrows the first exception. The owner first runs `owner_task`,
    // while the other threads begin. Each thread starts on its own range of items, so that consecutive steps mostly
    // find their data in that thread's cache, and then steals from the other ranges.
    template <class OwnerTask = void (*)()>
    void for_each(size_t count, const auto& task, const OwnerTask& owner_task = [] {}) {
        if (std::min(count, threads_) > 1) return run_in_parallel(count, std::cref(task), std::cref(owner_task));
        for (size_t item = 0; item < count; ++item) {
            if (item > 0) poll();
            task(item, size_t{0});
        }
        owner_task();
    }

    // Runs task(begin, end) over [0, size), in one part for each thread.
    void split(size_t size, size_t grain, const std::function<void(size_t, size_t)>& task) {
        const size_t parts = threads_for(size, grain);
        for_each(parts, [&](size_t part, size_t) { task(size * part / parts, size * (part + 1) / parts); });
    }

    // Runs task(begin, end) over [0, size), in blocks of `block` that start at its multiples.
    void blocks(size_t size, size_t block, const std::function<void(size_t, size_t)>& task) {
        for_each((size + block - 1) / block,
                 [&](size_t at, size_t) { task(at * block, std::min(size, (at + 1) * block)); });
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::microseconds poll_interval{50'000}, spin_time{500};
    struct Stopped {};
    struct alignas(128) Range {
        std::atomic<size_t> next;
        size_t end;
    };
    struct Job {
        const Task& task;
        std::vector<Range> ranges;
    };

    void run_in_parallel(size_t count, const Task& task, const std::function<void()>& owner_task) {
        const size_t threads = std::min(count, threads_);
        Job job{task, std::vector<Range>(threads)};
        for (size_t at = 0; at < threads; ++at) {
            job.ranges[at].next = count * at / threads;
            job.ranges[at].end = count * (at + 1) / threads;
        }
        spawn(threads - 1);
        notify_workers([&] {
            job_ = &job;
            begin_work();
        });
        catch_failure([&] {
            owner_task();
            work(job, 0);
        });
        std::unique_lock lock(mutex_);
        job_ = nullptr;
        end_work();
        spin_wait(lock, [&] { return working_ == 0; });
        while (!finished_.wait_for(lock, poll_interval, [&] { return working_ == 0; })) {
            lock.unlock();
            catch_failure([&] { poll(); });
            lock.lock();
        }
        if (failure_) std::rethrow_exception(failure_);
    }

    void work(Job& job, size_t worker) {
        for (size_t turn = 0; turn < job.ranges.size(); ++turn) {
            Range& range = job.ranges[(worker + turn) % job.ranges.size()];
            for (size_t item; range.next < range.end && (item = range.next++) < range.end; poll())
                job.task(item, worker);
        }
    }

    // Call these two with the mutex locked.
    void begin_work() {
        if (++working_ == 2) parallel_since_ = Clock::now();
    }
    void end_work() {
        if (working_ == 2) parallel_nanoseconds += (Clock::now() - parallel_since_) / std::chrono::nanoseconds(1);
        if (--working_ == 0) finished_.notify_one();
    }

    void spawn(size_t wanted) {
        try {
            while (workers_.size() < wanted)
                workers_.emplace_back([this, index = workers_.size() + 1] { worker_loop(index); });
        } catch (const std::exception&) {
            // The system cannot start more threads, so the existing ones do the work.
        }
    }

    void worker_loop(size_t worker) {
        // Allocates this thread's exception state now; later there may be no memory for it.
        [[maybe_unused]] volatile int pending = std::uncaught_exceptions();
        std::unique_lock lock(mutex_);
        for (size_t seen = 0; !shutting_down_;) {
            spin_wait(lock, [&] { return notifications_ != seen; });
            notified_.wait(lock, [&] { return notifications_ != seen; });
            seen = notifications_;
            if (!job_) continue;
            Job& job = *job_;
            begin_work();
            lock.unlock();
            catch_failure([&] { work(job, worker); });
            lock.lock();
            end_work();
        }
    }

    // Waking a sleeping core takes longer than most waits between two steps.
    template <class IsDone>
    static void spin_wait(std::unique_lock<std::mutex>& lock, IsDone is_done) {
        if (is_done()) return;
        lock.unlock();
        for (const auto end = Clock::now() + spin_time; !is_done() && Clock::now() < end;) std::this_thread::yield();
        lock.lock();
    }

    template <class Change>
    void notify_workers(Change change) {
        std::unique_lock lock(mutex_);
        change();
        ++notifications_;
        lock.unlock();
        notified_.notify_all();
    }

    template <class Work>
    void catch_failure(Work work) {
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
    Clock::time_point next_check_ = Clock::now() + poll_interval;
    std::atomic<bool> stopped_{false};
    std::vector<std::thread> workers_;

    std::mutex mutex_;  // guards all members below
    std::condition_variable notified_, finished_;
    Job* job_ = nullptr;
    std::atomic<size_t> notifications_{0}, working_{0};
    Clock::time_point parallel_since_;
    bool shutting_down_ = false;
    std::exception_ptr failure_;
};

// One T for each worker of a pool, constructed on first use.
template <class T>
class PerWorker {
public:
    PerWorker(size_t workers = 0) : all_(workers) {}

    // Call this before the workers start.
    void reserve_for(const ThreadPool& pool) { all_.resize(std::max(all_.size(), pool.size())); }

    template <class... Arguments>
    T& of(size_t worker, const Arguments&... arguments) {
        if (!all_[worker]) all_[worker] = std::make_unique<Padded>(arguments...);
        return all_[worker]->value;
    }

    template <class Use>
    void for_each(Use use) {
        for (const auto& entry : all_)
            if (entry) use(entry->value);
    }

    std::vector<T*> created() {
        std::vector<T*> values;
        for_each([&](T& value) { values.push_back(&value); });
        return values;
    }

    void clear() { all_.clear(); }

private:
    // Aligned to avoid false sharing.
    struct alignas(128) Padded {
        explicit Padded(const auto&... arguments) : value(arguments...) {}
        T value;
    };
    std::vector<std::unique_ptr<Padded>> all_;
};

}  // namespace lexarray

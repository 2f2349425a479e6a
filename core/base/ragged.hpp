// Rows of ids of any length, as values plus offsets.
#pragma once

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"

namespace lexarray {

// Stands for a token that has no id. NumPy sees it as -1.
constexpr uint32_t no_id = UINT32_MAX;

inline void require_below(std::span<const uint32_t> ids, size_t limit) {
    uint32_t largest = 0;
    for (const uint32_t id : ids) largest = std::max(largest, id);
    reject_if(!ids.empty() && largest >= limit, "an id lies outside the vocabulary");
}

// Row i is values[offsets[i] ... offsets[i + 1]).
struct Ragged {
    // Validates arrays that come from Python.
    static Ragged checked(std::span<const uint32_t> values, std::span<const int64_t> offsets) {
        reject_if(offsets.empty() || offsets.front() != 0 || size_t(offsets.back()) != values.size() ||
                      !std::is_sorted(offsets.begin(), offsets.end()),
                  "offsets must rise from 0 to the number of values");
        return {values, offsets};
    }

    static Ragged empty() {
        static constexpr int64_t offsets[] = {0};
        return {{}, offsets};
    }

    size_t rows() const { return offsets.size() - 1; }
    size_t total() const { return size_t(offsets.back() - offsets.front()); }
    std::span<const uint32_t> row(size_t at) const {
        return values.subspan(size_t(offsets[at]), size_t(offsets[at + 1] - offsets[at]));
    }
    Ragged slice(size_t first, size_t last) const { return {values, offsets.subspan(first, last - first + 1)}; }

    // Divides the rows into chunks of about `size` values or rows. Returns each one's first row, then the row count.
    std::vector<size_t> chunk_starts(size_t size) const {
        std::vector<size_t> starts{0};
        for (size_t row = 0; row < rows(); starts.push_back(row)) {
            const auto from = offsets.begin() + ptrdiff_t(row), limit = from + ptrdiff_t(std::min(size, rows() - row));
            row = size_t(std::lower_bound(from + 1, limit, *from + int64_t(size)) - offsets.begin());
        }
        return starts;
    }

    std::span<const uint32_t> values;
    std::span<const int64_t> offsets;
};

// Like Ragged, but owns its memory.
struct IdRows {
    Ragged view() const { return {values.view(), offsets.view()}; }
    void end_row() { offsets.push_back(int64_t(values.size())); }
    void clear() {
        values.clear();
        offsets.resize(1);
        boundaries.clear();
    }

    // Joins each of the `rows`, counted from row `first`, to the row after it.
    void join(size_t first, std::span<const size_t> rows) {
        if (rows.empty()) return;
        int64_t *const ends = offsets.data() + first + 1, *out = ends;
        for (const int64_t& end : std::span(ends, offsets.end()))
            if (!rows.empty() && rows.front() == size_t(&end - ends)) {
                boundaries.push_back(end);
                rows = rows.subspan(1);
            } else {
                *out++ = end;
            }
        offsets.set_end(out);
    }

    Buffer<uint32_t> values;
    Buffer<int64_t> offsets{1, 0};
    Buffer<int64_t> boundaries;  // the positions in `values` where two texts of one row meet
};

// Receives the ids of a pass in order, one batch of rows at a time.
struct Collector {
    virtual ~Collector() = default;
    // Every id is below `width`, or is no_id.
    virtual void add(const Ragged& ids, size_t width, ThreadPool& pool) = 0;
};

// Builds rows in parallel. Threads write chunks of rows to their own buffers, and the chunks are then joined in order.
class ChunkedRows {
public:
    // Chunk i has rows [chunk_starts[i], chunk_starts[i + 1]). The rows' ends are appended to `offsets`.
    ChunkedRows(std::span<const size_t> chunk_starts, Buffer<int64_t>& offsets)
        : starts_(chunk_starts), chunks_(chunk_starts.size() - 1), start_(size_t(offsets.back())) {
        ends_ = offsets.make_room(chunk_starts.back());
        offsets.set_end(ends_ + chunk_starts.back());
    }

    // make(first row, last row, worker, ends) appends those rows to the worker's buffer, writes the buffer's
    // size after each to `ends`, and returns its size before the first. Returns the final offset.
    template <class Make>
    size_t make(ThreadPool& pool, Make make) {
        const auto make_chunk = [&](size_t at, size_t worker) {
            const size_t begin = make(starts_[at], starts_[at + 1], worker, ends_ + starts_[at]);
            chunks_[at] = {worker, begin, size_t(ends_[starts_[at + 1] - 1]) - begin, 0};
        };
        pool.for_each(chunks_.size(), make_chunk);
        size_t total = start_;
        for (Chunk& chunk : chunks_) chunk.position = std::exchange(total, total + chunk.size);
        return total;
    }

    // copy(worker, begin, size, position) copies a chunk from a worker's buffer to its position in the result.
    template <class Copy>
    void join(ThreadPool& pool, Copy copy) {
        const auto copy_chunk = [&](size_t at, size_t) {
            const Chunk& chunk = chunks_[at];
            copy(chunk.worker, chunk.begin, chunk.size, chunk.position);
            for (size_t row = starts_[at]; row < starts_[at + 1]; ++row)
                ends_[row] += int64_t(chunk.position - chunk.begin);
        };
        pool.for_each(chunks_.size(), copy_chunk);
    }

private:
    struct Chunk {
        size_t worker, begin, size, position;
    };
    std::span<const size_t> starts_;
    std::vector<Chunk> chunks_;
    size_t start_;
    int64_t* ends_;
};

}  // namespace lexarray

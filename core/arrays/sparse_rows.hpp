// Turns rows of ids into the weighted, sorted rows of a CSR matrix.
#pragma once

#include "arrays/weighting.hpp"

namespace lexarray {

template <class Value>
class SparseRows final : public Collector {
public:
    SparseRows(size_t width, const Weighting& weighting) : weighting_(weighting), width_(width) {
        reject_if(width > INT32_MAX, "more than 2,147,483,647 columns");
        reject_if(!weighting.weights.empty() && weighting.weights.size() != width,
                  "the number of weights differs from the number of columns");
    }

    void add(const Ragged& ids, size_t, ThreadPool& pool) override { append(ids, std::nullopt, pool); }

    void append(const Ragged& ids, Columns columns, ThreadPool& pool) {
        const std::vector<size_t> starts = ids.chunk_starts(std::min<size_t>(pool.size(), 16) * batch_size);
        for (size_t at = 0; at + 1 < starts.size(); ++at)
            append_batch(ids.slice(starts[at], starts[at + 1]), columns, pool);
    }

    // Like `append` on an empty matrix, but reuses the ids' memory for the indices. Writing never overtakes reading.
    void consume(IdRows&& ids, Columns columns, ThreadPool& pool) {
        bug_if(indptr.size() > 1, "the matrix has rows already");
        const Ragged rows = ids.view();
        indices = std::move(ids.values);
        append(rows, columns, pool);
        indices.resize(data.size());
        ids = {};
    }

    Buffer<Value> data;
    Buffer<uint32_t> indices;
    Buffer<int64_t> indptr{1, 0};

private:
    static constexpr size_t batch_size = 1 << 17, chunk_size = 1 << 13;  // in ids; batch_size is per thread
    using Worker = RowWeighter<Value>;

    void append_batch(const Ragged& ids, Columns columns, ThreadPool& pool) {
        workers_.reserve_for(pool);
        for (Worker* worker : workers_.created()) {
            worker->indices.clear();
            worker->data.clear();
        }
        const std::vector<size_t> starts = ids.chunk_starts(chunk_size);
        ChunkedRows chunked(starts, indptr);
        const size_t total = chunked.make(pool, [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, weighting_, width_);
            const size_t begin = worker.indices.size();
            worker.add(ids.slice(first, last), columns, ends);
            return begin;
        });
        // When ids are consumed, the memory of those that were read is freed as fast as the values need more.
        if (const auto read = size_t(ids.offsets.back()); ids.values.data() == indices.data())
            indices.discard(total, read == indices.size() ? SIZE_MAX : read);
        indices.resize(std::max(total, indices.size()));
        data.resize(total);
        chunked.join(pool, [&](size_t index, size_t begin, size_t size, size_t position) {
            const Worker& worker = workers_.of(index, weighting_, width_);
            std::copy_n(worker.indices.data() + begin, size, indices.data() + position);
            std::copy_n(worker.data.data() + begin, size, data.data() + position);
        });
    }

    Weighting weighting_;
    size_t width_;
    PerWorker<Worker> workers_;
};

}  // namespace lexarray

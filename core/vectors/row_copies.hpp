// Parallel SGD whose result does not depend on the threads. In each round, every shard trains its own copies of the
// rows that it needs, and then their changes are merged in the order of the shards.
#pragma once

#include "vectors/matrix.hpp"

namespace lexarray {

class RowCopies {
public:
    RowCopies(Matrix matrix, size_t shards, const ThreadPool& pool)
        : matrix_(matrix), shards_(shards), scratch_(pool.size()) {}

    // Copies each distinct one of `rows` for the shard, and writes the address of each one's copy to `copies`.
    void copy(size_t shard, size_t worker, std::span<const uint32_t> rows, Buffer<float*>& copies) {
        Shard& own = shards_[shard];
        uint32_t* const places = scratch_.of(worker, matrix_.rows).counts.data();  // from 1
        own.rows.resize(rows.size());
        uint32_t distinct = 0;
        for (const uint32_t row : rows) {
            const bool is_new = places[row] == 0;
            own.rows[distinct] = row;
            places[row] += (distinct += is_new) * is_new;
        }
        own.rows.resize(distinct);
        own.copies = {aligned_floats(own.cells, distinct * matrix_.stride), distinct, matrix_.stride};
        copies.resize(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) copies[at] = own.copies.row(places[rows[at]] - 1);
        for (size_t at = 0; at < distinct; ++at) {
            places[own.rows[at]] = 0;
            const size_t next = std::min<size_t>(at + 6, distinct - 1);
            prefetch_cells(matrix_.row(own.rows[next]));
            own.copies.prefetch_row(next);
            std::copy_n(matrix_.row(own.rows[at]), matrix_.stride, own.copies.row(at));
        }
    }

    // Once the first `shards` are trained, updates one of several `parts` of the matrix.
    void merge(size_t shards, size_t part, size_t parts, size_t worker) {
        Scratch& scratch = scratch_.of(worker, matrix_.rows);
        scratch.unsorted.clear();
        for (const Shard& shard : std::span(shards_).first(shards)) {
            Copy* out = scratch.unsorted.make_room(shard.rows.size());
            for (size_t at = 0; at < shard.rows.size(); ++at) {
                *out = {shard.copies.row(at), shard.rows[at]};
                out += uint64_t(shard.rows[at] * 0x9E3779B9u) * parts >> 32 == part;
            }
            scratch.unsorted.set_end(out);
        }
        // A counting sort by row.
        scratch.rows.resize(scratch.unsorted.size());
        uint32_t *const counts = scratch.counts.data(), *rows_end = scratch.rows.data(), total = 0;
        for (const Copy& copy : scratch.unsorted) {
            *rows_end = copy.row;
            rows_end += counts[copy.row]++ == 0;
        }
        scratch.rows.set_end(rows_end);
        for (const uint32_t row : scratch.rows) total += std::exchange(counts[row], total);
        scratch.sorted.resize(total);
        for (const Copy& copy : scratch.unsorted) scratch.sorted[counts[copy.row]++] = copy.cells;

        float* const sum = aligned_floats(scratch.sum, matrix_.stride);
        for (size_t at = 0, begin = 0, prefetched = 0; at < scratch.rows.size(); ++at) {
            const size_t row = scratch.rows[at], end = std::exchange(counts[row], 0);
            matrix_.prefetch_row(scratch.rows[std::min(at + 4, scratch.rows.size() - 1)]);
            for (; prefetched < std::min<size_t>(end + 4, total); ++prefetched)
                prefetch_cells(scratch.sorted[prefetched]);
            kernels_.merge_copies(matrix_.row(row), &scratch.sorted[begin], end - begin, matrix_.stride, sum);
            begin = end;
        }
    }

private:
    struct alignas(128) Shard {
        Buffer<uint32_t> rows;
        Buffer<float> cells;
        Matrix copies{nullptr, 0, simd::row_multiple};  // of `rows`, in `cells`
    };
    struct Copy {
        float* cells;
        uint32_t row;
    };
    struct Scratch {
        explicit Scratch(size_t row_count) : counts(row_count, 0) {}
        Buffer<uint32_t> counts;  // for each row; all zero between calls
        Buffer<uint32_t> rows;
        Buffer<Copy> unsorted;
        Buffer<float*> sorted;
        Buffer<float> sum;
    };

    // To read them, so that other cores can keep them too.
    void prefetch_cells(const float* cells) const {
        for (size_t cell = 0; cell < matrix_.stride; cell += simd::row_multiple) prefetch(cells + cell);
    }

    Matrix matrix_;
    std::vector<Shard> shards_;
    PerWorker<Scratch> scratch_;
    const simd::TrainingKernels& kernels_ = simd::active().training;
};

}  // namespace lexarray

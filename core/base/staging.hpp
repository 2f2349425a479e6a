// Rows that threads make in any order, each into a buffer of its own, and that are then joined in order.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

class Staging {
public:
    // Chunk i holds rows cuts[i] to cuts[i + 1]. Their ends will be appended to `offsets`.
    Staging(std::span<const size_t> cuts, Buffer<int64_t>& offsets)
        : cuts_(cuts), chunks_(cuts.size() - 1), start_(size_t(offsets.back())) {
        ends_ = offsets.spare(cuts.back());
        offsets.set_end(ends_ + cuts.back());
    }

    // make(first row, last row, worker, ends) appends those rows to the worker's buffer, writes the buffer's
    // size after each to `ends`, and returns its size before the first. Returns the final offset.
    template <class Make>
    size_t make(Crew& crew, Make make, const std::function<void()>& errand = {}) {
        const auto make_chunk = [&](size_t at, size_t worker) {
            const size_t begin = make(cuts_[at], cuts_[at + 1], worker, ends_ + cuts_[at]);
            chunks_[at] = {worker, begin, size_t(ends_[cuts_[at + 1] - 1]) - begin, 0};
        };
        crew.each(chunks_.size(), make_chunk, errand);
        size_t total = start_;
        for (Chunk& chunk : chunks_) chunk.place = std::exchange(total, total + chunk.size);
        return total;
    }

    // copy(worker, begin, size, place) moves a chunk from a worker's buffer to its place in the result.
    template <class Copy>
    void join(Crew& crew, Copy copy, const std::function<void()>& errand = {}) {
        const auto copy_chunk = [&](size_t at, size_t) {
            const Chunk& chunk = chunks_[at];
            copy(chunk.worker, chunk.begin, chunk.size, chunk.place);
            for (size_t row = cuts_[at]; row < cuts_[at + 1]; ++row) ends_[row] += int64_t(chunk.place - chunk.begin);
        };
        crew.each(chunks_.size(), copy_chunk, errand);
    }

private:
    struct Chunk {
        size_t worker, begin, size, place;
    };
    std::span<const size_t> cuts_;
    std::vector<Chunk> chunks_;
    size_t start_;
    int64_t* ends_;
};

}  // namespace lexarray

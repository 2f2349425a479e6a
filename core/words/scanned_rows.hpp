// The rows of ids that the threads scanned from one batch, until they are joined in order.
#pragma once

#include "words/id_mapper.hpp"
#include "words/post_processor.hpp"

namespace lexarray {

class ScannedRows {
public:
    // Chunk i has rows [starts[i], starts[i + 1]). scan(first row, last row, worker, output, ends) appends those rows
    // to `output`, and writes the size of its ids after each to `ends`. See Batch for `boundaries`.
    template <class Scan, class OwnerTask>
    void scan(std::span<const size_t> starts, std::span<const size_t> boundaries, ThreadPool& pool, Scan scan,
              OwnerTask owner_task) {
        starts_.assign(starts.begin(), starts.end());
        boundaries_.assign(boundaries.begin(), boundaries.end());
        chunks_.resize(starts.size() - 1);
        ends_.resize(starts.back());
        outputs_.reserve_for(pool);
        outputs_.for_each([](ScanOutput& output) {
            output.ids.clear();
            output.placeholders.clear();
        });
        const auto scan_chunk = [&](size_t at, size_t worker) {
            ScanOutput& output = outputs_.of(worker);
            const size_t begin = output.ids.size(), first_placeholder = output.placeholders.size();
            scan(starts_[at], starts_[at + 1], worker, output, &ends_[starts_[at]]);
            chunks_[at] = {&output, begin, first_placeholder, output.placeholders.size(), output.ids.size() - begin, 0};
        };
        pool.for_each(chunks_.size(), scan_chunk, owner_task);
    }

    size_t chunks() const { return chunks_.size(); }
    std::span<const size_t> boundaries() const { return boundaries_; }

    // Replaces the value of each placeholder with translate(value).
    template <class Translate>
    void translate_placeholders(ThreadPool& pool, Translate translate) {
        pool.for_each(chunks_.size(), [&](size_t at, size_t) {
            uint32_t* const ids = chunks_[at].output->ids.data();
            for (const size_t position : chunks_[at].placeholders()) ids[position] = translate(ids[position]);
        });
    }

    // Appends the rows to `to`, with the post-processor's tokens. A placeholder of value i becomes row i of `pieces`.
    // copy(ids, to) copies all other ids.
    template <class Copy, class OwnerTask>
    void join(const Ragged& pieces, const PostProcessor& post_processor, IdRows& to, ThreadPool& pool, Copy copy,
              OwnerTask owner_task) {
        if (pieces.rows() > 0)
            pool.for_each(chunks_.size(), [&](size_t at, size_t) {
                Chunk& chunk = chunks_[at];
                size_t size = chunk.size;
                for (const size_t position : chunk.placeholders())
                    size += pieces.row(chunk.output->ids[position]).size() - 1;
                chunk.size = size;
            });
        size_t total = to.values.size();
        for (size_t at = 0; at < chunks_.size(); ++at) {
            chunks_[at].position = total;
            total += chunks_[at].size + post_processor.added_to(starts_[at], starts_[at + 1], boundaries_);
        }
        to.values.resize(total);
        int64_t* const ends = to.offsets.make_room(ends_.size());
        to.offsets.set_end(ends + ends_.size());
        const auto write = [&](size_t at, size_t) {
            write_chunk(at, pieces, post_processor, to.values.data(), ends, copy);
        };
        pool.for_each(chunks_.size(), write, owner_task);
    }

private:
    struct Chunk {
        ScanOutput* output;
        size_t begin, first_placeholder, last_placeholder;  // in `output`
        size_t size, position;                              // in the result

        std::span<const size_t> placeholders() const {
            return output->placeholders.view().subspan(first_placeholder, last_placeholder - first_placeholder);
        }
    };

    template <class Copy>
    void write_chunk(size_t index, const Ragged& pieces, const PostProcessor& post_processor, uint32_t* values,
                     int64_t* ends, Copy copy) const {
        const Chunk& chunk = chunks_[index];
        uint32_t *const ids = chunk.output->ids.data(), *out = values + chunk.position;
        size_t done = chunk.begin;
        const auto copy_until = [&](size_t end) {
            // The ids of a very long text are freed as they are copied, so that they are never in memory twice.
            constexpr size_t block = 1 << 24;
            for (size_t size; done < end; done += size, out += size) {
                size = std::min(block, end - done);
                copy(std::span<const uint32_t>(ids + done, size), out);
                if (size == block) chunk.output->ids.discard(done, done + size);
            }
        };
        const auto insert = [&](size_t position, std::span<const uint32_t> inserted) {
            copy_until(position);
            for (const uint32_t id : inserted) *out++ = id;
        };
        std::span<const size_t> placeholders = chunk.placeholders();
        size_t end = chunk.begin;
        for (size_t row = starts_[index]; row < starts_[index + 1]; ++row) {
            if (const auto tokens = post_processor.start_of(row, boundaries_); !tokens.empty()) insert(end, tokens);
            for (end = size_t(ends_[row]); !placeholders.empty() && placeholders[0] < end; ++done) {
                insert(placeholders[0], pieces.row(ids[placeholders[0]]));
                placeholders = placeholders.subspan(1);
            }
            if (const auto tokens = post_processor.end_of(row, boundaries_); !tokens.empty()) insert(end, tokens);
            ends[row] = out - values + int64_t(end - done);
        }
        copy_until(end);
    }

    std::vector<size_t> starts_, boundaries_;
    std::vector<Chunk> chunks_;
    Buffer<int64_t> ends_;  // of each row, in its worker's ids
    PerWorker<ScanOutput> outputs_;
};

}  // namespace lexarray

// The interface for splitting a word into pieces: a stem, subwords or morphemes.
#pragma once

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "words/text.hpp"

namespace lexarray {

class Splitter {
public:
    virtual ~Splitter() = default;

    // Words and pieces are packed, with a gap byte after each. Appends the pieces, and each word's number of pieces,
    // which may be 0. Only the pool's owner calls this.
    virtual void split(std::string_view words, Buffer<uint8_t>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool) = 0;
    // Like `split`, but appends the pieces' ids. It needs a splitter with its own vocabulary.
    virtual void map_ids(std::string_view, Buffer<uint32_t>&, Buffer<uint32_t>&, ThreadPool&) {
        throw std::logic_error("this splitter has no ids");
    }
    // Whether the splitter uses the pool. If not, the owner calls it while the other threads scan.
    virtual bool is_threaded() const { return false; }
};

// Some of the words, for one thread to split at a time.
template <class Pieces>
struct WordRun {
    std::string_view words;
    Pieces pieces;
    std::vector<uint32_t> counts;
};

// Divides the words among the threads. split_run(run, scratch) fills a run's pieces and counts.
template <class Pieces, class Scratch, class Piece, class SplitRun>
void split_runs(std::string_view words, Buffer<Piece>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool,
                SplitRun split_run) {
    std::vector<WordRun<Pieces>> runs;
    while (!words.empty()) {
        const size_t size = std::min(words.find(char(gap_byte), 4096), words.size() - 1) + 1;
        runs.push_back({words.substr(0, size), {}, {}});
        words.remove_prefix(size);
    }
    PerWorker<Scratch> scratch(pool.size());
    pool.for_each(runs.size(), [&](size_t at, size_t worker) {
        WordRun<Pieces> run = std::move(runs[at]);  // a local copy avoids false sharing
        split_run(run, scratch.of(worker));
        runs[at] = std::move(run);
    });
    for (const WordRun<Pieces>& run : runs) {
        pieces.append(reinterpret_cast<const Piece*>(run.pieces.data()), run.pieces.size());
        counts.append(run.counts.data(), run.counts.size());
    }
}

}  // namespace lexarray

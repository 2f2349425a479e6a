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
    // Whether `split` may give a word with Hangul several analyses, in the form that words/context.hpp describes.
    virtual bool uses_context() const { return false; }
    virtual std::span<const int8_t> context_weights() { return {}; }
    // Like `split`, but appends the pieces' ids. It needs a splitter with its own vocabulary.
    virtual void map_ids(std::string_view, Buffer<uint32_t>&, Buffer<uint32_t>&, ThreadPool&) {
        throw std::logic_error("this splitter has no ids");
    }
};

// Some of the words, for one thread to split at a time.
template <class Pieces>
struct WordRun {
    std::string_view words;
    Pieces pieces;
    Buffer<uint32_t> counts;
    size_t position = 0;  // of its pieces in the result
};

// Divides the words among the threads. split_run(run, scratch) fills a run's pieces and counts.
template <class Pieces, class Scratch, class Piece, class SplitRun>
void split_runs(std::string_view words, Buffer<Piece>& pieces, Buffer<uint32_t>& counts, ThreadPool& pool,
                SplitRun split_run) {
    std::vector<WordRun<Pieces>> runs;
    while (!words.empty()) {
        const size_t size = std::min(words.find(char(gap_byte), 2048), words.size() - 1) + 1;
        runs.push_back({words.substr(0, size), {}, {}});
        words.remove_prefix(size);
    }
    PerWorker<Scratch> scratch(pool.size());
    pool.for_each(runs.size(), [&](size_t at, size_t worker) {
        WordRun<Pieces> run = std::move(runs[at]);  // a local copy avoids false sharing
        split_run(run, scratch.of(worker));
        runs[at] = std::move(run);
    });
    for (WordRun<Pieces>& run : runs) {
        run.position = pieces.size();
        pieces.resize(run.position + run.pieces.size());
        counts.append(run.counts.data(), run.counts.size());
    }
    pool.blocks(runs.size(), 8, [&](size_t begin, size_t end) {
        for (const WordRun<Pieces>& run : std::span(runs).subspan(begin, end - begin))
            std::copy_n(reinterpret_cast<const Piece*>(run.pieces.data()), run.pieces.size(),
                        pieces.data() + run.position);
    });
}

}  // namespace lexarray

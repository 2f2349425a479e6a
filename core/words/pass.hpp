// One reading of a corpus: texts in, ids out. While the crew scans a batch, its owner fetches the next.
#pragma once

#include "words/pieces.hpp"
#include "words/post_processor.hpp"
#include "words/scanner.hpp"

namespace lexarray {

// The steps are: scanner, splitter, n-grams, ids, post-processor. Ids come from a numbering or from a subword model.
class Pass {
public:
    struct Steps {
        const Scheme& scheme;
        Splitter* splitter;       // optional
        bool splits_only_hangul;  // then a batch without Hangul skips the splitter
        Numbering& numbering;
        Splitter* subwords;  // optional; it gives the ids instead of `numbering`
        PostProcessor post_processor;
        Collector* collector;  // optional; it gets each batch's ids
        bool keeps_ids;        // whether `finish` returns them all
        size_t max_cached_words;
    };

    explicit Pass(Steps steps) : steps_(std::move(steps)), scheme_(steps_.scheme) {}

    // A later call continues where this one ended.
    void run(Feed& feed, Crew& crew) {
        workers_.fit(crew);
        if (steps_.subwords && !subwords_) subwords_.emplace();
        fetch(feed);
        while (next_) next_needs_splitter_ ? run_with_splitter(feed, crew) : run_without_splitter(feed, crew);
    }

    const Scheme& scheme() const { return scheme_; }

    IdRows finish() {
        workers_.clear();
        pieces_.reset();
        subwords_.reset();
        tokens_ = {};
        return std::exchange(kept_, {});
    }

private:
    using Errand = std::function<void()>;
    // make(first row, last row, worker, ends) appends those rows to that worker's ids, and writes where each ends.
    using MakeRows = std::function<void(size_t, size_t, size_t, int64_t*)>;

    struct Worker {
        explicit Worker(const Scheme& scheme) : scanner(scheme) {}

        Scanner scanner;
        Buffer<uint32_t> ids;
        Buffer<uint8_t> spellings;
    };

    // What the tokens go to.
    Numbering& numbering() { return subwords_ ? subwords_->words() : steps_.numbering; }

    bool are_caches_full() const {
        const size_t limit = steps_.max_cached_words;
        return (pieces_ && pieces_->is_full(limit)) || (subwords_ && subwords_->is_full(limit));
    }

    // Both at once, since the first holds ids of the second.
    void clear_caches_if_full() {
        if (!are_caches_full()) return;
        if (pieces_) pieces_.emplace();
        if (subwords_) subwords_.emplace();
    }

    void fetch(Feed& feed) {
        next_ = feed.next();
        next_needs_splitter_ =
            next_ && steps_.splitter && (!steps_.splits_only_hangul || std::ranges::any_of(next_->texts, has_hangul));
    }

    void run_without_splitter(Feed& feed, Crew& crew) {
        Batch& batch = *next_;
        deliver(batch.cuts, batch.seams, crew, scanning(batch, feed, Scanner::Part::all, numbering(), crew),
                [&] { fetch(feed); });
        clear_caches_if_full();
    }

    // A batch's new words are split while the next batch is scanned, so its ids come one step late.
    void run_with_splitter(Feed& feed, Crew& crew) {
        if (!pieces_) pieces_.emplace();
        IdRows waiting, scanned;
        std::vector<size_t> seams;  // of the rows that wait
        const auto split = [&] {
            pieces_->split_queued_words(*steps_.splitter, crew);
            if (scheme_.longest == 1) pieces_->number(numbering(), crew);
        };
        while (next_needs_splitter_) {
            Batch* const batch = next_;
            const auto scan_batch = scanning(*batch, feed, Scanner::Part::words, pieces_->words(), crew);
            make_rows(batch->cuts, pieces_->words(), scanned, crew, scan_batch, [&] {
                split();
                fetch(feed);
            });
            deliver_pieces(waiting, seams, crew);
            std::swap(waiting, scanned);
            seams = batch->seams;
            pieces_->queue_new_words();
            if (steps_.splitter->is_threaded()) pieces_->split_queued_words(*steps_.splitter, crew);
            if (next_needs_splitter_ && !are_caches_full()) continue;
            split();
            deliver_pieces(waiting, seams, crew);
            clear_caches_if_full();
        }
    }

    MakeRows scanning(Batch& batch, Feed& feed, Scanner::Part part, Numbering& numbering, Crew& crew) {
        return [&, part](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            const Scanner::Job job{part, crew, numbering, index, worker.ids};
            const std::span<const Text> texts(batch.texts.data() + first, last - first);
            if (const size_t done = worker.scanner.scan(texts, false, job, ends); done < texts.size()) {
                feed.prepare(batch, first + done, last);
                worker.scanner.scan(texts.subspan(done), true, job, ends + done);
            }
        };
    }

    // Replaces each word by the ids that the cache has for it.
    MakeRows expanding(Ragged words, const WordCache& cache) {
        return [this, words, &cache](size_t first, size_t last, size_t index, int64_t* ends) {
            cache.ids().append_rows(words, first, last, workers_.of(index, scheme_).ids, ends);
        };
    }

    // Delivers the pieces of these rows of words, or their n-grams, and empties the rows.
    void deliver_pieces(IdRows& rows, std::vector<size_t>& seams, Crew& crew) {
        const Ragged words = rows.view();
        const auto form_ngrams = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            std::vector<Text> texts;
            worker.spellings.clear();
            for (size_t row = first; row < last; ++row) {
                const size_t begin = worker.spellings.size();
                pieces_->append_spellings(words.row(row), worker.spellings);
                texts.push_back({nullptr, worker.spellings.size() - begin, Text::Form::tokens});
                if (texts.back().size > Text::max_size * 4)
                    throw std::length_error("the pieces of one text are too long");
            }
            const uint8_t* start = worker.spellings.data();
            for (Text& text : texts) text.data = std::exchange(start, start + text.size);
            worker.scanner.scan(texts, true, {Scanner::Part::ngrams, crew, numbering(), index, worker.ids}, ends);
        };
        if (scheme_.longest == 1)
            deliver(words.cuts(1 << 14), seams, crew, expanding(words, *pieces_));
        else
            deliver(words.cuts(1 << 12), seams, crew, form_ngrams);
        rows.clear();
        seams.clear();
    }

    // Takes the rows of token ids that `make` writes through the remaining steps.
    void deliver(std::vector<size_t> cuts, std::span<const size_t> seams, Crew& crew, MakeRows make,
                 Errand errand = {}) {
        if (subwords_) {
            tokens_.clear();
            make_rows(cuts, subwords_->words(), tokens_, crew, make, std::exchange(errand, {}));
            subwords_->encode_new_words(*steps_.subwords, crew);
            cuts = tokens_.view().cuts(1 << 14);
            make = expanding(tokens_.view(), *subwords_);
        }
        const auto post_process = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Buffer<uint32_t>& ids = workers_.of(index, scheme_).ids;
            const size_t begin = ids.size();
            make(first, last, index, ends);
            steps_.post_processor.apply(ids, begin, {ends, last - first}, first, seams);
        };
        const size_t first_row = kept_.view().rows();
        make_rows(cuts, steps_.numbering, kept_, crew, post_process, errand);
        kept_.join(first_row, seams);
        const Ragged all = kept_.view();
        if (steps_.collector) steps_.collector->add(all.slice(first_row, all.rows()), steps_.numbering.width(), crew);
        if (!steps_.keeps_ids) kept_.clear();
    }

    void make_rows(std::span<const size_t> cuts, Numbering& numbering, IdRows& to, Crew& crew, const MakeRows& make,
                   const Errand& errand) {
        for (Worker* worker : workers_.made()) worker->ids.clear();
        Staging staging(cuts, to.offsets);
        numbering.open(crew);
        const auto make_chunk = [&](size_t first, size_t last, size_t worker, int64_t* ends) {
            const size_t begin = workers_.of(worker, scheme_).ids.size();
            make(first, last, worker, ends);
            return begin;
        };
        to.values.resize(staging.make(crew, make_chunk, errand));
        numbering.close();
        const auto copy = [&](size_t worker, size_t begin, size_t size, size_t place) {
            // The ids of a very long text are given up as they are copied, so that they are not held twice.
            constexpr size_t stretch = 1 << 24;
            uint32_t* const ids = workers_.of(worker, scheme_).ids.data() + begin;
            for (size_t done = 0; done < size; done += stretch) {
                const size_t part = std::min(stretch, size - done);
                numbering.copy_final({ids + done, part}, to.values.data() + place + done);
                if (part == stretch) memory::discard(ids + done, part * sizeof(uint32_t));
            }
        };
        // One small batch would not repay the tidying.
        staging.join(crew, copy, [&] { (chunks_done_ += cuts.size() - 1) > 3 ? numbering.tidy() : void(); });
    }

    Steps steps_;
    const Scheme& scheme_;
    std::optional<PieceCache> pieces_;
    std::optional<SubwordCache> subwords_;
    PerWorker<Worker> workers_;
    IdRows tokens_, kept_;
    Batch* next_ = nullptr;
    bool next_needs_splitter_ = false;
    size_t chunks_done_ = 0;
};

}  // namespace lexarray

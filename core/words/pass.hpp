// One reading of a corpus: texts in, ids out. While the crew scans a batch, its owner fetches the next.
#pragma once

#include <optional>

#include "base/staging.hpp"
#include "words/batch.hpp"
#include "words/pieces.hpp"
#include "words/scanner.hpp"

namespace lexarray {

class Pass {
public:
    // The collector, if there is one, gets each batch's ids. `keeping` has `finish` return them all too.
    Pass(const Scheme& scheme, Numbering& numbering, Collector* collector, bool keeping)
        : scheme_(scheme), numbering_(numbering), collector_(collector), keeping_(keeping) {}

    // Makes the tokens the words' pieces.
    void split_words(const Pieces::Options& options) {
        if (options.has_ids && (scheme_.longest > 1 || collector_)) throw std::invalid_argument("these need spellings");
        pieces_.emplace(splitting_.emplace(options));
    }

    // Puts these ids around each row of pieces, which spares a copy of them all.
    void frame(std::vector<uint32_t> start, std::vector<uint32_t> end) {
        if (!splitting_ || !splitting_->has_ids) throw std::invalid_argument("only a splitter's own ids are framed");
        start_ = std::move(start);
        end_ = std::move(end);
    }

    // A later call goes on where this one ended.
    void run(Feed& feed, Crew& crew) {
        workers_.fit(crew);
        if (pieces_) return run_with_pieces(feed, crew);
        for (Batch *batch = feed.next(), *next; batch; batch = next) {
            const size_t first_row = kept_.view().rows();
            scan(*batch, feed, Scanner::Part::all, numbering_, kept_, crew, [&] { next = feed.next(); });
            deliver(first_row, batch->seams, crew);
        }
    }

    const Scheme& scheme() const { return scheme_; }

    IdRows finish() {
        workers_.clear();
        pieces_.reset();
        return std::exchange(kept_, {});
    }

private:
    using Errand = std::function<void()>;
    struct Worker {
        explicit Worker(const Scheme& scheme) : scanner(scheme) {}
        Scanner scanner;
        Buffer<uint32_t> ids;
        Buffer<uint8_t> spellings;
    };

    // A batch's new words are split while the next batch is scanned, so its ids come one step late.
    void run_with_pieces(Feed& feed, Crew& crew) {
        IdRows waiting, scanned;
        std::vector<size_t> seams;  // of the rows that wait
        const auto split = [&] {
            pieces_->split_words_aside(crew);
            if (scheme_.longest == 1) pieces_->number(numbering_, crew);
        };
        for (Batch *batch = feed.next(), *next; batch; batch = next) {
            scan(*batch, feed, Scanner::Part::words, pieces_->words(), scanned, crew, [&] {
                split();
                next = feed.next();
            });
            expand(waiting, seams, crew);
            std::swap(waiting, scanned);
            seams = batch->seams;
            pieces_->set_new_words_aside();
            if (splitting_->splitter.is_threaded()) pieces_->split_words_aside(crew);
            if (next && !pieces_->is_full()) continue;
            split();
            expand(waiting, seams, crew);
            if (pieces_->is_full()) pieces_.emplace(*splitting_);
        }
    }

    void scan(Batch& batch, Feed& feed, Scanner::Part part, Numbering& numbering, IdRows& to, Crew& crew,
              const Errand& errand) {
        const auto scan_chunk = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            const Scanner::Job job{part, crew, numbering, index, worker.ids};
            const std::span<const Text> texts(batch.texts.data() + first, last - first);
            if (const size_t done = worker.scanner.scan(texts, false, job, ends); done < texts.size()) {
                feed.prepare(batch, first + done, last);
                worker.scanner.scan(texts.subspan(done), true, job, ends + done);
            }
        };
        make_rows(batch.cuts, numbering, to, crew, scan_chunk, errand);
    }

    // Delivers the tokens of these rows of words, and empties them.
    void expand(IdRows& rows, std::vector<size_t>& seams, Crew& crew) {
        const Ragged words = rows.view();
        const auto copy_ids = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Buffer<uint32_t>& ids = workers_.of(index, scheme_).ids;
            for (size_t row = first; row < last; ++row) {
                if (!start_.empty() && !std::ranges::binary_search(seams, row - 1))
                    ids.append(start_.data(), start_.size());
                pieces_->ids().append(words, row, ids);
                if (!end_.empty() && !std::ranges::binary_search(seams, row)) ids.append(end_.data(), end_.size());
                *ends++ = int64_t(ids.size());
            }
        };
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
            worker.scanner.scan(texts, true, {Scanner::Part::ngrams, crew, numbering_, index, worker.ids}, ends);
        };
        const size_t first_row = kept_.view().rows();
        if (scheme_.longest == 1)
            make_rows(words.cuts(1 << 14), numbering_, kept_, crew, copy_ids);
        else
            make_rows(words.cuts(1 << 12), numbering_, kept_, crew, form_ngrams);
        deliver(first_row, seams, crew);
        rows.clear();
        seams.clear();
    }

    // make(first row, last row, worker, ends) appends to that worker's ids.
    template <class Make>
    void make_rows(std::span<const size_t> cuts, Numbering& numbering, IdRows& to, Crew& crew, Make make,
                   const Errand& errand = {}) {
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

    void deliver(size_t first_row, std::span<const size_t> seams, Crew& crew) {
        kept_.join(first_row, seams);
        const Ragged all = kept_.view();
        if (collector_) collector_->add(all.slice(first_row, all.rows()), numbering_.width(), crew);
        if (!keeping_) kept_.clear();
    }

    const Scheme& scheme_;
    Numbering& numbering_;
    Collector* collector_;
    bool keeping_;
    std::optional<Pieces::Options> splitting_;
    std::optional<Pieces> pieces_;
    std::vector<uint32_t> start_, end_;
    PerWorker<Worker> workers_;
    IdRows kept_;
    size_t chunks_done_ = 0;
};

}  // namespace lexarray

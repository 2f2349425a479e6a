// One reading of a corpus: texts in, ids out. While the crew scans a batch, its owner fetches the next.
#pragma once

#include "base/staging.hpp"
#include "words/batch.hpp"
#include "words/numbering.hpp"
#include "words/scanner.hpp"

namespace lexarray {

class Pass {
public:
    // The collector, if there is one, gets each batch's ids. `keeping` has `finish` return them all too.
    Pass(const Scheme& scheme, Numbering& numbering, Collector* collector, bool keeping)
        : scheme_(scheme), numbering_(numbering), collector_(collector), keeping_(keeping) {}

    // A later call goes on where this one ended.
    void run(Feed& feed, Crew& crew) {
        workers_.fit(crew);
        for (Batch *batch = feed.next(), *next; batch; batch = next) {
            const size_t first_row = kept_.view().rows();
            scan(*batch, feed, numbering_, kept_, crew, [&] { next = feed.next(); });
            deliver(first_row, crew);
        }
    }

    const Scheme& scheme() const { return scheme_; }

    IdRows finish() {
        workers_.clear();
        return std::exchange(kept_, {});
    }

private:
    struct Worker {
        explicit Worker(const Scheme& scheme) : scanner(scheme) {}
        Scanner scanner;
        Buffer<uint32_t> ids;
    };

    void scan(Batch& batch, Feed& feed, Numbering& numbering, IdRows& to, Crew& crew,
              const std::function<void()>& errand) {
        const auto scan_chunk = [&](size_t first, size_t last, size_t index, int64_t* ends) {
            Worker& worker = workers_.of(index, scheme_);
            const Scanner::Job job{crew, numbering, index, worker.ids};
            const std::span<const Text> texts(batch.texts.data() + first, last - first);
            if (const size_t done = worker.scanner.scan(texts, false, job, ends); done < texts.size()) {
                feed.prepare(batch, first + done, last);
                worker.scanner.scan(texts.subspan(done), true, job, ends + done);
            }
        };
        make_rows(batch.cuts, numbering, to, crew, scan_chunk, errand);
    }

    // make(first row, last row, worker, ends) appends to that worker's ids.
    template <class Make>
    void make_rows(std::span<const size_t> cuts, Numbering& numbering, IdRows& to, Crew& crew, Make make,
                   const std::function<void()>& errand) {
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
            numbering.copy_final(workers_.of(worker, scheme_).ids.view().subspan(begin, size),
                                 to.values.data() + place);
        };
        // One small batch would not repay the tidying.
        staging.join(crew, copy, [&] { (chunks_done_ += cuts.size() - 1) > 3 ? numbering.tidy() : void(); });
    }

    void deliver(size_t first_row, Crew& crew) {
        const Ragged all = kept_.view();
        if (collector_) collector_->add(all.slice(first_row, all.rows()), numbering_.width(), crew);
        if (!keeping_) kept_.clear();
    }

    const Scheme& scheme_;
    Numbering& numbering_;
    Collector* collector_;
    bool keeping_;
    PerWorker<Worker> workers_;
    IdRows kept_;
    size_t chunks_done_ = 0;
};

}  // namespace lexarray

// One threaded pass over a corpus, batch by batch: texts in, ids and counts out.
#pragma once

#include "words/murmur.hpp"
#include "words/scanner.hpp"
#include "words/tally.hpp"

namespace lexarray {

class Pass {
public:
    static constexpr size_t grain = 1 << 15;  // characters that repay a thread's start

    // `counting` tallies the ids; `keeping` appends them to `values` and `offsets`.
    Pass(const Rules& rules, bool counting, bool keeping) : rules_(rules), counting_(counting), keeping_(keeping) {}

    // Numbers tokens as first seen. Threads only read the shared table; each puts what is new to it in
    // a small table of its own, and those are added in text order, so no id depends on the threads.
    void intern(std::span<const Text> texts, Crew& crew) {
        scan(texts, crew, [&](Worker& worker, const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids) {
            Probes probes, fresh;
            uint32_t missed[Probes::capacity];
            const size_t misses = find(table, bytes, tokens, no_id, probes, ids, missed);
            worker.fresh.approach(misses, fresh, [&](size_t at) { return probes.key(missed[at]); });
            size_t* places = worker.fresh_places.spare(misses);
            for (size_t at = 0; at < misses; ++at) {
                ids[missed[at]] = worker.fresh.add(fresh.key(at), fresh.hashes[at]);
                places[at] = worker.ids.size() + missed[at];
            }
            worker.fresh_places.set_end(places + misses);
        });
        for (Worker& worker : busy()) {
            worker.final_ids.resize(worker.fresh.size());
            table.add_from(worker.fresh, worker.final_ids.data(), crew);
        }
        width_ = table.size();
        collect(crew, [](Worker& worker) {
            for (const size_t place : worker.fresh_places) worker.ids[place] = worker.final_ids[worker.ids[place]];
            worker.fresh_places.clear();
            worker.fresh.clear();
        });
    }

    void look_up(std::span<const Text> texts, const Table& vocabulary, uint32_t missing, Crew& crew) {
        if (counting_) throw std::invalid_argument("a look-up cannot be counted");
        scan(texts, crew, [&](Worker&, const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids) {
            Probes probes;
            uint32_t missed[Probes::capacity];
            find(vocabulary, bytes, tokens, missing, probes, ids, missed);
        });
        collect(crew, [](Worker&) {});
    }

    // Ids are `first` plus the bucket or, if `with_sign`, twice the bucket plus 1 for a negative hash.
    void hash(std::span<const Text> texts, uint32_t buckets, uint32_t first, bool with_sign, Crew& crew) {
        if (buckets == 0) throw std::invalid_argument("no buckets");
        scan(texts, crew, [=](Worker&, const uint8_t* bytes, std::span<const Span> tokens, uint32_t* ids) {
            for (const Span token : tokens) {
                const int64_t hash = murmur3(bytes + token.begin, token.size());
                const uint32_t bucket = uint32_t(std::abs(hash)) % buckets;
                *ids++ = with_sign ? bucket * 2 + (hash < 0) : bucket + first;
            }
        });
        width_ = with_sign ? size_t(buckets) * 2 : size_t(buckets) + first;
        collect(crew, [](Worker&) {});
    }

    // For each id: its occurrences, and the texts that hold it.
    std::pair<Buffer<int64_t>, Buffer<int64_t>> take_counts() {
        workers_.clear();
        Buffer<int64_t> counts(width_, 0), texts(width_, 0);
        for (Tally& tally : tallies_) std::exchange(tally, {}).add_to(counts.data(), texts.data());
        return {std::move(counts), std::move(texts)};
    }

    Table table;
    Buffer<uint32_t> values;
    Buffer<int64_t> offsets{1, 0};

private:
    struct alignas(64) Worker {
        explicit Worker(const Rules& rules) : scanner(rules) {}
        Scanner scanner;
        Table fresh;
        Buffer<uint32_t> ids, final_ids;
        Buffer<size_t> fresh_places;  // where `ids` still holds ids of `fresh`
        Buffer<int64_t> ends;
        size_t first_value = 0, first_row = 0;
    };

    static size_t find(const Table& in, const uint8_t* bytes, std::span<const Span> tokens, uint32_t missing,
                       Probes& probes, uint32_t* ids, uint32_t* missed) {
        in.approach(tokens.size(), probes,
                    [=](size_t at) { return Key::of(bytes + tokens[at].begin, tokens[at].size()); });
        return in.find(probes, tokens.size(), missing, ids, missed);
    }

    std::span<Worker> busy() { return {workers_.data(), busy_}; }

    // Gives each worker a run of texts, and lets `number` turn blocks of their tokens into ids.
    template <class Number>
    void scan(std::span<const Text> texts, Crew& crew, Number number) {
        size_t total = 0;
        for (const Text& text : texts) total += text.size;
        busy_ = crew.share(total, grain);
        while (workers_.size() < busy_) workers_.emplace_back(rules_);
        std::vector<size_t> cuts(busy_ + 1, texts.size());
        for (size_t part = 0, at = 0, seen = 0; part < busy_; cuts[part++] = at)
            while (seen < total / busy_ * part) seen += texts[at++].size;
        crew.run(busy_, [&](size_t part) {
            Worker& worker = workers_[part];
            worker.ids.clear();
            worker.ends.resize(cuts[part + 1] - cuts[part]);
            const Scanner::Sink sink = [&](const uint8_t* bytes, std::span<const Span> tokens) {
                uint32_t* ids = worker.ids.spare(tokens.size());
                number(worker, bytes, tokens, ids);
                worker.ids.set_end(ids + tokens.size());
            };
            worker.scanner.scan(texts.subspan(cuts[part], worker.ends.size()), crew, sink, worker.ends.data());
        });
    }

    // Tallies and keeps the workers' ids, once `settle` has made them final.
    template <class Settle>
    void collect(Crew& crew, Settle settle) {
        for (Worker& worker : busy()) {
            if (!keeping_) break;
            worker.first_value = values.size();
            worker.first_row = offsets.size();
            values.resize(values.size() + worker.ids.size());
            offsets.resize(offsets.size() + worker.ends.size());
        }
        const size_t parts = counting_ ? std::min(busy_, tallies_.size()) : busy_;
        crew.run(parts, [&](size_t part) {
            for (size_t index = part; index < busy_; index += parts) {
                Worker& worker = workers_[index];
                settle(worker);
                crew.poll();
                if (counting_) tallies_[part].add(worker.ids.view(), worker.ends.view(), width_);
                if (!keeping_) continue;
                std::copy(worker.ids.begin(), worker.ids.end(), values.data() + worker.first_value);
                for (size_t row = 0; row < worker.ends.size(); ++row)
                    offsets[worker.first_row + row] = int64_t(worker.first_value) + worker.ends[row];
            }
        });
    }

    const Rules& rules_;
    bool counting_, keeping_;
    std::vector<Worker> workers_;
    size_t busy_ = 0, width_ = 0;
    // Each tally is as long as the vocabulary, so their number does not follow the threads.
    std::array<Tally, 4> tallies_;
};

}  // namespace lexarray

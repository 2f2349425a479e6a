// Finds the rows with the highest BM25 scores, by MaxScore (Turtle and Flood 1995) over windows of rows.
#pragma once

#include "search/postings.hpp"

namespace lexarray {

// A posting's score is idf * count / (count + base + slope * row length), rounded to a float. Doubles add those up
// exactly, so a sum depends neither on the order of the tokens nor on the division into segments.
struct Bm25 {
    struct Source {
        const Postings* postings;
        std::span<const uint32_t> ids;  // its ids for the queries' tokens
    };
    // The postings of its words, and perhaps those of its partial tokens. Both have the same rows and lengths.
    using Segment = std::vector<Source>;

    std::vector<Segment> segments;
    std::vector<std::span<const double>> idf;  // for each source of a segment, times the tokens' weights there
    double base, slope;
    const uint8_t* allowed = nullptr;  // if given, only the rows with a nonzero byte here can be hits
};

// Each thread has its own.
class Ranker {
public:
    struct Hit {
        // The worst hit is at the top of the heap.
        bool operator<(const Hit& other) const { return score != other.score ? score > other.score : row < other.row; }

        float score;
        int64_t row;
    };

    Ranker(const Bm25& model, ThreadPool& pool) : model_(model), pool_(pool) {}

    // Returns the k best hits, best first. Ties go to the lower row.
    std::span<const Hit> best(std::span<const uint32_t> query, size_t k) {
        hits_.clear();
        k_ = k;
        threshold_ = 0;
        for_each_segment(query, [&](int64_t first_row) { search(first_row); });
        std::sort_heap(hits_.begin(), hits_.end());
        return hits_;
    }

    // Writes each row's score.
    void score_all(std::span<const uint32_t> query, float* scores) {
        for_each_segment(query, [&](int64_t first_row) {
            for (size_t first = 0; first < postings_->rows(); first += window) {
                candidates_ = 0;
                for (Term& term : terms_) add_window(term, first);
                for (size_t at = 0; at < std::min(window, postings_->rows() - first); ++at)
                    scores[size_t(first_row) + first + at] = float(std::exchange(sums_[at], 0));
                pool_.poll();
            }
        });
    }

private:
    using Cell = Postings::Cell;
    static constexpr size_t window = 16384;
    static constexpr double rounding = 1 + 1e-6;  // exceeds a float's rounding error
    struct Term {
        const Cell *next, *end;
        double idf, repeats;
        double max_score;  // bounds the sum of this term and all weaker ones
    };

    template <class Use>
    void for_each_segment(std::span<const uint32_t> query, Use use) {
        tokens_.assign(query.begin(), query.end());
        std::ranges::sort(tokens_);
        int64_t first_row = 0;
        for (const Bm25::Segment& segment : model_.segments) {
            postings_ = segment[0].postings;
            allowed_ = model_.allowed ? model_.allowed + first_row : nullptr;
            list_terms(segment);
            use(first_row);
            first_row += int64_t(postings_->rows());
        }
    }

    // Fills `terms_`, weakest first.
    void list_terms(const Bm25::Segment& segment) {
        terms_.clear();
        for (auto token = tokens_.begin(), end = token; token != tokens_.end(); token = end) {
            end = std::upper_bound(token, tokens_.end(), *token);
            for (size_t source = 0; source < segment.size(); ++source) {
                const auto& [postings, ids] = segment[source];
                const auto cells = postings->of(ids[*token]);
                if (cells.empty()) continue;
                const Postings::ScoreBound bound = postings->bounds[ids[*token]];
                const double idf = model_.idf[source][*token], repeats = double(end - token);
                const double damping = 1 + model_.base / bound.max_count + model_.slope * bound.min_length_per_count;
                terms_.push_back(
                    {cells.data(), cells.data() + cells.size(), idf, repeats, rounding * repeats * idf / damping});
            }
        }
        std::ranges::sort(terms_, {}, &Term::max_score);
        for (size_t at = 1; at < terms_.size(); ++at) terms_[at].max_score += terms_[at - 1].max_score;
    }

    double score(const Term& term, Cell cell) const {
        const double count = cell.count, damping = model_.base + model_.slope * postings_->lengths[cell.row];
        return term.repeats * float(count / (count + damping) * term.idf);
    }

    // A row with only `optional` terms cannot be among the best, so the candidates are the essential terms' rows.
    void search(int64_t first_row) {
        if (threshold_ == 0) seed_threshold();
        for (size_t optional = 0, windows = 0;; ++windows) {
            while (optional < terms_.size() && terms_[optional].max_score <= threshold_) ++optional;
            const std::span<Term> essential = std::span(terms_).subspan(optional);
            uint32_t first = no_id;
            for (const Term& term : essential)
                if (term.next != term.end) first = std::min(first, term.next->row);
            if (first == no_id) return;
            candidates_ = 0;
            for (Term& term : essential) add_window(term, first);
            size_t count = candidates_;
            for (size_t at = 0; at < count; ++at) totals_[at] = std::exchange(sums_[positions_[at]], 0);
            for (size_t at = optional; at-- > 0 && (count = keep_above(threshold_ - terms_[at].max_score, count));)
                add_to_candidates(terms_[at], first, count);
            count = keep_above(threshold_, count);
            for (size_t at = 0; at < count; ++at) add_hit({float(totals_[at]), first_row + first + positions_[at]});
            if (hits_.size() == k_) threshold_ = std::max<double>(threshold_, hits_.front().score);
            if (windows % 64 == 63) pool_.poll();
        }
    }

    // If k rows reach a score by one term alone, no lower score is among the best.
    void seed_threshold() {
        for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
            size_t size = 0;
            for (const Cell cell : std::span(term->next, std::min<size_t>(size_t(term->end - term->next), 256)))
                if (!allowed_ || allowed_[cell.row]) totals_[size++] = score(*term, cell);
            if (size < k_) continue;
            std::nth_element(totals_.data(), totals_.data() + size - k_, totals_.data() + size);
            threshold_ = totals_[size - k_] / rounding;
            return;
        }
    }

    // The loops over a window never branch on a score, since that branch would be unpredictable.
    void add_window(Term& term, size_t first) {
        const Term local = term;
        const Cell* cell = local.next;
        const uint8_t* const allowed = allowed_;
        size_t candidates = candidates_;
        for (; cell != local.end && cell->row < first + window; ++cell) {
            if (allowed && !allowed[cell->row]) continue;
            const size_t position = cell->row - first;
            positions_[candidates] = uint16_t(position);
            candidates += sums_[position] == 0;
            sums_[position] += score(local, *cell);
        }
        term.next = cell;
        candidates_ = candidates;
    }

    size_t keep_above(double threshold, size_t count) {
        size_t kept = 0;
        for (size_t at = 0; at < count; ++at) {
            const double total = totals_[at];
            positions_[kept] = positions_[at];
            totals_[kept] = total;
            kept += total > threshold;
        }
        return kept;
    }

    void add_to_candidates(Term& term, uint32_t first, size_t count) {
        const Term local = term;
        const size_t left = size_t(local.end - local.next);
        if (left == 0) return;
        // Binary search suits a few candidates. For many, it is quicker to read all the window's cells.
        if (left * window > 64 * count * std::max(window, postings_->rows() - first))
            return look_up(local, first, count);
        advance(term, first);
        const Cell *const begin = term.next, *cell = begin;
        for (; cell != local.end && cell->row < first + window; ++cell) counts_[cell->row - first] = cell->count;
        term.next = cell;
        for (size_t at = 0; at < count; ++at) {
            const uint32_t found = counts_[positions_[at]];
            totals_[at] += score(local, {first + positions_[at], std::max(found, 1u)}) * (found != 0);
        }
        while (cell != begin) counts_[(--cell)->row - first] = 0;
    }

    // The candidates' binary searches advance in lockstep, so that their cache misses overlap.
    void look_up(const Term& term, uint32_t first, size_t count) {
        std::fill_n(found_.begin(), count, 0);
        for (auto size = uint32_t(term.end - term.next); size > 1; size -= size / 2)
            for (size_t at = 0; at < count; ++at)
                found_[at] += size / 2 * (term.next[found_[at] + size / 2].row <= first + positions_[at]);
        for (size_t at = 0; at < count; ++at) {
            const Cell cell = term.next[found_[at]];
            totals_[at] += score(term, cell) * (cell.row == first + positions_[at]);
        }
    }

    void add_hit(Hit hit) {
        if (hits_.size() == k_) {
            if (!(hit < hits_.front())) return;
            std::pop_heap(hits_.begin(), hits_.end());
            hits_.pop_back();
        }
        hits_.push_back(hit);
        std::push_heap(hits_.begin(), hits_.end());
    }

    // Advances to the first posting at or after the row, by galloping search.
    static void advance(Term& term, uint32_t row) {
        size_t step = 8;
        for (; size_t(term.end - term.next) > step && term.next[step].row < row; step *= 2) term.next += step;
        size_t size = std::min(step, size_t(term.end - term.next));
        for (; size > 1; size -= size / 2) term.next += term.next[size / 2 - 1].row < row ? size / 2 : 0;
        term.next += size && term.next->row < row;
    }

    const Bm25& model_;
    ThreadPool& pool_;
    const Postings* postings_ = nullptr;
    const uint8_t* allowed_ = nullptr;
    std::vector<uint32_t> tokens_;
    std::vector<Term> terms_;
    std::vector<Hit> hits_;
    size_t k_ = 0;
    double threshold_ = 0;  // the score to beat: later rows lose a tie
    std::array<double, window> sums_{};
    std::array<uint32_t, window> counts_{};
    // The candidates.
    size_t candidates_ = 0;
    std::array<uint16_t, window + 1> positions_;
    std::array<double, window> totals_;
    std::array<uint32_t, window> found_;
};

}  // namespace lexarray

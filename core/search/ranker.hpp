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
    const uint8_t* allowed = nullptr;         // if given, only the rows with a nonzero byte here can be hits
    std::span<const int64_t> allowed_rows{};  // the same rows, in order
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
        size_t size;
        const uint8_t* dense;  // null unless many rows have the token
        double idf, repeats;
        double max_score;  // bounds the sum of this term and all before it
        uint32_t token;    // its place in the query
    };

    template <class Use>
    void for_each_segment(std::span<const uint32_t> query, Use use) {
        tokens_.assign(query.begin(), query.end());
        std::ranges::sort(tokens_);
        int64_t first_row = 0;
        for (const Bm25::Segment& segment : model_.segments) {
            postings_ = segment[0].postings;
            allowed_ = model_.allowed ? model_.allowed + first_row : nullptr;
            first_row_ = first_row;
            list_terms(segment);
            use(first_row);
            first_row += int64_t(postings_->rows());
        }
    }

    // Fills `terms_`. Those that add the least for the most rows are first, and so are the first to become optional.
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
                terms_.push_back({cells.data(), cells.data() + cells.size(), cells.size(),
                                  postings->dense_counts(bound), idf, repeats, rounding * repeats * idf / damping,
                                  uint32_t(token - tokens_.begin())});
            }
        }
        std::ranges::sort(terms_, [](const Term& one, const Term& other) {
            return one.max_score / double(one.size) < other.max_score / double(other.size);
        });
        // A row has a token as a word or as a partial token, never as both.
        token_bounds_.assign(tokens_.size(), 0);
        double total = 0;
        for (Term& term : terms_) {
            const double before = token_bounds_[term.token];
            total += (token_bounds_[term.token] = std::max(before, term.max_score)) - before;
            term.max_score = total;
        }
    }

    static double score(const Term& term, double count, double damping) {
        return term.repeats * float(count / (count + damping) * term.idf);
    }
    double score(const Term& term, Cell cell) const {
        return score(term, cell.count, model_.base + model_.slope * postings_->lengths[cell.row]);
    }

    // A row with only `optional` terms cannot be among the best, so the candidates are the essential terms' rows.
    void search(int64_t first_row) {
        if (threshold_ == 0) seed_threshold();
        auto later_rows = rows_between(model_.allowed_rows, first_row, first_row + int64_t(postings_->rows()));
        n_allowed_ = later_rows.size();
        for (size_t optional = 0, windows = 0;; ++windows) {
            while (optional < terms_.size() && terms_[optional].max_score <= threshold_) ++optional;
            const std::span<Term> essential = std::span(terms_).subspan(optional);
            uint32_t first = no_id;
            for (const Term& term : essential)
                if (is_read_by_row(term) ? !later_rows.empty() : term.next != term.end)
                    first =
                        std::min(first, is_read_by_row(term) ? uint32_t(later_rows[0] - first_row) : term.next->row);
            if (first == no_id) return;
            window_rows_ = rows_between(later_rows, first_row + first, first_row + first + int64_t(window));
            later_rows = later_rows.subspan(size_t(window_rows_.data() - later_rows.data()) + window_rows_.size());
            // What a candidate needs so far, if it is still to get the scores of the first `terms`.
            const auto needed = [&](size_t terms) { return threshold_ - (terms ? terms_[terms - 1].max_score : 0); };
            size_t count = list_candidates(essential, first, needed(optional));
            for (size_t at = optional; at-- > 0 && count > 0; count = keep_above(needed(at), count))
                add_to_candidates(terms_[at], first, count);
            for (size_t at = 0; at < count; ++at) add_hit({float(totals_[at]), first_row + first + positions_[at]});
            if (hits_.size() == k_) threshold_ = std::max<double>(threshold_, hits_.front().score);
            if (windows % 64 == 63) pool_.poll();
        }
    }

    // If k rows reach a score by one term alone, no lower score is among the best.
    void seed_threshold() {
        for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
            if (term->repeats * term->idf <= 2 * threshold_) continue;  // it is unlikely to raise the threshold
            size_t size = 0;
            for (const Cell cell : std::span(term->next, std::min<size_t>(size_t(term->end - term->next), 256)))
                if (!allowed_ || allowed_[cell.row]) totals_[size++] = score(*term, cell);
            if (size < k_) continue;
            std::nth_element(totals_.data(), totals_.data() + size - k_, totals_.data() + size);
            threshold_ = std::max(threshold_, totals_[size - k_] / rounding);
        }
    }

    size_t list_candidates(std::span<Term> essential, uint32_t first, double needed) {
        size_t kept = 0;
        const auto list = [&](size_t position, double total) {
            positions_[kept] = uint16_t(position);
            totals_[kept] = total;
            kept += total > needed;
        };
        candidates_ = 0;
        for (Term& term : essential.subspan(1)) add_window(term, first);
        // The first term usually has the most rows. Those that have no other go straight to the list.
        const size_t others = candidates_;
        std::copy_n(positions_.begin(), others, found_.begin());
        for_each_in_window(essential[0], first, [&](size_t position, double own) {
            list(position, own + std::exchange(sums_[position], 0));
        });
        for (const uint32_t position : std::span(found_.data(), others)) {
            const double total = std::exchange(sums_[position], 0);
            list(position, total > 0 ? total : -INFINITY);
        }
        return kept;
    }

    // The loops over a window never branch on a score, since that branch would be unpredictable.
    template <class Use>
    void for_each_in_window(Term& term, size_t first, Use use) {
        const Term local = term;
        const uint32_t* const lengths = postings_->lengths.data();
        const double base = model_.base, slope = model_.slope;
        const auto add = [&](Cell cell) {
            use(cell.row - first, score(local, cell.count, base + slope * lengths[cell.row]));
        };
        const Cell* cell = local.next;
        if (!is_read_by_row(local)) {
            const uint8_t* const allowed = allowed_;
            for (; cell != local.end && cell->row < first + window; ++cell)
                if (!allowed || allowed[cell->row]) add(*cell);
            term.next = cell;
            // The next window's cells are too few for the hardware to prefetch them.
            for (ptrdiff_t ahead = 8; ahead < std::min<ptrdiff_t>(local.end - cell, 72); ahead += 8)
                prefetch(cell + ahead);
            return;
        }
        const auto row_at = [rows = window_rows_.data(), start = first_row_](size_t at) {
            return uint32_t(rows[at] - start);
        };
        const auto has_term = [&](size_t at) { return Postings::dense_count(local.dense, row_at(at)) != 0; };
        for_each_where(window_rows_.size(), has_term, [&](size_t at) {
            add({row_at(at), exact_count(local, row_at(at), Postings::dense_count(local.dense, row_at(at)))});
        });
    }

    // With a filter, it can be quicker to test each allowed row for a term than to read the term's cells.
    bool is_read_by_row(const Term& term) const { return allowed_ && term.dense && term.size > 6 * n_allowed_; }

    static std::span<const int64_t> rows_between(std::span<const int64_t> rows, int64_t begin, int64_t end) {
        return {std::ranges::lower_bound(rows, begin), std::ranges::lower_bound(rows, end)};
    }

    static uint32_t exact_count(const Term& term, uint32_t row, uint32_t found) {
        if (!term.dense || found < Postings::max_dense_count) return found;
        return std::ranges::lower_bound(term.next, term.end, row, {}, &Cell::row)->count;
    }

    void add_window(Term& term, size_t first) {
        size_t candidates = candidates_;
        for_each_in_window(term, first, [&](size_t position, double own) {
            positions_[candidates] = uint16_t(position);
            candidates += sums_[position] == 0;
            sums_[position] += own;
        });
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

    // Adds a term's scores to the candidates. Most lack it, so those that have it are listed before any is scored.
    void add_to_candidates(Term& term, uint32_t first, size_t count) {
        const Term local = term;
        const size_t left = size_t(local.end - local.next);
        if (left == 0) return;
        size_t matches = 0;
        const auto list_matches = [&](auto count_of) {
            for (size_t at = 0; at < count; ++at) {
                const uint32_t found = count_of(at);
                matches_[matches] = {uint32_t(at), found};
                matches += found != 0;
            }
        };
        if (local.dense) {
            list_matches([&](size_t at) { return Postings::dense_count(local.dense, first + positions_[at]); });
        } else if (left * window > 32 * count * std::max(window, postings_->rows() - first)) {
            // Binary search suits a few candidates. For many, it is quicker to read all the window's cells.
            look_up(local, first, count);
            list_matches([&](size_t at) {
                const Cell cell = local.next[found_[at]];
                return cell.count * (cell.row == first + positions_[at]);
            });
        } else {
            advance(term, first);
            const Cell *const begin = term.next, *cell = begin;
            for (; cell != local.end && cell->row < first + window; ++cell) counts_[cell->row - first] = cell->count;
            term.next = cell;
            list_matches([&](size_t at) { return counts_[positions_[at]]; });
            while (cell != begin) counts_[(--cell)->row - first] = 0;
        }
        for (const auto [at, found] : std::span(matches_.data(), matches)) {
            const uint32_t row = first + positions_[at];
            totals_[at] += score(local, {row, exact_count(local, row, found)});
        }
    }

    // The candidates' binary searches advance in lockstep, so that their cache misses overlap.
    void look_up(const Term& term, uint32_t first, size_t count) {
        std::fill_n(found_.begin(), count, 0);
        for (auto size = uint32_t(term.end - term.next); size > 1; size -= size / 2)
            for (size_t at = 0; at < count; ++at)
                found_[at] += size / 2 * (term.next[found_[at] + size / 2].row <= first + positions_[at]);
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
    int64_t first_row_ = 0;
    size_t n_allowed_ = 0;                  // in this segment
    std::span<const int64_t> window_rows_;  // the allowed ones
    std::vector<uint32_t> tokens_;
    std::vector<Term> terms_;
    std::vector<double> token_bounds_;
    std::vector<Hit> hits_;
    size_t k_ = 0;
    double threshold_ = 0;  // the score to beat: later rows lose a tie
    std::array<double, window> sums_{};
    std::array<uint32_t, window> counts_{};
    // The candidates.
    size_t candidates_ = 0;
    std::array<uint16_t, window + 1> positions_;
    std::array<double, window + 1> totals_;
    std::array<uint32_t, window> found_;
    struct Match {
        uint32_t candidate, count;
    };
    std::array<Match, window + 1> matches_;
};

}  // namespace lexarray

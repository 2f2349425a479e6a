#include "arrays/largest.hpp"
#include "bindings/module.hpp"
#include "search/ranker.hpp"

namespace lexarray {
namespace {

using Rows = std::pair<Ids, Offsets>;
using Segments = std::vector<std::pair<std::shared_ptr<Postings>, Ids>>;

// Queries, and all that ranks rows for them. It borrows its arrays and postings.
class Scoring {
public:
    Scoring(Rows queries, Segments segments, Vector<double> idf, double base, double slope)
        : queries_(std::move(queries)),
          segments_(std::move(segments)),
          idf_(std::move(idf)),
          tokens_(view_ragged(queries_.first, queries_.second)),
          model_{{}, view(idf_), base, slope} {
        require_below(tokens_.values, idf_.size());
        // A score of 0 would list its row twice in a window.
        if (!(base >= 0 && slope >= 0 && base + slope < 1e9) ||
            std::ranges::any_of(view(idf_), [](double one) { return !(one > 1e-20); }))
            throw std::invalid_argument("scores must be above 0");
        for (const auto& [postings, ids] : segments_) {
            if (!postings || ids.size() != idf_.size())
                throw std::invalid_argument("each token needs an id and an idf");
            model_.segments.push_back({postings.get(), view_ids(ids)});
        }
    }

    void best(const Grid<int64_t>& rows, const Grid<float>& scores, size_t threads) const {
        const size_t k = rows.shape(1);
        if (k == 0 || scores.shape(1) != k || rows.shape(0) != tokens_.rows() || rows.size() != scores.size())
            throw std::invalid_argument("the results do not fit the queries");
        for_each_query(threads, [&](Ranker& ranker, size_t query) {
            size_t at = query * k;
            for (const Ranker::Hit& hit : ranker.best(tokens_.row(query), k)) {
                rows.data()[at] = hit.row;
                scores.data()[at++] = hit.score;
            }
        });
    }

    auto all(size_t threads) const {
        size_t rows = 0;
        for (const auto& segment : segments_) rows += segment.first->rows();
        Buffer<float> scores(tokens_.rows() * rows);
        for_each_query(threads, [&](Ranker& ranker, size_t query) {
            ranker.score_all(tokens_.row(query), scores.data() + query * rows);
        });
        return to_numpy<float>(std::move(scores));
    }

private:
    // Calls use(ranker, query's number) for each query, without the GIL.
    template <class Use>
    void for_each_query(size_t threads, Use use) const {
        released(threads, [&](Crew& crew) {
            PerWorker<Ranker> rankers;
            rankers.fit(crew);
            constexpr size_t block = 8;
            crew.each((tokens_.rows() + block - 1) / block, [&](size_t part, size_t worker) {
                for (size_t query = part * block; query < std::min(part * block + block, tokens_.rows()); ++query)
                    use(rankers.of(worker, model_, std::ref(crew)), query);
            });
        });
    }

    Rows queries_;
    Segments segments_;
    Vector<double> idf_;
    Ragged tokens_;
    Bm25 model_;
};

void bind_postings(nb::module_& module) {
    const auto column = [](const Postings& self, const Ids& ids, uint32_t Postings::Cell::* member) {
        size_t size = 0;
        for (const uint32_t id : view_ids(ids)) size += self.of(id).size();
        Buffer<uint32_t> values(size);
        uint32_t* out = values.data();
        for (const uint32_t id : view_ids(ids)) out = std::ranges::transform(self.of(id), out, member).out;
        return to_numpy<int32_t>(std::move(values));
    };
    nb::class_<Postings>(module, "Postings")
        .def_static("of",
                    [](const IdRows& ids, size_t width, size_t threads) {
                        return released(threads, [&](Crew& crew) { return Postings::of(ids.view(), width, crew); });
                    })
        .def_static("checked",
                    [](const Rows& rows, const Ids& counts, size_t row_count, size_t threads) {
                        const Ragged own = view_ragged(rows.first, rows.second);
                        return released(threads, [&](Crew& crew) {
                            return Postings::checked(own, view_ids(counts), row_count, crew);
                        });
                    })
        .def_static("checked",
                    [](const Rows& rows, const Vector<uint8_t>& counts, size_t row_count, size_t threads) {
                        const Ragged own = view_ragged(rows.first, rows.second);
                        return released(
                            threads, [&](Crew& crew) { return Postings::checked(own, view(counts), row_count, crew); });
                    })
        .def("joined",
             [](const Postings& self, const Postings& other, const Ids& places, size_t width, size_t threads) {
                 return released(
                     threads, [&](Crew& crew) { return Postings::joined(self, other, view_ids(places), width, crew); });
             })
        .def("__len__", [](const Postings& self) { return self.cells.size(); })
        .def("holding",
             [](const Postings& self, const Ids& ids) {
                 Buffer<int64_t> counts;
                 for (const uint32_t id : view_ids(ids)) counts.push_back(int64_t(self.of(id).size()));
                 return to_numpy<int64_t>(std::move(counts));
             })
        .def("lengths",
             [](const Postings& self) {
                 Buffer<uint32_t> lengths;
                 lengths.append(self.lengths.data(), self.rows());
                 return to_numpy<uint32_t>(std::move(lengths));
             })
        .def("rows", [=](const Postings& self, const Ids& ids) { return column(self, ids, &Postings::Cell::row); })
        .def("counts", [=](const Postings& self, const Ids& ids) { return column(self, ids, &Postings::Cell::count); });
}

}  // namespace

void bind_search(nb::module_& module) {
    bind_postings(module);

    nb::class_<Scoring>(module, "Scoring")
        .def(nb::init<Rows, Segments, Vector<double>, double, double>())
        .def("best", &Scoring::best)
        .def("all", &Scoring::all);

    module.def("largest", [](const Vector<float>& values, const Offsets& offsets, size_t k, size_t threads) {
        if (offsets.size() == 0) throw std::invalid_argument("no offsets");
        auto [places, ends] =
            released(threads, [&](Crew& crew) { return largest(view(values), view(offsets), k, crew); });
        return std::pair(to_numpy<int64_t>(std::move(places)), to_numpy<int64_t>(std::move(ends)));
    });
}

}  // namespace lexarray

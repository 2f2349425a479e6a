#include "arrays/largest.hpp"
#include "base/staging.hpp"
#include "bindings/module.hpp"
#include "search/ranker.hpp"

namespace lexarray {
namespace {

using Rows = std::pair<Ids, Offsets>;
using Segments = std::vector<std::pair<const Postings*, Ids>>;

// Calls use(ranker, query's number, its tokens) for each query, without the GIL.
template <class Use>
void for_each_query(const Rows& queries, const Segments& segments, const Vector<double>& idf, double base, double slope,
                    size_t threads, Use use) {
    const Ragged tokens = view_ragged(queries.first, queries.second);
    require_below(tokens.values, idf.size());
    // A score of 0 would list its row twice in a window.
    if (!(base >= 0 && slope >= 0 && base + slope < 1e9) ||
        std::ranges::any_of(view(idf), [](double one) { return !(one > 1e-20); }))
        throw std::invalid_argument("scores must be above 0");
    Bm25 model{{}, view(idf), base, slope};
    for (const auto& [postings, ids] : segments) {
        if (!postings || ids.size() != idf.size()) throw std::invalid_argument("each token needs an id and an idf");
        model.segments.push_back({postings, view_ids(ids)});
    }
    released(threads, [&](Crew& crew) {
        PerWorker<Ranker> rankers;
        rankers.fit(crew);
        constexpr size_t block = 8;
        crew.each((tokens.rows() + block - 1) / block, [&](size_t part, size_t worker) {
            for (size_t query = part * block; query < std::min(part * block + block, tokens.rows()); ++query)
                use(rankers.of(worker, model, std::ref(crew)), query, tokens.row(query));
        });
    });
}

void bind_postings(nb::module_& module) {
    const auto column = [](const Postings& self, uint32_t Postings::Cell::* member) {
        Buffer<uint32_t> values(self.cells.size());
        std::ranges::transform(self.cells, values.begin(), member);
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
        .def("rows", [=](const Postings& self) { return column(self, &Postings::Cell::row); })
        .def("counts", [=](const Postings& self) { return column(self, &Postings::Cell::count); });
}

}  // namespace

void bind_search(nb::module_& module) {
    bind_postings(module);

    module.def("best_rows", [](const Rows& queries, const Segments& segments, const Vector<double>& idf, double base,
                               double slope, const Grid<int64_t>& rows, const Grid<float>& scores, size_t threads) {
        const size_t k = rows.shape(1);
        if (k == 0 || scores.shape(1) != k || rows.shape(0) + 1 != queries.second.size() ||
            rows.size() != scores.size())
            throw std::invalid_argument("the results do not fit the queries");
        for_each_query(queries, segments, idf, base, slope, threads, [&](Ranker& ranker, size_t query, auto tokens) {
            size_t at = query * k;
            for (const Ranker::Hit& hit : ranker.best(tokens, k)) {
                rows.data()[at] = hit.row;
                scores.data()[at++] = hit.score;
            }
        });
    });

    module.def("score_rows", [](const Rows& queries, const Segments& segments, const Vector<double>& idf, double base,
                                double slope, size_t threads) {
        size_t rows = 0;
        for (const auto& segment : segments) rows += segment.first ? segment.first->rows() : 0;
        Buffer<float> scores(view_ragged(queries.first, queries.second).rows() * rows);
        for_each_query(queries, segments, idf, base, slope, threads, [&](Ranker& ranker, size_t query, auto tokens) {
            ranker.score_all(tokens, scores.data() + query * rows);
        });
        return to_numpy<float>(std::move(scores));
    });

    module.def("largest", [](const Vector<float>& values, const Offsets& offsets, size_t k, size_t threads) {
        if (offsets.size() == 0) throw std::invalid_argument("no offsets");
        auto [places, ends] =
            released(threads, [&](Crew& crew) { return largest(view(values), view(offsets), k, crew); });
        return std::pair(to_numpy<int64_t>(std::move(places)), to_numpy<int64_t>(std::move(ends)));
    });
}

}  // namespace lexarray

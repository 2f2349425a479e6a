#include "arrays/largest.hpp"
#include "bindings/module.hpp"
#include "search/ranker.hpp"

namespace lexarray {
namespace {

using Segments = std::vector<std::pair<std::shared_ptr<Postings>, Ids>>;

// Ranks the rows of an index for a batch of queries. It keeps its arrays and postings alive without copying them.
class Scorer {
public:
    Scorer(const RowArrays& queries, const Segments& segments, const Vector<double>& idf, double base, double slope)
        : queries_(queries), segments_(segments), idf_(idf), model_{{}, view(idf_), base, slope} {
        require_below(tokens_.values, idf_.size());
        // A score of 0 would list its row twice in a window.
        if (!(base >= 0 && slope >= 0 && base + slope < 1e9) ||
            std::ranges::any_of(view(idf_), [](double value) { return !(value > 1e-20); }))
            throw std::invalid_argument("scores must be above 0");
        for (const auto& [postings, ids] : segments_) {
            bug_if(!postings || ids.size() != idf_.size(), "each token needs an id and an idf");
            model_.segments.push_back({postings.get(), view(ids)});
        }
    }

    void best(const Array2d<int64_t>& rows, const Array2d<float>& scores, const std::optional<Vector<uint8_t>>& allowed,
              size_t threads) {
        bug_if(allowed && allowed->size() != row_count(), "the filter does not fit the rows");
        model_.allowed = allowed ? allowed->data() : nullptr;
        const size_t k = rows.shape(1);
        bug_if(k == 0 || scores.shape(1) != k || rows.shape(0) != tokens_.rows() || rows.size() != scores.size(),
               "the results do not fit the queries");
        for_each_query(threads, [&](Ranker& ranker, size_t query) {
            size_t at = query * k;
            for (const Ranker::Hit& hit : ranker.best(tokens_.row(query), k)) {
                rows.data()[at] = hit.row;
                scores.data()[at++] = hit.score;
            }
        });
    }

    auto all(size_t threads) {
        const size_t rows = row_count();
        model_.allowed = nullptr;
        Buffer<float> scores(tokens_.rows() * rows);
        for_each_query(threads, [&](Ranker& ranker, size_t query) {
            ranker.score_all(tokens_.row(query), scores.data() + query * rows);
        });
        return to_python(std::move(scores));
    }

private:
    size_t row_count() const {
        size_t rows = 0;
        for (const auto& segment : segments_) rows += segment.first->rows();
        return rows;
    }

    // Calls use(ranker, query index) for each query, without the GIL.
    template <class Use>
    void for_each_query(size_t threads, Use use) const {
        run_released(threads, [&](ThreadPool& pool) {
            PerWorker<Ranker> rankers(pool.size());
            constexpr size_t block = 8;
            pool.for_each((tokens_.rows() + block - 1) / block, [&](size_t part, size_t worker) {
                for (size_t query = part * block; query < std::min(part * block + block, tokens_.rows()); ++query)
                    use(rankers.of(worker, model_, std::ref(pool)), query);
            });
        });
    }

    RowArrays queries_;
    Segments segments_;
    Vector<double> idf_;
    Ragged tokens_ = view(queries_);
    Bm25 model_;
};

// Returns one member of all the postings of these tokens, concatenated.
template <uint32_t Postings::Cell::* Member>
nb::object column(const Postings& postings, const Ids& ids) {
    size_t size = 0;
    for (const uint32_t id : view(ids)) size += postings.of(id).size();
    Buffer<uint32_t> values(size);
    uint32_t* out = values.data();
    for (const uint32_t id : view(ids)) out = std::ranges::transform(postings.of(id), out, Member).out;
    return to_python(std::move(values));
}

}  // namespace

void bind_search(nb::module_& module) {
    nb::class_<Postings> postings(module, "Postings");
    postings.def_static("of", [](const IdRows& ids, size_t width, size_t threads) {
        return run_released(threads, Postings::build, ids.view(), width);
    });
    postings.def_static("checked", threaded<RowArrays, Ids, size_t>(Postings::checked<uint32_t>));
    postings.def_static("checked", threaded<RowArrays, Vector<uint8_t>, size_t>(Postings::checked<uint8_t>));
    postings.def("joined", threaded<Postings, Postings, Ids, size_t>(Postings::joined));
    postings.def("without", threaded<Postings, Vector<uint8_t>>(Postings::without));
    postings.def("__len__", [](const Postings& self) { return self.cells.size(); });
    postings.def("document_frequencies", [](const Postings& self, const Ids& ids) {
        Buffer<int64_t> counts;
        for (const uint32_t id : view(ids)) counts.push_back(int64_t(self.of(id).size()));
        return to_python(std::move(counts));
    });
    postings.def("lengths", [](const Postings& self) {
        Buffer<uint32_t> lengths;
        lengths.append(self.lengths.data(), self.rows());
        return to_numpy<uint32_t>(std::move(lengths));
    });
    postings.def("rows", column<&Postings::Cell::row>).def("counts", column<&Postings::Cell::count>);

    nb::class_<Scorer>(module, "Scorer")
        .def(nb::init<RowArrays, Segments, Vector<double>, double, double>())
        .def("best", &Scorer::best, "rows"_a, "scores"_a, "allowed"_a.none(), "threads"_a)
        .def("all", &Scorer::all);

    module.def("largest", [](const Vector<float>& values, const Offsets& offsets, size_t k, size_t threads) {
        bug_if(offsets.size() == 0, "no offsets");
        auto [positions, ends] = run_released(threads, largest, view(values), view(offsets), k);
        return to_python(positions, ends);
    });
}

}  // namespace lexarray

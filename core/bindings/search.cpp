#include "arrays/largest.hpp"
#include "bindings/module.hpp"
#include "search/duplicates.hpp"
#include "search/ranker.hpp"

namespace lexarray {
namespace {

using Segments = std::vector<std::vector<std::pair<std::shared_ptr<Postings>, Ids>>>;

// Each byte is 0 or 1.
Buffer<int64_t> nonzero(std::span<const uint8_t> mask) {
    Buffer<int64_t> rows;
    size_t first = 0;
    for (; first + 64 <= mask.size(); first += 64) {
        uint64_t bits = 0;
        for (size_t at = 0; at < 64; at += 8)
            bits |= (load<uint64_t>(&mask[first + at]) * 0x0102040810204080 >> 56) << at;
        for (; bits; bits &= bits - 1) rows.push_back(int64_t(first) + std::countr_zero(bits));
    }
    for (; first < mask.size(); ++first)
        if (mask[first]) rows.push_back(int64_t(first));
    return rows;
}

// Ranks the rows of an index for a batch of queries. It keeps its arrays and postings alive without copying them.
class Scorer {
public:
    // A query's tokens are its row in each of `queries`, whose ids count on from the number beside them.
    Scorer(const std::vector<std::pair<RowArrays, uint32_t>>& queries, const Segments& segments,
           const std::vector<Vector<double>>& idf, double base, double slope)
        : segments_(segments), idf_(idf), model_{{}, {}, base, slope} {
        bug_if(queries.empty() || idf_.empty(), "no queries or no idf");
        std::vector<Ragged> parts;
        for (const auto& part : queries) parts.push_back(view(part.first));
        for (size_t row = 0; row < parts[0].rows(); ++row, queries_.end_row())
            for (size_t part = 0; part < parts.size(); ++part) {
                bug_if(parts[part].rows() != parts[0].rows(), "the rows do not match");
                for (const uint32_t id : parts[part].row(row))
                    if (id != no_id) queries_.values.push_back(id + queries[part].second);
            }
        tokens_ = queries_.view();
        for (const Vector<double>& own : idf_) {
            require_below(tokens_.values, own.size());
            // A score of 0 would list its row twice in a window.
            if (!(base >= 0 && slope >= 0 && base + slope < 1e9) ||
                std::ranges::any_of(view(own), [](double value) { return !(value > 1e-20); }))
                throw std::invalid_argument("scores must be above 0");
            model_.idf.push_back(view(own));
        }
        for (const auto& sources : segments_) {
            bug_if(sources.size() != idf_.size(), "each source needs an idf");
            Bm25::Segment& segment = model_.segments.emplace_back();
            for (const auto& [postings, ids] : sources) {
                bug_if(!postings || ids.size() != idf_[segment.size()].size() ||
                           postings->rows() != sources[0].first->rows(),
                       "each token needs an id and an idf");
                segment.push_back({postings.get(), view(ids)});
            }
        }
    }

    void best(const Array2d<int64_t>& rows, const Array2d<float>& scores, const std::optional<Vector<uint8_t>>& allowed,
              size_t threads) {
        bug_if(allowed && allowed->size() != row_count(), "the filter does not fit the rows");
        const Buffer<int64_t> listed = allowed ? nonzero(view(*allowed)) : Buffer<int64_t>();
        model_.allowed = allowed ? allowed->data() : nullptr;
        model_.allowed_rows = listed.view();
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
        for (const auto& segment : segments_) rows += segment[0].first->rows();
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

    IdRows queries_;
    Segments segments_;
    std::vector<Vector<double>> idf_;
    Ragged tokens_;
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
    const auto build = [](const IdRows& ids, size_t width, const Postings* words, size_t threads) {
        return run_released(threads, Postings::build, ids.view(), width, words);
    };
    postings.def_static("of", build, "ids"_a, "width"_a, "words"_a.none(), "threads"_a);
    const auto define_checked = [&](auto function) {
        postings.def_static("checked", function, "rows"_a, "counts"_a, "row_count"_a, "words"_a.none(), "threads"_a);
    };
    define_checked(threaded<RowArrays, Ids, size_t, const Postings*>(Postings::checked<uint32_t>));
    define_checked(threaded<RowArrays, Vector<uint8_t>, size_t, const Postings*>(Postings::checked<uint8_t>));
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
        .def(nb::init<std::vector<std::pair<RowArrays, uint32_t>>, Segments, std::vector<Vector<double>>, double,
                      double>())
        .def("best", &Scorer::best, "rows"_a, "scores"_a, "allowed"_a.none(), "threads"_a)
        .def("all", &Scorer::all);

    module.def("hide_words", [](IdRows& partial, const IdRows& words, const Ids& ids, size_t width, size_t threads) {
        run_released(threads, hide_words, partial, words.view(), view(ids), width);
    });

    const auto find_duplicates = [](const RowArrays& texts, const RowArrays& words, size_t n, const Ids& rows,
                                    size_t references, double threshold, size_t bands, size_t band_size,
                                    size_t min_agreement, size_t max_matches, size_t threads) {
        bug_if(max_matches == 0, "no room for matches");
        const ShingledTexts shingled{view(texts), view(words), n};
        const DuplicateFinder::Options options{references, threshold, bands, band_size, min_agreement, max_matches};
        auto found = run_released(
            threads, [&](ThreadPool& pool) { return DuplicateFinder(shingled, view(rows), options, pool); });
        return to_python(found.matches, found.flags);
    };
    module.def("find_duplicates", find_duplicates);
    module.attr("SKETCH_SIZE") = sketch_size;

    module.def("largest", [](const Vector<float>& values, const Offsets& offsets, size_t k, size_t threads) {
        bug_if(offsets.size() == 0, "no offsets");
        auto [positions, ends] = run_released(threads, largest, view(values), view(offsets), k);
        return to_python(positions, ends);
    });
}

}  // namespace lexarray

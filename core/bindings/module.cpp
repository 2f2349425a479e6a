// The private module lexarray._core. Its calls are described in src/lexarray/_core.pyi.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays/sparse_rows.hpp"
#include "learning/glove.hpp"
#include "learning/char_ngrams.hpp"
#include "learning/word2vec.hpp"
#include "python/batch.hpp"
#include "python/lists.hpp"
#include "words/ranking.hpp"

using namespace lexarray;
using namespace nb::literals;

namespace {

template <class T>
using Grid = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Ids = Vector<int32_t>;
using Offsets = Vector<int64_t>;

Matrix matrix_of(const Grid<float>& grid) { return {grid.data(), grid.shape(0), grid.shape(1)}; }

void add_packed(Table& table, const nb::bytes& packed, std::span<const uint32_t> hidden) {
    std::string_view rest(packed.c_str(), packed.size());
    table.reserve(table.size() + size_t(std::count(rest.begin(), rest.end(), char(gap_byte))));
    Probes probes;
    for (size_t size = Probes::capacity; size == Probes::capacity;) {
        std::string_view tokens[Probes::capacity];
        size = 0;
        for (size_t end; size < Probes::capacity && (end = rest.find(char(gap_byte))) != rest.npos; ++size) {
            tokens[size] = rest.substr(0, end);
            rest.remove_prefix(end + 1);
        }
        table.approach(size, probes, [&](size_t at) { return Key::of(tokens[at]); });
        for (size_t at = 0; at < size; ++at)
            std::binary_search(hidden.begin(), hidden.end(), table.size())
                ? table.add_hidden(probes.key(at))
                : table.add(probes.key(at), probes.hashes[at]);
    }
}

void bind_tables(nb::module_& module) {
    module.def("pack", [](const nb::list& tokens) {
        Buffer<uint8_t> bytes;
        for (const nb::handle token : tokens) {
            append_utf8(token, bytes);
            bytes.push_back(gap_byte);
        }
        return owned(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), Py_ssize_t(bytes.size())));
    });

    nb::class_<Table>(module, "Table")
        .def(nb::init<>())
        .def("__len__", &Table::size)
        .def("add_packed", [](Table& table, const nb::bytes& packed,
                              const std::vector<uint32_t>& hidden) { add_packed(table, packed, hidden); })
        .def("add_from",
             [](Table& table, const Table& other, const Ids& chosen) {
                 require_below(view_ids(chosen), other.size());
                 Buffer<uint32_t> ids(chosen.size());
                 released(1, [&, from = view_ids(chosen)](Crew& crew) {
                     table.reserve(std::max(table.size(), from.size()));
                     table.add_from(other, from.size(), [&](size_t at) { return from[at]; }, ids.data(), crew);
                 });
                 return to_numpy<int32_t>(std::move(ids));
             })
        .def("packed",
             [](const Table& table) {
                 std::string bytes;
                 for (size_t id = 0; id < table.size(); ++id) bytes.append(table.token(id)).push_back(char(gap_byte));
                 return owned(PyBytes_FromStringAndSize(bytes.data(), Py_ssize_t(bytes.size())));
             })
        .def("tokens",
             [](const Table& table, const Ids& ids) {
                 require_below(view_ids(ids), table.size());
                 nb::list tokens;
                 for (const uint32_t id : view_ids(ids)) {
                     tokens.append(string_of(table.token(id)));
                     if (tokens.size() % 65536 == 0) check_signals();
                 }
                 return tokens;
             })
        .def("find",
             [](const Table& table, const nb::str& token) {
                 Buffer<uint8_t> bytes;
                 append_utf8(token, bytes);
                 return int32_t(table.find(Key::of({reinterpret_cast<const char*>(bytes.data()), bytes.size()})));
             })
        .def("find_all",
             [](const Table& table, const Table& other) {
                 return to_numpy<int32_t>(released(1, [&](Crew& crew) { return table.find_all(other, crew); }));
             })
        .def(
            "rank",
            [](const Table& table, const Ids& ids, const std::optional<Vector<int64_t>>& counts, size_t threads) {
                require_below(view_ids(ids), std::min(table.size(), counts ? counts->size() : table.size()));
                const auto by = counts ? view(*counts) : std::span<const int64_t>();
                return to_numpy<int32_t>(
                    released(threads, [&](Crew& crew) { return Ranking::of(table, view_ids(ids), by, crew); }));
            },
            "ids"_a, "counts"_a.none(), "threads"_a);
}

void bind_scanning(nb::module_& module) {
    nb::class_<Alphabet>(module, "Alphabet").def(nb::init<>());

    nb::class_<Rules>(module, "Rules")
        .def("__init__", [](Rules* self, std::shared_ptr<Alphabet> alphabet, uint8_t cut, size_t shortest,
                            size_t longest, const nb::bytes& stop_words) {
            if (shortest < 1 || cut > uint8_t(Rules::Cut::chars_in_words))
                throw std::invalid_argument("malformed rules");
            Table table;
            add_packed(table, stop_words, {});
            new (self) Rules{std::move(alphabet), Rules::Cut(cut), shortest, longest, std::move(table)};
        });

    nb::class_<Batch>(module, "Batch")
        .def(nb::init<size_t>())
        .def("__len__", [](const Batch& batch) { return batch.texts().size(); })
        .def("pull", &Batch::pull)
        .def("borrow",
             [](Batch& batch, const Vector<uint8_t>& validity, const Vector<uint8_t>& index, size_t width,
                const std::vector<Vector<uint8_t>>& data, size_t first, size_t last, size_t size) {
                 std::vector<std::span<const uint8_t>> buffers;
                 for (const auto& buffer : data) buffers.push_back(view(buffer));
                 batch.borrow(view(validity), view(index), width, buffers, first, last, size);
             })
        .def("prepare", [](Batch& batch, Rules& rules, nb::handle page, nb::handle clean, size_t threads) {
            batch.prepare(*rules.alphabet, page, clean, threads);
        });

    nb::class_<Pass>(module, "Pass")
        .def(nb::init<const Rules&, bool, bool>(), "rules"_a, "counting"_a, "keeping"_a, nb::keep_alive<1, 2>())
        .def("intern", [](Pass& pass, const Batch& batch,
                          size_t threads) { released(threads, [&](Crew& crew) { pass.intern(batch.texts(), crew); }); })
        .def("look_up",
             [](Pass& pass, const Batch& batch, const Table& vocabulary, int32_t missing, size_t threads) {
                 released(threads,
                          [&](Crew& crew) { pass.look_up(batch.texts(), vocabulary, uint32_t(missing), crew); });
             })
        .def("hash",
             [](Pass& pass, const Batch& batch, uint32_t buckets, uint32_t first, bool with_sign, size_t threads) {
                 released(threads, [&](Crew& crew) { pass.hash(batch.texts(), buckets, first, with_sign, crew); });
             })
        .def("take_table", [](Pass& pass) { return std::exchange(pass.table, {}); })
        .def("take_ids",
             [](Pass& pass) {
                 return std::pair(to_numpy<int32_t>(std::exchange(pass.values, {})),
                                  to_numpy<int64_t>(std::exchange(pass.offsets, {1, 0})));
             })
        .def("take_counts", [](Pass& pass) {
            auto [counts, texts] = pass.take_counts();
            return std::pair(to_numpy<int64_t>(std::move(counts)), to_numpy<int64_t>(std::move(texts)));
        });
}

template <class Value>
void bind_rows(nb::module_& module, const char* name) {
    using Rows = SparseRows<Value>;
    nb::class_<Rows>(module, name)
        .def(nb::init<size_t>())
        .def(
            "append",
            [](Rows& rows, const Ids& values, const Offsets& offsets, const std::optional<Ids>& columns, uint8_t term,
               uint8_t norm, const std::optional<Vector<double>>& weights, double base, double slope, size_t threads) {
                const Weighting weighting{Weighting::Term(term), Weighting::Norm(norm),
                                          weights ? view(*weights) : std::span<const double>(), base, slope};
                const auto map = columns ? std::optional(view_ids(*columns)) : std::nullopt;
                released(threads, [&](Crew& crew) { rows.append(view_ragged(values, offsets), map, weighting, crew); });
            },
            "values"_a, "offsets"_a, "columns"_a.none(), "term"_a, "norm"_a, "weights"_a.none(), "base"_a, "slope"_a,
            "threads"_a)
        .def("take", [](Rows& rows) {
            return nb::make_tuple(to_numpy<Value>(std::exchange(rows.data, {})),
                                  to_numpy<int32_t>(std::exchange(rows.indices, {})),
                                  to_numpy<int64_t>(std::exchange(rows.indptr, {1, 0})));
        });
}

void bind_arrays(nb::module_& module) {
    bind_rows<float>(module, "Rows32");
    bind_rows<double>(module, "Rows64");

    module.def(
        "pad",
        [](const Ids& values, const Offsets& offsets, bool pad_left, bool keep_end, int32_t fill,
           const Grid<int32_t>& out) {
            const Ragged ids = view_ragged(values, offsets);
            if (out.shape(0) != ids.rows()) throw std::invalid_argument("there must be one row a text");
            const Padding padding{out.shape(1), pad_left, keep_end, fill};
            released(1, [&](Crew& crew) {
                for (size_t row = 0; row < ids.rows(); ++row) {
                    const auto text = ids.row(row);
                    padding.write(text.size(), [&](size_t at) { return text[at]; }, out.data() + row * padding.length);
                    if (row % 256 == 0) crew.poll();
                }
            });
        },
        "values"_a, "offsets"_a, "pad_left"_a, "keep_end"_a, "fill"_a, "out"_a.noconvert());

    module.def(
        "pad_lists",
        [](const nb::tuple& rows, bool pad_left, bool keep_end, int32_t fill, const Grid<int32_t>& out) {
            return out.shape(0) == rows.size() && pad_lists(rows, {out.shape(1), pad_left, keep_end, fill}, out.data());
        },
        "rows"_a, "pad_left"_a, "keep_end"_a, "fill"_a, "out"_a.noconvert());

    module.def("rows_of_objects",
               [](const Ids& values, const Offsets& offsets, const nb::tuple& objects, nb::handle skip) {
                   return rows_of_objects(view_ragged(values, offsets), objects, skip);
               });
}

void bind_learning(nb::module_& module) {
    module.def("char_ngrams", [](const nb::bytes& packed, size_t shortest, size_t longest, uint32_t buckets) {
        if (buckets == 0) throw std::invalid_argument("no buckets");
        Buffer<uint32_t> values;
        Buffer<int64_t> offsets(1, 0);
        std::string_view rest(packed.c_str(), packed.size());
        for (size_t end; (end = rest.find(char(gap_byte))) != rest.npos; rest.remove_prefix(end + 1)) {
            append_char_ngrams(rest.substr(0, end), shortest, longest, buckets, values);
            offsets.push_back(int64_t(values.size()));
        }
        return std::pair(to_numpy<int32_t>(std::move(values)), to_numpy<int64_t>(std::move(offsets)));
    });

    using Pair = std::pair<Ids, Offsets>;
    module.def(
        "train_word2vec",
        [](const Pair& corpus, const Grid<float>& inputs, const Grid<float>& outputs,
           const std::optional<Pair>& parts, const Vector<double>& keep, const Vector<double>& noise, size_t window,
           size_t negatives, bool cbow, const Offsets& starts, size_t piece, float first_rate, float last_rate,
           uint64_t seed, size_t threads) {
            const size_t words = outputs.shape(0);
            const Word2Vec model{
                view_ragged(corpus.first, corpus.second),
                matrix_of(inputs),
                matrix_of(outputs),
                parts ? std::optional(view_ragged(parts->first, parts->second)) : std::nullopt,
                view(keep),
                Sampler(view(noise)),
                window,
                negatives,
                cbow};
            if (words == 0 || window == 0 || keep.size() != words || noise.size() != words ||
                inputs.shape(1) != outputs.shape(1) || (parts ? model.parts->rows() : inputs.shape(0)) != words)
                throw std::invalid_argument("the arrays do not fit one vocabulary");
            require_below(model.corpus.values, words);
            if (parts) require_below(model.parts->values, inputs.shape(0));
            return released(threads, [&](Crew& crew) {
                return train_word2vec(model, view(starts), piece, first_rate, last_rate, seed, crew);
            });
        },
        "corpus"_a, "inputs"_a.noconvert(), "outputs"_a.noconvert(), "parts"_a.none(), "keep"_a, "noise"_a,
        "window"_a, "negatives"_a, "cbow"_a, "starts"_a, "piece"_a, "first_rate"_a, "last_rate"_a, "seed"_a,
        "threads"_a);

    module.def("count_pairs", [](const Pair& corpus, size_t words, size_t window, uint64_t seed, size_t threads) {
        return to_numpy<uint32_t>(released(threads, [&](Crew& crew) {
            return count_pairs(view_ragged(corpus.first, corpus.second), words, window, seed, crew);
        }));
    });

    module.def(
        "train_glove",
        [](const Vector<uint32_t>& pairs, bool mirrored, const Grid<float>& words, const Grid<float>& contexts,
           size_t dimensions, float x_max, float rate, size_t threads) {
            const Glove model{matrix_of(words), matrix_of(contexts), dimensions, x_max, rate};
            const std::span all(reinterpret_cast<const WordPair*>(pairs.data()), pairs.size() / 3);
            return released(threads, [&](Crew& crew) { return train_glove(model, all, mirrored, crew); });
        },
        "pairs"_a, "mirrored"_a, "words"_a.noconvert(), "contexts"_a.noconvert(), "dimensions"_a, "x_max"_a, "rate"_a,
        "threads"_a);
}

void bind_instruction_sets(nb::module_& module) {
    module.def("instruction_sets", [] {
        std::vector<std::string> names;
        for (auto kernels = simd::available(); *kernels; ++kernels) names.emplace_back((*kernels)->name);
        return names;
    });
    module.def("use_instruction_set", [](const std::string& name) {
        for (auto kernels = simd::available(); *kernels; ++kernels)
            if (name == (*kernels)->name) return simd::activate(**kernels);
        throw std::invalid_argument("this processor cannot run " + name);
    });
}

}  // namespace

NB_MODULE(_core, module) {
    nb::set_leak_warnings(false);  // cached tables outlive the module by design
    bind_tables(module);
    bind_scanning(module);
    bind_arrays(module);
    bind_learning(module);
    bind_instruction_sets(module);
}

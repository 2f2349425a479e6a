#include "arrays/sparse_rows.hpp"
#include "bindings/module.hpp"
#include "python/lists.hpp"

namespace lexarray {
namespace {

template <class Value>
void bind_rows(nb::module_& module, const char* name) {
    using Rows = SparseRows<Value>;
    nb::class_<Rows, Collector>(module, name)
        .def(
            "__init__",
            [](Rows* self, size_t width, uint8_t term, uint8_t norm, const std::optional<AnyVector<double>>& weights,
               double base, double slope) {
                const auto cells = weights ? std::span(weights->data(), weights->size()) : std::span<const double>();
                if (reinterpret_cast<uintptr_t>(cells.data()) % alignof(double))
                    throw std::invalid_argument("misaligned weights");
                new (self) Rows(width, {Weighting::Term(term), Weighting::Norm(norm), cells, base, slope});
            },
            "width"_a, "term"_a, "norm"_a, "weights"_a.noconvert().none(), "base"_a, "slope"_a, nb::keep_alive<1, 5>())
        .def(
            "append",
            [](Rows& rows, const Ids& values, const Offsets& offsets, const std::optional<Ids>& columns,
               size_t threads) {
                const auto map = columns ? std::optional(view_ids(*columns)) : std::nullopt;
                released(threads, [&](Crew& crew) { rows.append(view_ragged(values, offsets), map, crew); });
            },
            "values"_a, "offsets"_a, "columns"_a.none(), "threads"_a)
        .def("consume",
             [](Rows& rows, IdRows& ids, const Ids& columns, size_t threads) {
                 released(threads, [&](Crew& crew) { rows.consume(std::move(ids), view_ids(columns), crew); });
             })
        .def("take", [](Rows& rows) {
            return nb::make_tuple(to_numpy<Value>(std::exchange(rows.data, {})),
                                  to_numpy<int32_t>(std::exchange(rows.indices, {})),
                                  to_numpy<int64_t>(std::exchange(rows.indptr, {1, 0})));
        });
}

}  // namespace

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

}  // namespace lexarray

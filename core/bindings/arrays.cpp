#include "arrays/selection.hpp"
#include "arrays/sparse_rows.hpp"
#include "bindings/module.hpp"
#include "python/decoder.hpp"
#include "python/lists.hpp"

namespace lexarray {

template <class Value>
static void bind_rows(nb::module_& module, const char* name) {
    using Rows = SparseRows<Value>;
    nb::class_<Rows, Collector> rows(module, name);
    const auto init = [](Rows* self, size_t width, uint8_t term, uint8_t norm,
                         const std::optional<AnyVector<double>>& weights, double base, double slope) {
        const auto cells = weights ? std::span(weights->data(), weights->size()) : std::span<const double>();
        bug_if(reinterpret_cast<uintptr_t>(cells.data()) % alignof(double) != 0, "misaligned weights");
        new (self) Rows(width, {Weighting::Term(term), Weighting::Norm(norm), cells, base, slope});
    };
    rows.def("__init__", init, "width"_a, "term"_a, "norm"_a, "weights"_a.noconvert().none(), "base"_a, "slope"_a,
             nb::keep_alive<1, 5>());
    const auto append = [](Rows& self, const Ids& values, const Offsets& offsets, const std::optional<Ids>& columns,
                           size_t threads) {
        run_released(threads, &Rows::append, self, view(values, offsets), view(columns));
    };
    rows.def("append", append, "values"_a, "offsets"_a, "columns"_a.none(), "threads"_a);
    rows.def("consume", [](Rows& self, IdRows& ids, const Ids& columns, size_t threads) {
        run_released(threads, &Rows::consume, self, std::move(ids), view(columns));
    });
    rows.def("take", [](Rows& self) {
        return nb::make_tuple(to_python(std::exchange(self.data, {})), to_python(std::exchange(self.indices, {})),
                              to_python(std::exchange(self.indptr, {1, 0})));
    });
}

void bind_arrays(nb::module_& module) {
    bind_rows<float>(module, "SparseRows32");
    bind_rows<double>(module, "SparseRows64");

    const auto select = [](const RowArrays& ids, const Vector<float>& values, const std::optional<Ids>& rows,
                           const std::optional<Ids>& new_ids, size_t threads) {
        auto [kept, kept_values] =
            run_released(threads, select_cells, view(ids), view(values), view(rows), view(new_ids));
        return std::pair(std::move(kept), to_python(std::move(kept_values)));
    };
    module.def("select_cells", select, "ids"_a, "values"_a, "rows"_a.none(), "new_ids"_a.none(), "threads"_a);
    module.def("count_columns", threaded<RowArrays, size_t, std::optional<Ids>, RowArrays, size_t>(count_columns),
               "columns"_a, "width"_a, "rows"_a.none(), "sets"_a, "set_count"_a, "threads"_a);

    const auto pad = [](const Ids& values, const Offsets& offsets, bool pad_left, bool keep_end, int32_t fill,
                        const Array2d<int32_t>& out) {
        const Ragged ids = view(values, offsets);
        bug_if(out.shape(0) != ids.rows(), "the output needs one row per text");
        const Padding padding{out.shape(1), pad_left, keep_end, fill};
        run_released(1, [&](ThreadPool& pool) {
            for (size_t row = 0; row < ids.rows(); ++row) {
                const auto text = ids.row(row);
                padding.write(text.size(), [&](size_t at) { return text[at]; }, out.data() + row * padding.length);
                if (row % 256 == 0) pool.poll();
            }
        });
    };
    module.def("pad", pad, "values"_a, "offsets"_a, "pad_left"_a, "keep_end"_a, "fill"_a, "out"_a.noconvert());

    const auto pad_rows = [](const nb::tuple& rows, bool pad_left, bool keep_end, int32_t fill,
                             const Array2d<int32_t>& out) {
        return out.shape(0) == rows.size() && pad_lists(rows, {out.shape(1), pad_left, keep_end, fill}, out.data());
    };
    module.def("pad_lists", pad_rows, "rows"_a, "pad_left"_a, "keep_end"_a, "fill"_a, "out"_a.noconvert());

    nb::class_<Decoder>(module, "Decoder")
        .def("__init__",
             [](Decoder* self, const nb::bytes& first, const Ids& first_sizes, const nb::bytes& rest,
                const Ids& rest_sizes, const Vector<uint8_t>& flags, std::string errors) {
                 new (self) Decoder(view(first), view(first_sizes), view(rest), view(rest_sizes), view(flags), errors);
             })
        .def("decode",
             [](const Decoder& self, const RowArrays& ids, uint8_t skipped) { return self.decode(view(ids), skipped); })
        .def("decode_lists", &Decoder::decode_lists, "rows"_a.none(), "skipped"_a);

    module.def("rows_of_objects",
               [](const Ids& values, const Offsets& offsets, const nb::tuple& objects, nb::handle skip) {
                   return rows_of_objects(view(values, offsets), objects, skip);
               });
}

}  // namespace lexarray

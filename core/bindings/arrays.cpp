#include "arrays/row_layout.hpp"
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

// The values, the offsets, the numbers of start, middle and end tokens, and the lengths of the first texts.
using GivenLayout = std::tuple<Ids, Offsets, size_t, size_t, size_t, std::optional<Offsets>>;

static RowLayout layout_of(const GivenLayout& given) {
    const auto& [values, offsets, start, middle, end, first_lengths] = given;
    return {view(values, offsets), start, middle, end, view(first_lengths)};
}

static void bind_row_layouts(nb::module_& module) {
    const auto pad = [](const GivenLayout& given, bool pads_left, bool keeps_end, int32_t fill,
                        const Array2d<int32_t>& out) {
        const RowLayout layout = layout_of(given);
        bug_if(out.shape(0) != layout.rows(), "the output needs one row per text");
        const PaddedRows<int32_t> rows{out.shape(1), out.data()};
        run_released(1, &PaddedRows<int32_t>::write, rows, layout, pads_left, keeps_end, fill, "");
    };
    module.def("pad", pad, "layout"_a, "pads_left"_a, "keeps_end"_a, "fill"_a, "out"_a.noconvert());

    using Matrices = nb::ndarray<int64_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
    const auto pad_inputs = [](const GivenLayout& given, bool pads_left, bool keeps_end, int32_t fill,
                               const nb::bytes& types, const Matrices& out) {
        const RowLayout layout = layout_of(given);
        bug_if(out.shape(0) < 2 || out.shape(1) != layout.rows(), "the output needs one row per text");
        const size_t cells = out.shape(1) * out.shape(2);
        const PaddedRows<int64_t> rows{out.shape(2), out.data(), out.data() + cells,
                                       out.shape(0) > 2 ? out.data() + 2 * cells : nullptr};
        run_released(1, &PaddedRows<int64_t>::write, rows, layout, pads_left, keeps_end, fill, view(types));
    };
    module.def("pad_inputs", pad_inputs, "layout"_a, "pads_left"_a, "keeps_end"_a, "fill"_a, "types"_a,
               "out"_a.noconvert());

    module.def("part_ranges", [](const GivenLayout& given, size_t length, bool keeps_end) {
        const RowLayout layout = layout_of(given);
        const uint32_t* const values = view(std::get<0>(given)).data();
        Buffer<int64_t> begins, sizes;
        for (size_t row = 0; row < layout.rows(); ++row)
            for (const auto part : layout.parts(row, length, keeps_end)) {
                begins.push_back(part.data() - values);
                sizes.push_back(int64_t(part.size()));
            }
        return to_python(begins, sizes);
    });
    module.def("longest_row", [](const Offsets& given) {
        const std::span<const int64_t> offsets = view(given);
        int64_t longest = 0;
        for (size_t at = 1; at < offsets.size(); ++at) longest = std::max(longest, offsets[at] - offsets[at - 1]);
        return longest;
    });

    using Tokens = std::vector<uint32_t>;
    nb::class_<PairJoiner>(module, "PairJoiner")
        .def(nb::init<size_t, size_t, Tokens, Tokens, Tokens>())
        .def("join", [](const PairJoiner& self, const RowArrays& firsts, const RowArrays& seconds) {
            auto [rows, first_lengths] = self.join(view(firsts), view(seconds));
            return nb::make_tuple(to_python(std::move(rows.values)), to_python(std::move(rows.offsets)),
                                  to_python(std::move(first_lengths)));
        });
}

void bind_arrays(nb::module_& module) {
    bind_row_layouts(module);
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

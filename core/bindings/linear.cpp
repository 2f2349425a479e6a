#include "learning/linear.hpp"
#include "bindings/module.hpp"

namespace lexarray {
namespace {

using SparseArrays = std::tuple<Vector<float>, Ids, Offsets>;  // in SciPy's order

SparseCells cells_of(const SparseArrays& arrays) {
    const auto& [values, columns, offsets] = arrays;
    if (values.size() != columns.size()) throw std::invalid_argument("each column needs a value");
    return {view_ragged(columns, offsets), view(values)};
}

// A view, with the arrays that it looks at.
template <class View>
struct Holding {
    SparseArrays sparse;
    Grid<const float> dense;
    View view;
};

template <class Work>
void with_lanes(size_t lanes, Work work) {
    if (lanes == 1) return work(std::integral_constant<size_t, 1>{});
    if (lanes == 4) return work(std::integral_constant<size_t, 4>{});
    if (lanes == 8) return work(std::integral_constant<size_t, 8>{});
    if (lanes == 16) return work(std::integral_constant<size_t, 16>{});
    throw std::invalid_argument("there are 1, 4, 8 or 16 lanes");
}

void require_shape(const auto& grid, size_t rows, size_t lanes) {
    if (grid.shape(0) != rows || grid.shape(1) != lanes) throw std::invalid_argument("the arrays do not fit the rows");
}

// Calls use(place, row, lanes) for each of the chosen rows, without the GIL.
template <class Use>
void for_each_row(const Examples& examples, const Ids& chosen, size_t lanes, Use use) {
    const auto rows = view_ids(chosen);
    require_below(rows, examples.rows());
    released(1, [&](Crew& crew) {
        with_lanes(lanes, [&](auto fixed) {
            for (size_t at = 0; at < rows.size(); ++at) {
                if (at + 8 < rows.size()) examples.fetch_place(rows[at + 8]);
                if (at + 2 < rows.size()) examples.fetch_cells(rows[at + 2]);
                if (at % 1024 == 1023) crew.poll();
                use(at, rows[at], fixed);
            }
        });
    });
}

void bind_examples(nb::module_& module) {
    using Held = Holding<Examples>;
    nb::class_<Held>(module, "Examples")
        .def("__init__",
             [](Held* self, const SparseArrays& sparse, size_t width, const Grid<const float>& dense) {
                 const SparseCells cells = cells_of(sparse);
                 require_shape(dense, cells.columns.rows(), dense.shape(1));
                 const auto make = [&](Crew&) { return Examples(cells, width, dense.data(), dense.shape(1)); };
                 new (self) Held{sparse, dense, released(1, make)};
             })
        .def(
            "descend",
            [](const Held& self, const Ids& order, const Grid<float>& weights, const Grid<float>& duals,
               const Grid<const float>& targets, const Grid<const float>& costs, bool hinge) {
                const size_t lanes = weights.shape(1), rows = self.view.rows();
                require_shape(weights, self.view.columns(), lanes);
                require_shape(duals, rows, lanes);
                require_shape(targets, rows, lanes);
                require_shape(costs, rows, lanes);
                const Examples::Descent descent{weights.data(), duals.data(), targets.data(), costs.data(), hinge};
                const float* const duals_read = duals.data();
                Buffer<float> gaps(order.size());
                for_each_row(self.view, order, lanes, [&](size_t at, size_t row, auto fixed) {
                    if (at + 4 < order.size())
                        for (const float* cells : {descent.targets, descent.costs, duals_read})
                            prefetch(cells + view_ids(order)[at + 4] * lanes);
                    gaps[at] = self.view.step<fixed()>(row, descent);
                });
                return to_numpy<float>(std::move(gaps));
            },
            "order"_a, "weights"_a.noconvert(), "duals"_a.noconvert(), "targets"_a, "costs"_a, "hinge"_a)
        .def("margins", [](const Held& self, const Ids& chosen, const Grid<const float>& weights) {
            const size_t lanes = weights.shape(1);
            require_shape(weights, self.view.columns(), lanes);
            Buffer<float> margins(chosen.size() * lanes);
            for_each_row(self.view, chosen, lanes, [&](size_t at, size_t row, auto fixed) {
                std::ranges::copy(self.view.margins<fixed()>(row, weights.data()), &margins[at * lanes]);
            });
            return to_numpy<float>(std::move(margins));
        });
}

}  // namespace

void bind_linear(nb::module_& module) {
    bind_examples(module);
    module.def("unit_rows", [](const SparseArrays& sparse, const Vector<float>& scales, size_t threads) {
        const SparseCells cells = cells_of(sparse);
        return to_numpy<float>(released(threads, [&](Crew& crew) { return unit_rows(cells, view(scales), crew); }));
    });
    using Held = Holding<Weights>;
    nb::class_<Held>(module, "Weights")
        .def("__init__",
             [](Held* self, const SparseArrays& sparse, size_t outputs) {
                 if (outputs == 0) throw std::invalid_argument("no outputs");
                 new (self) Held{sparse, {}, Weights(cells_of(sparse), outputs)};
             })
        .def("multiply", [](const Held& self, const SparseArrays& sparse, bool squared, size_t threads) {
            const SparseCells rows = cells_of(sparse);
            Buffer<double> out(rows.columns.rows() * self.view.outputs());
            released(threads, [&](Crew& crew) { self.view.multiply(rows, squared, out.data(), crew); });
            return to_numpy<double>(std::move(out));
        });
}

}  // namespace lexarray

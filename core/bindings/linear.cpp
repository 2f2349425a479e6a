#include "bindings/module.hpp"
#include "linear/solver.hpp"

namespace lexarray {
namespace {

using SparseArrays = std::tuple<Vector<float>, Ids, Offsets>;  // in SciPy's order

SparseCells cells_of(const SparseArrays& arrays) {
    const auto& [values, columns, offsets] = arrays;
    reject_if(values.size() != columns.size(), "each column needs a value");
    return {view(columns, offsets), view(values)};
}

// Keeps alive the arrays that a view points into.
template <class View>
struct Owning {
    SparseArrays sparse;
    Array2d<const float> dense;
    View view;
};

template <class Work>
void with_lanes(size_t lanes, Work work) {
    if (lanes == 1) return work(std::integral_constant<size_t, 1>{});
    if (lanes == 4) return work(std::integral_constant<size_t, 4>{});
    if (lanes == 8) return work(std::integral_constant<size_t, 8>{});
    if (lanes == 16) return work(std::integral_constant<size_t, 16>{});
    throw std::logic_error("lanes must be 1, 4, 8 or 16");
}

void require_shape(const auto& grid, size_t rows, size_t lanes) {
    bug_if(grid.shape(0) != rows || grid.shape(1) != lanes, "the arrays do not fit the rows");
}

// Calls use(index, row, lanes) for each of the chosen rows, without the GIL.
template <class Use>
void for_each_row(const TrainingSet& examples, const Ids& chosen, size_t lanes, Use use) {
    const auto rows = view(chosen);
    require_below(rows, examples.rows());
    run_released(1, [&](ThreadPool& pool) {
        with_lanes(lanes, [&](auto fixed) {
            for (size_t at = 0; at < rows.size(); ++at) {
                if (at + 8 < rows.size()) examples.prefetch_offsets(rows[at + 8]);
                if (at + 2 < rows.size()) examples.prefetch_cells(rows[at + 2]);
                if (at % 1024 == 1023) pool.poll();
                use(at, rows[at], fixed);
            }
        });
    });
}

}  // namespace

void bind_linear(nb::module_& module) {
    using Held = Owning<TrainingSet>;
    nb::class_<Held> examples(module, "TrainingSet");
    examples.def("__init__", [](Held* self, const SparseArrays& sparse, size_t width, const Array2d<const float>& dense,
                                size_t threads) {
        const SparseCells cells = cells_of(sparse);
        require_shape(dense, cells.columns.rows(), dense.shape(1));
        const auto make = [&](ThreadPool& pool) {
            return TrainingSet(cells, width, dense.data(), dense.shape(1), pool);
        };
        new (self) Held{sparse, dense, run_released(threads, make)};
    });
    const auto descend = [](const Held& self, const Ids& order, const Array2d<float>& weights,
                            const Array2d<float>& duals, const Array2d<const float>& targets,
                            const Array2d<const float>& costs, bool hinge) {
        const size_t lanes = weights.shape(1), rows = self.view.rows();
        require_shape(weights, self.view.columns(), lanes);
        require_shape(duals, rows, lanes);
        require_shape(targets, rows, lanes);
        require_shape(costs, rows, lanes);
        const TrainingSet::Descent descent{weights.data(), duals.data(), targets.data(), costs.data(), hinge};
        const float* const duals_read = duals.data();
        Buffer<float> gaps(order.size());
        for_each_row(self.view, order, lanes, [&](size_t at, size_t row, auto fixed) {
            if (at + 4 < order.size())
                for (const float* cells : {descent.targets, descent.costs, duals_read})
                    prefetch(cells + view(order)[at + 4] * lanes);
            gaps[at] = self.view.step<fixed()>(row, descent);
        });
        return to_python(std::move(gaps));
    };
    examples.def("descend", descend, "order"_a, "weights"_a.noconvert(), "duals"_a.noconvert(), "targets"_a, "costs"_a,
                 "hinge"_a);
    examples.def("margins", [](const Held& self, const Ids& chosen, const Array2d<const float>& weights) {
        const size_t lanes = weights.shape(1);
        require_shape(weights, self.view.columns(), lanes);
        Buffer<float> margins(chosen.size() * lanes);
        for_each_row(self.view, chosen, lanes, [&](size_t at, size_t row, auto fixed) {
            std::ranges::copy(self.view.margins<fixed()>(row, weights.data()), &margins[at * lanes]);
        });
        return to_python(std::move(margins));
    });

    module.def("l2_normalize_rows", [](const SparseArrays& sparse, const Vector<float>& scales, size_t threads) {
        return to_python(run_released(threads, l2_normalize_rows, cells_of(sparse), view(scales)));
    });
    nb::class_<Owning<Weights>> matrix(module, "Weights");
    matrix.def("__init__", [](Owning<Weights>* self, const SparseArrays& sparse, size_t outputs) {
        reject_if(outputs == 0, "the weights have no outputs");
        new (self) Owning<Weights>{sparse, {}, Weights(cells_of(sparse), outputs)};
    });
    matrix.def("multiply", [](const Owning<Weights>& self, const SparseArrays& sparse, bool squared, size_t threads) {
        return to_python(run_released(threads, &Weights::multiply, self.view, cells_of(sparse), squared));
    });
}

}  // namespace lexarray

#include "bindings/module.hpp"
#include "neural/pooled_convolution.hpp"
#include "neural/pooled_lstm.hpp"

namespace lexarray {
namespace {

using Arrays = std::vector<Array2d<float>>;

bool has_shape(const Array2d<float>& array, size_t rows, size_t columns) {
    return array.shape(0) == rows && array.shape(1) == columns;
}

// Checks a batch's arrays, and keeps them for the backward pass.
class PooledLayer {
public:
    void forward(const RowArrays& texts, const Arrays& arrays, const Array2d<float>& maxima, bool for_backward,
                 bool bfloat16, size_t threads) {
        has_records_ = false, texts_ = texts, arrays_ = arrays;
        multiply_ = bfloat16 ? simd::active().networks.multiply_bfloat16 : simd::active().networks.multiply;
        bug_if(arrays.size() != 3 && !is_lstm(), "a layer has three or four arrays");
        const LayerInput in = input();
        const size_t units = is_lstm() ? arrays[3].shape(1) : in.width / 3;
        columns_ = is_lstm() ? in.width / 4 : units;
        const bool has_width = is_lstm()
                                   ? arrays[3].shape(0) == in.width && (in.width == 4 * units || in.width == 8 * units)
                                   : in.width == 3 * units;
        bug_if(!units || !in.dim || (units | in.dim) % simd::row_multiple || !has_width ||
                   !has_shape(arrays[1], in.width, in.dim) || !has_shape(arrays[2], 1, in.width) ||
                   !has_shape(maxima, in.texts.rows(), columns_),
               "the arrays do not fit one layer");
        require_below(in.texts.values, in.tokens);
        run_released(threads, [&](ThreadPool& pool) {
            if (is_lstm()) return lstm_.forward(in, arrays[3].data(), units, for_backward, maxima.data(), pool);
            convolution_.forward(in, maxima.data(), pool);
        });
        has_records_ = for_backward;
    }

    void backward(const Array2d<float>& by_maxima, const Arrays& gradients, size_t threads) {
        bug_if(!has_records_ || gradients.size() != arrays_.size(), "there was no forward pass with these arrays");
        const LayerInput in = input();
        bool fits = has_shape(by_maxima, in.texts.rows(), columns_);
        for (size_t at = 0; at < arrays_.size(); ++at)
            fits &= has_shape(gradients[at], arrays_[at].shape(0), arrays_[at].shape(1));
        bug_if(!fits, "the gradients do not fit the layer");
        const LayerGradients out{gradients[0].data(), gradients[1].data(), gradients[2].data()};
        run_released(threads, [&](ThreadPool& pool) {
            if (is_lstm())
                return lstm_.backward(in, arrays_[3].data(), by_maxima.data(), out, gradients[3].data(), pool);
            convolution_.backward(in, by_maxima.data(), out, pool);
        });
    }

private:
    bool is_lstm() const { return arrays_.size() == 4; }
    LayerInput input() const {
        const auto &vectors = arrays_[0], &weights = arrays_[1];
        return {view(texts_),     vectors.data(),   weights.data(),   arrays_[2].data(),
                vectors.shape(0), vectors.shape(1), weights.shape(0), multiply_};
    }

    RowArrays texts_;
    Arrays arrays_;
    simd::Multiply multiply_ = nullptr;
    size_t columns_ = 0;
    bool has_records_ = false;
    PooledLstm lstm_;
    PooledConvolution convolution_;
};

}  // namespace

void bind_neural(nb::module_& module) {
    nb::class_<PooledLayer>(module, "PooledLayer")
        .def(nb::init<>())
        .def("forward", &PooledLayer::forward, "texts"_a, "arrays"_a.noconvert(), "maxima"_a.noconvert(),
             "for_backward"_a, "bfloat16"_a, "threads"_a)
        .def("backward", &PooledLayer::backward, "by_maxima"_a.noconvert(), "gradients"_a.noconvert(), "threads"_a);
}

}  // namespace lexarray

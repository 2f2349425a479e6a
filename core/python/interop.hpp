// Arrays and long calls, between Python and the core.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "base/buffer.hpp"
#include "base/crew.hpp"
#include "base/ragged.hpp"

namespace lexarray {

namespace nb = nanobind;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> view(const Vector<T>& array) {
    return {array.data(), array.size()};
}

// Python sees ids as int32, with -1 for none.
inline std::span<const uint32_t> view_ids(const Vector<int32_t>& array) {
    return {reinterpret_cast<const uint32_t*>(array.data()), array.size()};
}

inline Ragged view_ragged(const Vector<int32_t>& values, const Vector<int64_t>& offsets) {
    return {view_ids(values), view(offsets)};
}

// Hands the buffer's memory to a NumPy array of `As`, uncopied.
template <class As, class T>
nb::object to_numpy(Buffer<T>&& buffer) {
    const size_t size = buffer.size() * sizeof(T) / sizeof(As);
    T* data = buffer.release();
    const nb::capsule owner(data, [](void* memory) noexcept { std::free(memory); });
    return nb::cast(nb::ndarray<nb::numpy, As, nb::ndim<1>>(data, {size}, owner));
}

inline nb::object owned(PyObject* result) {
    if (!result) throw nb::python_error();
    return nb::steal(result);
}

inline void check_signals() {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Runs work(crew) without the GIL. Ctrl-C stops it.
template <class Work>
auto released(size_t threads, Work work) {
    Crew crew(threads, [] {
        const nb::gil_scoped_acquire held;
        check_signals();
    });
    const nb::gil_scoped_release free;
    return work(crew);
}

}  // namespace lexarray

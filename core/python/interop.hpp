// Arrays and long calls, between Python and the core.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "base/indexing.hpp"
#include "python/gil.hpp"

namespace lexarray {

namespace nb = nanobind;

template <class T>
using AnyVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// An argument whose values are aligned; see its caster below.
template <class T>
struct Vector : AnyVector<T> {};

using Ids = Vector<int32_t>;
using Offsets = Vector<int64_t>;
template <class T>
using Grid = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
// A column of a table that lexarray made itself, and that is therefore aligned.
template <class T>
using Column = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu>;

template <class T>
Strided<T> view_column(const Column<T>& column) {
    return {column.data(), column.size(), ptrdiff_t(column.stride(0))};
}

template <class T>
std::span<const T> view(const Vector<T>& array) {
    return {array.data(), array.size()};
}

// Python sees ids as int32, with -1 for none.
inline std::span<const uint32_t> view_ids(const Vector<int32_t>& array) {
    return {reinterpret_cast<const uint32_t*>(array.data()), array.size()};
}

inline Ragged view_ragged(const Vector<int32_t>& values, const Vector<int64_t>& offsets) {
    return Ragged::checked(view_ids(values), view(offsets));
}

// Hands the buffer's memory to a NumPy array of `As`, uncopied.
template <class As, class T>
nb::object to_numpy(Buffer<T>&& buffer) {
    const size_t size = buffer.size() * sizeof(T) / sizeof(As);
    buffer.shrink_to_fit();
    auto held = std::make_unique<Buffer<T>>(std::move(buffer));
    const nb::capsule owner(held.get(), [](void* memory) noexcept { delete static_cast<Buffer<T>*>(memory); });
    return nb::cast(nb::ndarray<nb::numpy, As, nb::ndim<1>>(held.release()->data(), {size}, owner));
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
    Crew crew(threads, [] { with_gil(check_signals); });
    const WithoutGil free;
    return work(crew);
}

}  // namespace lexarray

// An array that was unpickled in place, as Dask does, may start at any address. Such an array is copied.
template <class T>
struct nanobind::detail::type_caster<lexarray::Vector<T>> {
    using Caster = make_caster<lexarray::AnyVector<T>>;
    NB_TYPE_CASTER(lexarray::Vector<T>, Caster::Name)

    bool from_python(handle source, auto flags, cleanup_list* cleanup) noexcept {
        Caster caster;
        if (!caster.from_python(source, flags, cleanup)) return false;
        if (caster.value.size() != 0 && reinterpret_cast<uintptr_t>(caster.value.data()) % alignof(T) != 0) {
            const object copy = steal(PyObject_CallMethod(source.ptr(), "copy", nullptr));
            if (!copy.is_valid()) PyErr_Clear();
            if (!copy.is_valid() || !caster.from_python(copy, flags, cleanup)) return false;
        }
        value = {std::move(caster.value)};
        return true;
    }
};

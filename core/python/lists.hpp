// Converts between flat arrays and the lists of lists that the Keras API uses.
#pragma once

#include "arrays/padding.hpp"
#include "python/interop.hpp"

namespace lexarray {

// Returns each row as a list of objects[id], leaving out those that are `skip`.
inline nb::object rows_of_objects(const Ragged& ids, const nb::tuple& objects, nb::handle skip) {
    const PausedCollector paused;
    nb::list rows;
    Buffer<PyObject*> kept;
    const size_t known = objects.size();
    for (size_t row = 0; row < ids.rows(); ++row) {
        kept.resize(ids.row(row).size() + 1);
        size_t size = 0;
        for (const uint32_t id : ids.row(row)) {
            if (id >= known) throw std::out_of_range("an id has no object");
            kept[size] = PyTuple_GET_ITEM(objects.ptr(), id);
            size += kept[size] != skip.ptr();
        }
        const nb::object list = steal_or_throw(PyList_New(Py_ssize_t(size)));
        for (size_t at = 0; at < size; ++at) PyList_SET_ITEM(list.ptr(), Py_ssize_t(at), Py_NewRef(kept[at]));
        rows.append(list);
        if (row % 4096 == 0) check_signals();
    }
    return rows;
}

// Returns false unless every row is a list and every kept item is an int that fits in int32.
inline bool pad_lists(const nb::tuple& rows, const Padding& padding, int32_t* out) {
    bool plain = true;
    for (size_t row = 0; plain && row < rows.size(); ++row, out += padding.length) {
        PyObject* list = PyTuple_GET_ITEM(rows.ptr(), Py_ssize_t(row));
        if (!PyList_CheckExact(list)) return false;
        const auto id_at = [&](size_t at) {
            PyObject* item = PyList_GET_ITEM(list, Py_ssize_t(at));
            int overflow = 1;
            const long long value = PyLong_CheckExact(item) ? PyLong_AsLongLongAndOverflow(item, &overflow) : 0;
            plain &= overflow == 0 && value == int32_t(value);
            return value;
        };
        padding.write(size_t(PyList_GET_SIZE(list)), id_at, out);
    }
    return plain;
}

}  // namespace lexarray

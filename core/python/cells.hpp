// Splits the lines of a table that are whole, well-formed rows. Python does the rest, and all that this does.
#pragma once

#include <vector>

#include "python/strings.hpp"

namespace lexarray {

class CellSplitter {
public:
    // With `strict`, a cell that holds a quote must be quoted.
    CellSplitter(Py_UCS4 delimiter, bool quotes, bool strict)
        : delimiter_(delimiter), quotes_(quotes), strict_(strict) {}

    // Appends (first + at, cells) for each line from `at` on, and returns where it stopped.
    size_t add_rows(const nb::list& lines, size_t at, size_t end, size_t first, nb::list& rows) {
        for (end = std::min(end, lines.size()); at < end; ++at) {
            const nb::object line = lines[at];
            nb::list cells;
            if (!split(line.ptr(), Py_ssize_t(text_of(line).size), cells)) break;
            rows.append(nb::make_tuple(first + at, cells));
        }
        return at;
    }

private:
    bool split(PyObject* line, Py_ssize_t size, nb::list& cells) {
        const auto is = [&](Py_ssize_t at, Py_UCS4 point) { return PyUnicode_READ_CHAR(line, at) == point; };
        const auto next = [&](Py_UCS4 point, Py_ssize_t from, Py_ssize_t to) {
            const Py_ssize_t found = PyUnicode_FindChar(line, point, from, to, 1);
            return found < 0 ? to : found;
        };
        while (size > 0 && (is(size - 1, '\r') || is(size - 1, '\n'))) --size;
        if (size == 0) return true;
        if (is(0, 0xFEFF)) return false;
        for (Py_ssize_t start = 0, end; start <= size; start = end + 1) {
            if (!quotes_ || start == size || !is(start, '"')) {
                end = next(delimiter_, start, size);
                if (strict_ && next('"', start, end) < end) return false;
                cells.append(owned(PyUnicode_Substring(line, start, end)));
                continue;
            }
            undoubled_.clear();
            for (end = next('"', ++start, size); end + 1 < size && is(end + 1, '"'); end = next('"', start, size)) {
                keep(line, start, end + 1);
                start = end + 2;
            }
            if (end == size || (end + 1 < size && !is(end + 1, delimiter_))) return false;
            cells.append(cell_ending(line, start, end++));
        }
        return true;
    }

    void keep(PyObject* line, Py_ssize_t start, Py_ssize_t end) {
        const auto* data = static_cast<const char*>(PyUnicode_DATA(line));
        undoubled_.insert(undoubled_.end(), data + start * PyUnicode_KIND(line), data + end * PyUnicode_KIND(line));
    }

    nb::object cell_ending(PyObject* line, Py_ssize_t start, Py_ssize_t end) {
        if (undoubled_.empty()) return owned(PyUnicode_Substring(line, start, end));
        keep(line, start, end);
        const int width = int(PyUnicode_KIND(line));
        return owned(PyUnicode_FromKindAndData(width, undoubled_.data(), Py_ssize_t(undoubled_.size()) / width));
    }

    Py_UCS4 delimiter_;
    bool quotes_, strict_;
    std::vector<char> undoubled_;
};

}  // namespace lexarray

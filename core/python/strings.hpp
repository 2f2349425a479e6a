// Conversions between Python's strings and the core's texts.
#pragma once

#include "python/interop.hpp"
#include "words/text.hpp"

namespace lexarray {

[[gnu::always_inline]] inline Text text_of(nb::handle string) {
    PyObject* object = string.ptr();
    if (!PyUnicode_Check(object)) throw nb::type_error("expected a str");
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(object) != 0) throw nb::python_error();
#endif
    // Asking Python for UTF-8 instead would leave a second copy of every text attached to it.
    const int width = int(PyUnicode_KIND(object));
    const auto form = PyUnicode_IS_ASCII(object) ? Text::Form::ascii
                      : width == 1               ? Text::Form::latin1
                      : width == 2               ? Text::Form::ucs2
                                                 : Text::Form::ucs4;
    return {PyUnicode_DATA(object), size_t(PyUnicode_GET_LENGTH(object)), form};
}

inline nb::object string_of(std::string_view utf8) {
    // Python's decoder starts out as ASCII and reallocates twice for Hangul; this allocates once.
    if (uint32_t points[64]; utf8.size() <= std::size(points)) {
        Cursor<uint8_t, true> cursor(Text{utf8.data(), utf8.size(), Text::Form::utf8});
        uint32_t* end = points;
        while (cursor.at < cursor.end) *end++ = cursor.next();
        if (std::find(points, end, invalid_char) == end)
            return steal_or_throw(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, points, end - points));
    }
    return steal_or_throw(PyUnicode_DecodeUTF8(utf8.data(), Py_ssize_t(utf8.size()), "surrogatepass"));
}

inline void append_utf8(nb::handle string, Buffer<uint8_t>& bytes) {
    const Text text = text_of(string);
    uint8_t* out = bytes.make_room(text.size * 4 + 1);
    with_cursor(text, [&](auto cursor) {
        while (cursor.at < cursor.end) out = write_utf8(cursor.next(), out);
    });
    bytes.set_end(out);
}

}  // namespace lexarray

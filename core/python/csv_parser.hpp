// Parses delimited text into lists of Python strings. lexarray.base.csv_parser describes the dialect's options.
#pragma once

#include "python/strings.hpp"

namespace lexarray {

class CsvParser {
public:
    struct Dialect {
        Py_UCS4 delimiter, ending;
        std::optional<Py_UCS4> escape;
        bool quotes, trims_spaces, strict, only_with_quotes;
    };
    // Mirrors lexarray.base.csv_parser._Status.
    enum Status { ok, misquoted, unclosed };

    // `convert_bom_row` converts the cells of a row that starts with a byte-order mark.
    CsvParser(Dialect dialect, Py_ssize_t max_row_size, nb::callable convert_bom_row)
        : dialect_(dialect), max_row_size_(max_row_size), convert_bom_row_(std::move(convert_bom_row)) {}

    // Appends the line and the cells of some rows from `start` on, and stops before a bad one. `text` contains complete
    // lines. Returns why it stopped, the position and line of the next row, and how far it has read.
    std::tuple<int, Py_ssize_t, size_t, Py_ssize_t> parse(const nb::str& text, Py_ssize_t start, size_t line,
                                                          nb::list& lines, nb::list& rows) {
        plain_width = 0;
        text_ = text.ptr();
        size_ = Py_ssize_t(text_of(text).size);
        bug_if(start < 0 || start > size_, "the start lies outside the text");
        const PausedCollector paused;
        for (size_t count = 0; start < size_ && count < max_rows; ++count) {
            if (dialect_.only_with_quotes) {
                const Py_ssize_t quote = find('"', start, size_);
                for (Py_ssize_t end; (end = find(dialect_.ending, start, quote)) < quote; ++line) start = end + 1;
                if (quote == size_) return {ok, size_, line, size_};
            }
            const bool has_bom = is(start, 0xFEFF);
            nb::list cells;
            if (const Status status = parse_row(start + has_bom, cells); status != ok)
                return {status, start, line, line_end_};
            lines.append(line);
            rows.append(has_bom && cells.size() ? convert_bom_row_(cells) : nb::object(cells));
            const bool is_plain =
                !has_bom && (count == 0 || cells.size() == plain_width) && cells.size() && !is_blank(cells[0]);
            plain_width = is_plain ? cells.size() : 0;
            line += lines_;
            start = std::min(line_end_ + 1, size_);
        }
        return {ok, start, line, start};
    }

    // The width of the last call's rows, if it is the same for all and none starts with a blank cell or a byte-order
    // mark. Otherwise 0.
    size_t plain_width = 0;

private:
    static constexpr size_t max_rows = 4096;

    static bool is_blank(nb::handle cell) {
        for (Py_ssize_t at = 0; at < PyUnicode_GET_LENGTH(cell.ptr()); ++at)
            if (!Py_UNICODE_ISSPACE(PyUnicode_READ_CHAR(cell.ptr(), at))) return false;
        return true;
    }

    bool is(Py_ssize_t at, Py_UCS4 point) const { return at < size_ && PyUnicode_READ_CHAR(text_, at) == point; }

    // Returns `to` if the character is not found.
    Py_ssize_t find(Py_UCS4 point, Py_ssize_t from, Py_ssize_t to) const {
        const Py_ssize_t found = from < to ? PyUnicode_FindChar(text_, point, from, to, 1) : -1;
        return found < 0 ? to : found;
    }

    // The end of the current line without its CRs, but not before `from`.
    Py_ssize_t content_end(Py_ssize_t from) const {
        Py_ssize_t end = line_end_;
        while (end > from && (is(end - 1, '\r') || is(end - 1, '\n'))) --end;
        return end;
    }

    Status parse_row(Py_ssize_t start, nb::list& cells) {
        const Py_ssize_t limit = std::min(size_, start + max_row_size_);
        line_end_ = find(dialect_.ending, start, size_);
        lines_ = 1;
        Py_ssize_t row_end = content_end(start);
        if (row_end == start) return ok;
        for (Py_ssize_t end;; start = end + 1) {
            if (dialect_.trims_spaces && cells.size())
                while (start < row_end && is(start, ' ')) ++start;
            if (!dialect_.quotes || !is(start, '"')) {
                end = find(dialect_.delimiter, start, row_end);
                if (dialect_.strict && find('"', start, end) < end) return misquoted;
                cells.append(plain_cell(start, end));
                if (end == row_end) return ok;
                continue;
            }
            if ((end = closing_quote(start + 1, limit)) >= limit) {
                line_end_ = limit;
                return unclosed;
            }
            cells.append(without_escapes(start + 1, end++));
            if (line_end_ < end) {
                for (; line_end_ < end; ++lines_) line_end_ = find(dialect_.ending, line_end_ + 1, size_);
                row_end = content_end(end);
            }
            if (is(end, dialect_.delimiter)) continue;
            while (end < row_end && (is(end, ' ') || is(end, '\r') || is(end, '\n'))) ++end;
            return end == row_end ? ok : misquoted;
        }
    }

    // Returns `limit` or more if there is none. Also records the escapes, and the first quote of each doubled quote.
    Py_ssize_t closing_quote(Py_ssize_t at, Py_ssize_t limit) {
        escapes_.clear();
        for (Py_ssize_t quote = -1; at < limit;) {
            if (quote < at) quote = find('"', at, limit);
            const Py_ssize_t found = dialect_.escape ? find(*dialect_.escape, at, quote) : quote;
            const bool escapes_next = is(found + 1, '"') || (found < quote && is(found + 1, *dialect_.escape));
            if (found == quote && !escapes_next) return quote;
            if (escapes_next) escapes_.push_back(found);
            at = found + 1 + escapes_next;
        }
        return at;
    }

    nb::object plain_cell(Py_ssize_t start, Py_ssize_t end) {
        while (dialect_.trims_spaces && start < end && is(start, ' ')) ++start;
        while (dialect_.trims_spaces && start < end && is(end - 1, ' ')) --end;
        escapes_.clear();
        if (dialect_.escape)
            for (Py_ssize_t at = start; (at = find(*dialect_.escape, at, end)) + 1 < end; ++at)
                if (is(at + 1, '"')) escapes_.push_back(at);
        return without_escapes(start, end);
    }

    nb::object without_escapes(Py_ssize_t start, Py_ssize_t end) {
        if (escapes_.empty()) return steal_or_throw(PyUnicode_Substring(text_, start, end));
        const auto* data = static_cast<const char*>(PyUnicode_DATA(text_));
        const int width = int(PyUnicode_KIND(text_));
        kept_.clear();
        escapes_.push_back(end);
        for (const Py_ssize_t escape : escapes_) {
            kept_.insert(kept_.end(), data + start * width, data + escape * width);
            start = escape + 1;
        }
        return steal_or_throw(PyUnicode_FromKindAndData(width, kept_.data(), Py_ssize_t(kept_.size()) / width));
    }

    Dialect dialect_;
    Py_ssize_t max_row_size_;
    nb::callable convert_bom_row_;

    PyObject* text_ = nullptr;  // during `parse`
    Py_ssize_t size_ = 0, line_end_ = 0;
    size_t lines_ = 0;  // of the current row
    std::vector<Py_ssize_t> escapes_;
    std::vector<char> kept_;
};

}  // namespace lexarray

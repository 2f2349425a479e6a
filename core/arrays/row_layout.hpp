// Rows of special tokens around one or two texts: how they are joined, truncated and padded.
#pragma once

#include "base/ragged.hpp"

namespace lexarray {

// A row has five parts: start tokens, the first text, middle tokens, the second text and end tokens.
class RowLayout {
public:
    static constexpr size_t part_count = 5;
    using Parts = std::array<std::span<const uint32_t>, part_count>;

    // `first_lengths` has the length of each row's first text. Without it, there is no second text.
    RowLayout(Ragged ids, size_t start, size_t middle, size_t end,
              std::optional<std::span<const int64_t>> first_lengths)
        : ids_(ids), start_(start), middle_(middle), end_(end), first_lengths_(first_lengths) {
        reject_if(first_lengths && first_lengths->size() != ids.rows(), "the pairs do not match the rows");
    }

    size_t rows() const { return ids_.rows(); }

    // Returns the parts of a row after truncation, which shortens the longer text first.
    Parts parts(size_t index, size_t length = SIZE_MAX, bool keeps_end = false) const {
        const std::span<const uint32_t> row = ids_.row(index);
        const size_t special = start_ + middle_ + end_;
        reject_if(std::min(row.size(), length) < special, "a row is too short for its special tokens");
        const size_t total = row.size() - special, first = first_lengths_ ? size_t((*first_lengths_)[index]) : total;
        reject_if(first > total, "the pairs do not match the rows");
        const auto [first_kept, second_kept] = longest_first(first, total - first, length - special);
        const auto text = [&](size_t begin, size_t size, size_t kept) {
            return row.subspan(keeps_end ? begin + size - kept : begin, kept);
        };
        return {row.first(start_), text(start_, first, first_kept), row.subspan(start_ + first, middle_),
                text(start_ + first + middle_, total - first, second_kept), row.last(end_)};
    }

private:
    // If both are shortened, an odd position goes to the one that was longer, or else to the second.
    static std::pair<size_t, size_t> longest_first(size_t first, size_t second, size_t room) {
        if (first + second <= room) return {first, second};
        const size_t shorter = std::min({first, second, room / 2});
        return first > second ? std::pair(room - shorter, shorter) : std::pair(shorter, room - shorter);
    }

    Ragged ids_;
    size_t start_, middle_, end_;
    std::optional<std::span<const int64_t>> first_lengths_;
};

inline size_t size_of(const RowLayout::Parts& parts) {
    return parts[0].size() + parts[1].size() + parts[2].size() + parts[3].size() + parts[4].size();
}

// Matrices of `length` columns. The mask and the type ids are optional, and must be zero on entry.
template <class Cell>
struct PaddedRows {
    // `types` has the type id of each special token and of each text, in the row's order, and then that of padding.
    void write(const RowLayout& layout, bool pads_left, bool keeps_end, int32_t fill, std::string_view types,
               ThreadPool& pool) const {
        for (size_t row = 0; row < layout.rows(); ++row) {
            const RowLayout::Parts parts = layout.parts(row, length, keeps_end);
            const size_t size = size_of(parts), padding = length - size;
            const size_t first = row * length + (pads_left ? padding : 0),
                         first_pad = pads_left ? row * length : first + size;
            Cell* out = ids + first;
            for (const auto part : parts)
                for (const uint32_t id : part) *out++ = Cell(int32_t(id));
            std::fill_n(ids + first_pad, padding, fill);
            if (mask) std::fill_n(mask + first, size, 1);
            if (type_ids) write_types(parts, types, type_ids + first);
            if (type_ids && types.back()) std::fill_n(type_ids + first_pad, padding, uint8_t(types.back()));
            if (row % 256 == 255) pool.poll();
        }
    }

    size_t length;
    Cell *ids, *mask = nullptr, *type_ids = nullptr;

private:
    static void write_types(const RowLayout::Parts& parts, std::string_view types, Cell* out) {
        reject_if(types.size() != parts[0].size() + parts[2].size() + parts[4].size() + 3, "malformed type ids");
        const auto* type = reinterpret_cast<const uint8_t*>(types.data());
        for (size_t at = 0; at < parts.size(); ++at)
            if (at % 2 == 1) {
                out = std::fill_n(out, parts[at].size(), *type++);
            } else {
                out = std::copy_n(type, parts[at].size(), out);
                type += parts[at].size();
            }
    }
};

// Joins rows of single texts into pairs. It replaces their start and end tokens with its own.
struct PairJoiner {
    // Also returns the length of each first text.
    std::pair<IdRows, Buffer<int64_t>> join(const Ragged& firsts, const Ragged& seconds) const {
        reject_if(firsts.rows() != seconds.rows(), "the pairs do not match the rows");
        const RowLayout first(firsts, single_start, 0, single_end, {}),
            second(seconds, single_start, 0, single_end, {});
        IdRows rows;
        Buffer<int64_t> first_lengths(first.rows());
        rows.offsets.reserve(first.rows() + 1);
        rows.values.reserve(firsts.total() + seconds.total() +
                            first.rows() * (start.size() + middle.size() + end.size()));
        for (size_t row = 0; row < first.rows(); ++row, rows.end_row()) {
            const RowLayout::Parts parts{start, first.parts(row)[1], middle, second.parts(row)[1], end};
            for (const auto part : parts) rows.values.append(part.data(), part.size());
            first_lengths[row] = int64_t(parts[1].size());
        }
        return {std::move(rows), std::move(first_lengths)};
    }

    size_t single_start, single_end;  // how many tokens a single text has around it
    std::vector<uint32_t> start, middle, end;
};

}  // namespace lexarray

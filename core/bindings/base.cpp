#include "bindings/module.hpp"
#include "files/json_field.hpp"
#include "python/csv_parser.hpp"
#include "simd/kernels.hpp"

namespace lexarray {

void bind_base(nb::module_& module) {
    nb::class_<Collector>(module, "Collector");
    nb::class_<IdRows> rows(module, "IdRows");
    rows.def("renumber", [](IdRows& self, const Ids& new_ids, size_t threads) {
        run_released(threads, renumber, std::span(self.values.data(), self.values.size()), view(new_ids));
    });
    rows.def("take_boundaries", [](IdRows& self) { return to_python(std::exchange(self.boundaries, {})); });
    rows.def("take", [](IdRows& self) {
        IdRows taken = std::exchange(self, {});
        return to_python(taken.values, taken.offsets);
    });

    nb::class_<CsvParser> parser(module, "CsvParser");
    parser.def("__init__",
               [](CsvParser* self, Py_UCS4 delimiter, Py_UCS4 ending, int escape, bool quotes, bool trims_spaces,
                  bool strict, bool only_with_quotes, Py_ssize_t max_row_size, nb::callable convert_bom_row) {
                   const auto given = escape < 0 ? std::nullopt : std::optional(Py_UCS4(escape));
                   new (self) CsvParser({delimiter, ending, given, quotes, trims_spaces, strict, only_with_quotes},
                                        max_row_size, std::move(convert_bom_row));
               });
    parser.def("parse", &CsvParser::parse).def_ro("plain_width", &CsvParser::plain_width);

    module.def("read_json_field", [](const nb::bytes& block, size_t start, const nb::bytes& key) {
        const std::string_view rest = view(block).substr(start), name = view(key);
        JsonField field;
        const size_t size = run_released(1, [&](ThreadPool&) { return field.read(rest, name); });
        const auto [bytes, offsets] = to_python(field.bytes, field.offsets);
        return nb::make_tuple(bytes, offsets, start + size, field.lines);
    });

    module.def("count_char", [](const nb::str& text, Py_UCS4 point) {
        return with_cursor(text_of(text), [=](auto cursor) {
            size_t count = 0;
            // Counting a block in the width of its characters lets the compiler use all lanes of a vector.
            while (cursor.at < cursor.end) {
                std::remove_cvref_t<decltype(*cursor.at)> in_block = 0, wanted = point;
                for (const auto* end = cursor.at + std::min<ptrdiff_t>(cursor.end - cursor.at, 224); cursor.at < end;
                     ++cursor.at)
                    in_block += *cursor.at == wanted;
                count += wanted == point ? in_block : 0;
            }
            return count;
        });
    });

    module.def("gather", threaded<Column<int64_t>, Ids>(gather<int64_t>), "values"_a.noconvert(), "indices"_a,
               "threads"_a);
    module.def("gather", threaded<Column<double>, Ids>(gather<double>), "values"_a.noconvert(), "indices"_a,
               "threads"_a);
    module.def("indices_between", threaded<Column<int64_t>, double, double>(indices_between));
    module.def("invert_ids", threaded<Ids, size_t>(invert_ids));

    module.def("parallel_seconds", [] { return double(ThreadPool::parallel_nanoseconds) / 1e9; });
    module.def("instruction_sets", [] {
        std::vector<std::string> names;
        for (auto kernels = simd::available(); *kernels; ++kernels) names.emplace_back((*kernels)->name);
        return names;
    });
    module.def("use_instruction_set", [](const std::string& name) {
        for (auto kernels = simd::available(); *kernels; ++kernels)
            if (name == (*kernels)->name) return simd::activate(**kernels);
        throw std::invalid_argument("this processor cannot run " + name);
    });
}

}  // namespace lexarray

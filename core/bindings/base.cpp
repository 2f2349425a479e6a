#include "bindings/module.hpp"
#include "python/csv_parser.hpp"
#include "simd/kernels.hpp"

namespace lexarray {
namespace {

template <class T>
void bind_gather(nb::module_& module) {
    module.def(
        "gather",
        [](const Column<T>& values, const Ids& places, size_t threads) {
            return to_numpy<T>(
                released(threads, [&](Crew& crew) { return gathered(view_column(values), view_ids(places), crew); }));
        },
        "values"_a.noconvert(), "places"_a, "threads"_a);
}

void bind_indexing(nb::module_& module) {
    bind_gather<int64_t>(module);
    bind_gather<double>(module);
    module.def("places_within", [](const Column<int64_t>& values, double least, double most, size_t threads) {
        return to_numpy<int32_t>(
            released(threads, [&](Crew& crew) { return places_within(view_column(values), least, most, crew); }));
    });
    module.def("places_of", [](const Ids& ids, size_t size, size_t threads) {
        return to_numpy<int32_t>(released(threads, [&](Crew& crew) { return places_of(view_ids(ids), size, crew); }));
    });
}

void bind_instruction_sets(nb::module_& module) {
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

}  // namespace

void bind_base(nb::module_& module) {
    nb::class_<Collector>(module, "Collector");
    nb::class_<IdRows>(module, "IdRows")
        .def("renumber",
             [](IdRows& rows, const Ids& new_ids, size_t threads) {
                 released(threads, [&](Crew& crew) {
                     renumber({rows.values.data(), rows.values.size()}, view_ids(new_ids), crew);
                 });
             })
        .def("take_seams", [](IdRows& rows) { return to_numpy<int64_t>(std::exchange(rows.seams, {})); })
        .def("take", [](IdRows& rows) {
            IdRows taken = std::exchange(rows, {});
            return std::pair(to_numpy<int32_t>(std::move(taken.values)), to_numpy<int64_t>(std::move(taken.offsets)));
        });
    module.def("seconds_together", [] { return double(Crew::time_together) / 1e9; });
    nb::class_<CsvParser>(module, "CsvParser")
        .def("__init__",
             [](CsvParser* self, Py_UCS4 delimiter, Py_UCS4 ending, int escape, bool quotes, bool spaced, bool strict,
                Py_ssize_t max_row_size, nb::callable marked) {
                 const auto given = escape < 0 ? std::nullopt : std::optional(Py_UCS4(escape));
                 new (self)
                     CsvParser({delimiter, ending, given, quotes, spaced, strict}, max_row_size, std::move(marked));
             })
        .def("parse", &CsvParser::parse);
    bind_indexing(module);
    bind_instruction_sets(module);
}

}  // namespace lexarray

#include "bindings/module.hpp"
#include "python/strings.hpp"
#include "words/ranking.hpp"

namespace lexarray {
namespace {

void add_packed(TokenTable& table, const nb::bytes& packed, std::span<const uint32_t> hidden) {
    std::string_view rest(packed.c_str(), packed.size());
    const auto count = size_t(std::count(rest.begin(), rest.end(), char(gap_byte)));
    table.reserve(table.size() + count);
    const auto next_key = [&](size_t) {
        const std::string_view token = rest.substr(0, rest.find(char(gap_byte)));
        rest.remove_prefix(token.size() + 1);
        return Key::of(token);
    };
    table.visit(count, next_key, [&](size_t, Key key, uint32_t hash) {
        std::binary_search(hidden.begin(), hidden.end(), table.size()) ? table.add_hidden(key)
                                                                       : void(table.add(key, hash));
    });
}

}  // namespace

void bind_tables(nb::module_& module) {
    module.def("pack", [](const nb::list& tokens) {
        Buffer<uint8_t> bytes;
        for (const nb::handle token : tokens) {
            append_utf8(token, bytes);
            bytes.push_back(gap_byte);
        }
        return owned(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), Py_ssize_t(bytes.size())));
    });

    nb::class_<TokenTable>(module, "TokenTable")
        .def(nb::init<>())
        .def("__len__", &TokenTable::size)
        .def("add_packed", [](TokenTable& table, const nb::bytes& packed,
                              const std::vector<uint32_t>& hidden) { add_packed(table, packed, hidden); })
        .def("add_all",
             [](TokenTable& table, const TokenTable& other) {
                 return to_numpy<int32_t>(released(1, [&](Crew& crew) { return table.add_all(other, crew); }));
             })
        .def("append",
             [](TokenTable& table, const TokenTable& other, const Ids& ids, size_t threads) {
                 require_below(view_ids(ids), other.size());
                 released(threads, [&](Crew& crew) { table.append(other, view_ids(ids), crew); });
             })
        .def(
            "packed",
            [](const TokenTable& table, const std::optional<Ids>& ids) {
                if (ids) require_below(view_ids(*ids), table.size());
                std::string bytes;
                for (size_t at = 0; at < (ids ? ids->size() : table.size()); ++at)
                    bytes.append(table.token(ids ? view_ids(*ids)[at] : at)).push_back(char(gap_byte));
                return owned(PyBytes_FromStringAndSize(bytes.data(), Py_ssize_t(bytes.size())));
            },
            "ids"_a.none() = nb::none())
        .def("tokens",
             [](const TokenTable& table, const Ids& ids) {
                 require_below(view_ids(ids), table.size());
                 nb::list tokens;
                 for (const uint32_t id : view_ids(ids)) {
                     table.fetch(view_ids(ids)[std::min(tokens.size() + 8, ids.size() - 1)]);
                     tokens.append(string_of(table.token(id)));
                     if (tokens.size() % 65536 == 0) check_signals();
                 }
                 return tokens;
             })
        .def("find",
             [](const TokenTable& table, const nb::str& token) {
                 Buffer<uint8_t> bytes;
                 append_utf8(token, bytes);
                 return int32_t(table.find(Key::of({reinterpret_cast<const char*>(bytes.data()), bytes.size()})));
             })
        .def("find_all",
             [](const TokenTable& table, const TokenTable& other, size_t threads) {
                 return to_numpy<int32_t>(released(threads, [&](Crew& crew) { return table.find_all(other, crew); }));
             })
        .def(
            "rank",
            [](const TokenTable& table, const Ids& ids, const std::optional<Column<int64_t>>& counts, size_t threads) {
                require_below(view_ids(ids), std::min(table.size(), counts ? counts->size() : table.size()));
                const auto by = counts ? view_column(*counts) : Strided<int64_t>();
                return to_numpy<int32_t>(
                    released(threads, [&](Crew& crew) { return Ranking::of(table, view_ids(ids), by, crew); }));
            },
            "ids"_a, "counts"_a.none(), "threads"_a);
}

}  // namespace lexarray

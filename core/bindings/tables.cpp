#include "bindings/module.hpp"
#include "python/segments.hpp"
#include "python/strings.hpp"
#include "words/token_sorter.hpp"

namespace lexarray {

static void add_packed(TokenTable& table, const nb::bytes& packed, const std::vector<uint32_t>& hidden) {
    std::string_view rest = view(packed);
    const auto count = size_t(std::count(rest.begin(), rest.end(), char(gap_byte)));
    table.reserve(table.size() + count);
    const auto next_key = [&](size_t) {
        const std::string_view token = rest.substr(0, rest.find(char(gap_byte)));
        rest.remove_prefix(token.size() + 1);
        return Key::of(token);
    };
    table.visit(count, next_key, [&](size_t, Key key, uint32_t hash) {
        if (std::ranges::binary_search(hidden, table.size())) return table.add_hidden(key);
        table.add(key, hash);
    });
}

void bind_tables(nb::module_& module) {
    module.def("pack", [](const nb::list& tokens) {
        Buffer<uint8_t> bytes;
        for (const nb::handle token : tokens) {
            append_utf8(token, bytes);
            bytes.push_back(gap_byte);
        }
        return steal_or_throw(
            PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), Py_ssize_t(bytes.size())));
    });

    nb::class_<TokenTable> table(module, "TokenTable");
    table.def(nb::init<>()).def("__len__", &TokenTable::size).def("add_packed", add_packed);
    table.def("add_all", [](TokenTable& self, const TokenTable& other) {
        return to_python(run_released(1, &TokenTable::add_all, self, other));
    });
    table.def("append", [](TokenTable& self, const TokenTable& other, const Ids& ids, size_t threads) {
        require_below(view(ids), other.size());
        run_released(threads, &TokenTable::append, self, other, view(ids));
    });
    const auto packed = [](const TokenTable& self, const std::optional<Ids>& ids) {
        if (ids) require_below(view(*ids), self.size());
        std::string bytes;
        for (size_t at = 0; at < (ids ? ids->size() : self.size()); ++at)
            bytes.append(self.token(ids ? view(*ids)[at] : at)).push_back(char(gap_byte));
        return steal_or_throw(PyBytes_FromStringAndSize(bytes.data(), Py_ssize_t(bytes.size())));
    };
    table.def("packed", packed, "ids"_a.none() = nb::none());
    table.def("tokens", [](const TokenTable& self, const Ids& ids) {
        require_below(view(ids), self.size());
        nb::list tokens;
        for (const uint32_t id : view(ids)) {
            self.prefetch_entry(view(ids)[std::min(tokens.size() + 8, ids.size() - 1)]);
            tokens.append(string_of(self.token(id)));
            if (tokens.size() % 65536 == 0) check_signals();
        }
        return tokens;
    });
    table.def("find", [](const TokenTable& self, const nb::str& token) {
        Buffer<uint8_t> bytes;
        append_utf8(token, bytes);
        return int32_t(self.find(Key::of({reinterpret_cast<const char*>(bytes.data()), bytes.size()})));
    });
    table.def("find_all", threaded<TokenTable, TokenTable>(&TokenTable::find_all));
    const auto rank = [](const TokenTable& self, const Ids& ids, const std::optional<Column<int64_t>>& counts,
                         size_t threads) {
        require_below(view(ids), std::min(self.size(), counts ? counts->size() : self.size()));
        return to_python(
            run_released(threads, TokenSorter::of, self, view(ids), view(counts).value_or(StridedView<int64_t>())));
    };
    table.def("rank", rank, "ids"_a, "counts"_a.none(), "threads"_a);

    const auto make_rules = [](SentenceRules* self, const Ids& kinds, const TokenTable& words, const Ids& roles) {
        bug_if(kinds.size() != SentenceRules::last_char + 1, "malformed table of kinds");
        const auto copy = [](const Ids& flags) { return std::vector(view(flags).begin(), view(flags).end()); };
        new (self) SentenceRules{copy(kinds), words, copy(roles)};
    };
    nb::class_<SentenceRules>(module, "SentenceRules")
        .def("__init__", make_rules, nb::keep_alive<1, 3>())
        .def("find", sentences_of);
    module.def("substrings", substrings);
}

}  // namespace lexarray

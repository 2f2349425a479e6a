#include "bindings/module.hpp"
#include "korean/morphemes.hpp"

namespace lexarray {
namespace {

using namespace korean;
using GivenPattern = std::pair<size_t, std::vector<std::pair<std::string, uint8_t>>>;

// Keeps alive the arrays that the model points into.
struct ModelWithArrays {
    Vector<uint32_t> script_starts;
    Vector<uint8_t> script_kinds;
    Vector<int8_t> ngrams, pairs;
    Vector<int16_t> links;
    size_t tags;
    Model model;
};

void check(const Model& model, size_t tags) {
    const auto require = [](bool condition) { reject_if(!condition, "the Korean model's arrays are inconsistent"); };
    const Scripts& scripts = model.scripts;
    require(!scripts.starts.empty() && scripts.starts[0] == 0 && scripts.starts.size() == scripts.kinds.size());
    require(std::ranges::is_sorted(scripts.starts) && std::ranges::max(scripts.kinds) < uint8_t(Script::url));
    require(model.ngrams.weights.size() >= 4 && std::has_single_bit(model.ngrams.weights.size()));
    require(model.pairs.empty() || model.pairs.size() == size_t{1} << pair_bits);
    require(model.links.size() == model.classes * model.classes && model.limits.beam >= 0 &&
            model.limits.margin <= UINT16_MAX);
    require(tags < OutputRules::no_tag && model.first_user_entry >= Dictionary::unknowns);
    for (size_t id = 0; id < model.dictionary.size(); ++id) {
        const Entry& entry = model.dictionary[id];
        require(std::max(entry.left, entry.right) < model.classes);
        require(id >= Dictionary::unknowns || std::max(entry.left, entry.right) < model.limits.plain_classes);
    }
    for (const Pattern& pattern : model.patterns)
        for (const Morpheme& morpheme : pattern.morphemes) require(morpheme.tag < tags);
}

}  // namespace

void bind_korean(nb::module_& module) {
    nb::class_<ModelWithArrays> korean_model(module, "KoreanModel");
    korean_model.def("__init__", [](ModelWithArrays* self, const Vector<uint32_t>& starts, const Vector<uint8_t>& kinds,
                                    const Vector<int16_t>& fields, const Vector<uint8_t>& sizes,
                                    const Vector<uint16_t>& chars, const std::vector<GivenPattern>& given,
                                    const Vector<int8_t>& ngrams, const Vector<int8_t>& pairs,
                                    const Vector<int16_t>& links, std::tuple<size_t, int32_t, int32_t> limits,
                                    bool has_all_addresses, size_t classes, size_t first_user_entry, size_t tags) {
        std::vector<Pattern> patterns;
        for (const auto& [dropped, morphemes] : given) {
            patterns.push_back({dropped, {}});
            for (const auto& [form, tag] : morphemes) patterns.back().morphemes.push_back({form, tag});
        }
        const Scripts scripts{view(starts), view(kinds), has_all_addresses};
        Dictionary dictionary(view(fields), view(sizes), view(chars), patterns);
        const auto [plain_classes, beam, margin] = limits;
        Model model{scripts,         std::move(dictionary),         patterns,    {view(ngrams)},
                    view(pairs),     {plain_classes, beam, margin}, view(links), classes,
                    first_user_entry};
        check(model, tags);
        new (self) ModelWithArrays{starts, kinds, ngrams, pairs, links, tags, std::move(model)};
    });

    const auto init = [](MorphemeSplitter* self, const ModelWithArrays& wrapped, std::vector<uint8_t> roles,
                         std::vector<uint8_t> joins, std::vector<std::string> suffixes,
                         std::vector<uint8_t> address_tags, bool symbols, bool stop_stems, bool only_marked,
                         size_t min_length, TokenTable& stop_words, bool as_spans) {
        const auto is_tag = [&](uint8_t tag) { return tag < wrapped.tags || tag == OutputRules::no_tag; };
        reject_if(roles.size() != wrapped.tags || suffixes.size() != wrapped.tags ||
                      joins.size() != wrapped.tags * wrapped.tags || !std::ranges::all_of(joins, is_tag) ||
                      address_tags.size() != size_t(Address::mention) + 1 ||
                      std::ranges::max(address_tags) >= wrapped.tags,
                  "the tables do not fit the tags");
        new (self) MorphemeSplitter(wrapped.model, {roles, joins, suffixes, address_tags, symbols, stop_stems,
                                                    only_marked, min_length, std::exchange(stop_words, {}), as_spans});
    };
    nb::class_<MorphemeSplitter, Splitter> splitter(module, "MorphemeSplitter");
    splitter.def("__init__", init, nb::keep_alive<1, 2>());
    splitter.def("split", [](MorphemeSplitter& self, const nb::bytes& words, size_t threads) {
        Buffer<uint8_t> pieces;
        Buffer<uint32_t> counts;
        run_released(threads, &Splitter::split, self, view(words), pieces, counts);
        return std::pair(nb::bytes(pieces.data(), pieces.size()), to_python(std::move(counts)));
    });
    splitter.def("choose", [](MorphemeSplitter& self, const Ids& counts, const RowArrays& words, size_t threads) {
        auto [sizes, chosen] =
            run_released(threads, choose_analyses, view(counts), view(words), self.context_weights());
        return to_python(sizes, chosen);
    });
}

}  // namespace lexarray

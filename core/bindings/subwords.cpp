
#include "bindings/module.hpp"
#include "python/short_texts.hpp"
#include "subwords/character_map.hpp"
#include "subwords/learning.hpp"
#include "subwords/splitter.hpp"

namespace lexarray {
namespace {

using namespace subwords;
using Numbers = std::vector<uint32_t>;

std::u32string letters_in(const nb::str& text) {
    Buffer<char32_t> letters;
    append(text_of(text), letters);
    return {letters.begin(), letters.end()};
}

std::u32string converted(const nb::str& text) { return letters_in(text); }
decltype(auto) converted(const auto& argument) { return view(argument); }

// An __init__ that takes `Parameters` from Python, and converts them for the class's constructor.
template <class Class, class... Parameters>
void construct(Class* self, const Parameters&... arguments) {
    new (self) Class(converted(arguments)...);
}

}  // namespace

void bind_subwords(nb::module_& module) {
    nb::class_<Pattern>(module, "Pattern")
        .def("__init__", [](Pattern* self, const std::vector<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>>& given,
                            const std::vector<Numbers>& sets) {
            std::vector<Pattern::Step> steps;
            for (const auto& [op, set, first, second] : given) steps.push_back({Pattern::Op(op), set, first, second});
            new (self) Pattern(std::move(steps), std::vector<CharSet>(sets.begin(), sets.end()));
        });

    nb::class_<Rewrite>(module, "Rewrite");
    nb::class_<Respell, Rewrite>(module, "Respell").def("__init__", construct<Respell, Numbers, nb::bytes>);
    nb::class_<NormalForm, Rewrite>(module, "NormalForm")
        .def("__init__", construct<NormalForm, Numbers, Numbers, nb::bytes, Vector<uint32_t>, Vector<uint32_t>>);
    nb::class_<Replace, Rewrite>(module, "Replace")
        .def("__init__", construct<Replace, std::shared_ptr<Pattern>, nb::str, bool>);
    nb::class_<Strip, Rewrite>(module, "Strip").def("__init__", construct<Strip, Numbers, Numbers, uint8_t>);
    nb::class_<Prepend, Rewrite>(module, "Prepend").def("__init__", construct<Prepend, nb::str, bool, uint8_t>);
    nb::class_<CharacterMap, Rewrite>(module, "CharacterMap")
        .def("__init__", construct<CharacterMap, nb::bytes, std::shared_ptr<Pattern>, Numbers>)
        .def("begins_key",
             [](const CharacterMap& map, const nb::str& text) { return map.begins_key(letters_in(text)); });
    nb::class_<Rewriting>(module, "Rewriting")
        .def("__init__", construct<Rewriting, std::vector<std::shared_ptr<Rewrite>>, Numbers>)
        .def("apply", [](const Rewriting& self, const nb::str& text) {
            Rewriting::Scratch scratch;
            Matching work;
            return string_of(utf8_of(self.apply(letters_in(text), Place::start, scratch, work)));
        });

    nb::class_<Model>(module, "SubwordModel");
    nb::class_<WholeWords, Model>(module, "WholeWords").def("__init__", construct<WholeWords, nb::bytes, int32_t>);
    nb::class_<WordPiece, Model>(module, "WordPiece")
        .def("__init__", construct<WordPiece, nb::bytes, int32_t, nb::str, size_t>);
    nb::class_<Unigram, Model>(module, "Unigram")
        .def("__init__", construct<Unigram, nb::bytes, int32_t, Ids, Vector<double>>);
    nb::class_<Merging, Model>(module, "Merging")
        .def("__init__", construct<Merging, nb::bytes, int32_t, Ids, Ids, nb::str, nb::str, bool, bool>);

    module.def("sole_texts", [](const IdRows& texts, const TokenTable& words) {
        return to_python(released(1, sole_texts, texts.view(), words));
    });
    module.def("learn_merges", [](const TokenTable& words, const Column<int64_t>& counts, const Ids& sole,
                                  const TokenTable& taken, std::string prefix, size_t room, int64_t min_count,
                                  size_t longest) {
        bug_if(counts.size() != words.size() || sole.size() != words.size() || min_count < 1, "the counts do not fit");
        MergeLearner::Learned learned = released(1, [&](Crew& crew) {
            return MergeLearner(taken, {prefix, room, min_count, longest}, crew).learn(words, view(counts), view(sole));
        });
        return std::pair(nb::bytes(learned.tokens.data(), learned.tokens.size()), to_python(std::move(learned.merges)));
    });

    nb::class_<AddedTokens>(module, "AddedTokens")
        .def("__init__", construct<AddedTokens, nb::bytes, Numbers, std::vector<uint8_t>, Numbers, Numbers>);
    nb::class_<Tokenizer> tokenizer(module, "Tokenizer");
    tokenizer.def("__init__", [](Tokenizer* self, std::shared_ptr<AddedTokens> typed, const Rewriting& normalizer,
                                 std::shared_ptr<AddedTokens> normalized, const Rewriting& marker,
                                 const std::vector<std::tuple<std::shared_ptr<Pattern>, uint8_t, bool>>& given,
                                 const nb::str& byte_letters, std::shared_ptr<Model> model) {
        std::vector<Split> splits;
        for (const auto& [pattern, behavior, inverted] : given)
            splits.push_back({pattern, Split::Behavior(behavior), inverted});
        const std::u32string letters = letters_in(byte_letters);
        bug_if(!letters.empty() && letters.size() != 256, "malformed byte letters");
        new (self) Tokenizer{typed, normalizer, normalized, marker, splits, letters, model};
    });
    tokenizer.def("endings", [](const Tokenizer& self, Numbers blank, Numbers clinging) {
        return to_numpy<uint8_t>(self.endings(CharSet(blank), CharSet(clinging)));
    });

    nb::class_<ShortTexts>(module, "ShortTexts")
        .def(nb::init<const Tokenizer&, size_t, const PostProcessor&>(), nb::keep_alive<1, 2>())
        .def("one", &ShortTexts::one, "text"_a.none())
        .def("few", &ShortTexts::few, "texts"_a.none());

    nb::class_<SubwordSplitter, Splitter>(module, "SubwordSplitter")
        .def(nb::init<const Tokenizer&, const TokenTable&, bool>(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("number", [](SubwordSplitter& self, const nb::bytes& words, size_t threads) {
            Buffer<uint32_t> ids, counts;
            released(threads, &Splitter::number, self, view(words), ids, counts);
            return to_python(ids, counts);
        });
}

}  // namespace lexarray

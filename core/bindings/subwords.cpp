
#include "bindings/module.hpp"
#include "python/short_texts.hpp"
#include "subwords/character_map.hpp"
#include "subwords/learning.hpp"
#include "subwords/splitter.hpp"

namespace lexarray {
namespace {

using namespace subwords;
using Numbers = std::vector<uint32_t>;
using Steps = std::vector<std::shared_ptr<Rewrite>>;

std::string_view bytes_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::u32string letters_in(const nb::str& text) {
    Buffer<char32_t> letters;
    append(text_of(text), letters);
    return {letters.begin(), letters.end()};
}

Numbers numbers_of(const Ids& ids) { return {view_ids(ids).begin(), view_ids(ids).end()}; }

void bind_rewrites(nb::module_& module) {
    nb::class_<Pattern>(module, "Pattern")
        .def("__init__", [](Pattern* self, const std::vector<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>>& given,
                            const std::vector<Numbers>& sets) {
            std::vector<Pattern::Step> steps;
            for (const auto& [op, set, first, second] : given) steps.push_back({Pattern::Op(op), set, first, second});
            new (self) Pattern(std::move(steps), std::vector<CharSet>(sets.begin(), sets.end()));
        });

    nb::class_<Rewrite>(module, "Rewrite");
    nb::class_<Respell, Rewrite>(module, "Respell")
        .def("__init__", [](Respell* self, Numbers touched, const nb::bytes& entries) {
            new (self) Respell(CharSet(touched), bytes_of(entries));
        });
    nb::class_<NormalForm, Rewrite>(module, "NormalForm")
        .def("__init__", [](NormalForm* self, Numbers touched, Numbers decomposed, const nb::bytes& entries,
                            const Vector<uint32_t>& ranks, const Vector<uint32_t>& compositions) {
            new (self)
                NormalForm(CharSet(touched), CharSet(decomposed), bytes_of(entries), view(ranks), view(compositions));
        });
    nb::class_<Replace, Rewrite>(module, "Replace")
        .def("__init__", [](Replace* self, std::shared_ptr<Pattern> pattern, const nb::str& content, bool surrounds) {
            new (self) Replace(std::move(pattern), letters_in(content), surrounds);
        });
    nb::class_<Strip, Rewrite>(module, "Strip")
        .def("__init__", [](Strip* self, Numbers left, Numbers right, uint8_t from) {
            new (self) Strip(CharSet(left), CharSet(right), Place(from));
        });
    nb::class_<Prepend, Rewrite>(module, "Prepend")
        .def("__init__", [](Prepend* self, const nb::str& prefix, bool once, uint8_t from) {
            new (self) Prepend(letters_in(prefix), once, Place(from));
        });
    nb::class_<CharacterMap, Rewrite>(module, "CharacterMap")
        .def("__init__",
             [](CharacterMap* self, const nb::bytes& map, std::shared_ptr<Pattern> grapheme, Numbers joining) {
                 new (self) CharacterMap(bytes_of(map), std::move(grapheme), CharSet(joining));
             })
        .def("begins_key",
             [](const CharacterMap& map, const nb::str& text) { return map.begins_key(letters_in(text)); });

    nb::class_<Rewriting>(module, "Rewriting")
        .def("__init__",
             [](Rewriting* self, Steps steps, Numbers touched) { new (self) Rewriting(steps, CharSet(touched)); })
        .def("apply", [](const Rewriting& self, const nb::str& text) {
            Rewriting::Scratch scratch;
            Matching work;
            return string_of(utf8_of(self.apply(letters_in(text), Place::start, scratch, work)));
        });
}

void bind_models(nb::module_& module) {
    nb::class_<Model>(module, "SubwordModel");
    nb::class_<WholeWords, Model>(module, "WholeWords")
        .def("__init__", [](WholeWords* self, const nb::bytes& tokens, int32_t unknown) {
            new (self) WholeWords(bytes_of(tokens), uint32_t(unknown));
        });
    nb::class_<WordPiece, Model>(module, "WordPiece")
        .def("__init__",
             [](WordPiece* self, const nb::bytes& tokens, int32_t unknown, const nb::str& prefix, size_t longest) {
                 new (self) WordPiece(bytes_of(tokens), uint32_t(unknown), letters_in(prefix), longest);
             });
    nb::class_<Unigram, Model>(module, "Unigram")
        .def("__init__", [](Unigram* self, const nb::bytes& tokens, int32_t unknown, const Ids& byte_ids,
                            const Vector<double>& scores) {
            new (self) Unigram(bytes_of(tokens), uint32_t(unknown), numbers_of(byte_ids), view(scores));
        });
    nb::class_<Merging, Model>(module, "Merging")
        .def("__init__",
             [](Merging* self, const nb::bytes& tokens, int32_t unknown, const Ids& byte_ids, const Ids& merges,
                const nb::str& prefix, const nb::str& suffix, bool fuses_unknown, bool prefers_whole) {
                 new (self) Merging(bytes_of(tokens), uint32_t(unknown), numbers_of(byte_ids), view_ids(merges),
                                    {letters_in(prefix), letters_in(suffix), fuses_unknown, prefers_whole});
             });

    module.def("sole_texts", [](const IdRows& texts, const TokenTable& words) {
        return to_numpy<int32_t>(released(1, [&](Crew& crew) { return sole_texts(texts.view(), words, crew); }));
    });
    module.def("learn_merges",
               [](const TokenTable& words, const Column<int64_t>& counts, const Ids& sole, const TokenTable& taken,
                  std::string prefix, size_t room, int64_t min_count, size_t longest) {
                   if (counts.size() != words.size() || sole.size() != words.size() || min_count < 1)
                       throw std::invalid_argument("the counts do not fit");
                   MergeLearner::Learned learned = released(1, [&](Crew& crew) {
                       return MergeLearner(taken, {prefix, room, min_count, longest}, crew)
                           .learn(words, view_column(counts), view_ids(sole));
                   });
                   return std::pair(nb::bytes(learned.tokens.data(), learned.tokens.size()),
                                    to_numpy<int32_t>(std::move(learned.merges)));
               });
}

}  // namespace

void bind_subwords(nb::module_& module) {
    bind_rewrites(module);
    bind_models(module);

    nb::class_<AddedTokens>(module, "AddedTokens")
        .def("__init__", [](AddedTokens* self, const nb::bytes& tokens, Numbers ids, std::vector<uint8_t> flags,
                            Numbers spaces, Numbers word_letters) {
            new (self) AddedTokens(bytes_of(tokens), ids, flags, CharSet(spaces), CharSet(word_letters));
        });

    nb::class_<Tokenizer>(module, "Tokenizer")
        .def("__init__",
             [](Tokenizer* self, std::shared_ptr<AddedTokens> typed, const Rewriting& normalizer,
                std::shared_ptr<AddedTokens> normalized, const Rewriting& marker,
                const std::vector<std::tuple<std::shared_ptr<Pattern>, uint8_t, bool>>& given,
                const nb::str& byte_letters, std::shared_ptr<Model> model) {
                 std::vector<Split> splits;
                 for (const auto& [pattern, behavior, inverted] : given)
                     splits.push_back({pattern, Split::Behavior(behavior), inverted});
                 const std::u32string letters = letters_in(byte_letters);
                 if (!letters.empty() && letters.size() != 256) throw std::invalid_argument("malformed byte letters");
                 new (self) Tokenizer{typed, normalizer, normalized, marker, splits, letters, model};
             })
        .def("endings", [](const Tokenizer& self, Numbers blank, Numbers clinging) {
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
            released(threads, [&](Crew& crew) { self.number(bytes_of(words), ids, counts, crew); });
            return std::pair(to_numpy<int32_t>(std::move(ids)), to_numpy<int32_t>(std::move(counts)));
        });
}

}  // namespace lexarray

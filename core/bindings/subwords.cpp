#include "bindings/module.hpp"
#include "python/strings.hpp"
#include "subwords/bpe_trainer.hpp"
#include "subwords/character_map.hpp"
#include "subwords/locator.hpp"
#include "subwords/match_splitter.hpp"

namespace lexarray {
namespace {

using namespace subwords;
using UInts = std::vector<uint32_t>;

std::u32string chars_in(const nb::str& text) {
    Buffer<char32_t> chars;
    append(text_of(text), chars);
    return {chars.begin(), chars.end()};
}

std::u32string converted(const nb::str& text) { return chars_in(text); }
decltype(auto) converted(const auto& argument) { return view(argument); }

// An __init__ that takes `Parameters` from Python, and converts them for the class's constructor.
template <class Class, class... Parameters>
void construct(Class* self, const Parameters&... arguments) {
    new (self) Class(converted(arguments)...);
}

using GivenSplits = std::vector<std::tuple<std::shared_ptr<Pattern>, uint8_t, bool>>;

std::vector<Split> splits_of(const GivenSplits& given) {
    std::vector<Split> splits;
    for (const auto& [pattern, behavior, inverted] : given)
        splits.push_back({pattern, Split::Behavior(behavior), inverted});
    return splits;
}

}  // namespace

void bind_subwords(nb::module_& module) {
    nb::class_<Pattern>(module, "Pattern")
        .def("__init__", [](Pattern* self, const std::vector<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>>& given,
                            const std::vector<UInts>& sets) {
            std::vector<Pattern::Step> steps;
            for (const auto& [op, set, first, second] : given) steps.push_back({Pattern::Op(op), set, first, second});
            new (self) Pattern(std::move(steps), std::vector<CharSet>(sets.begin(), sets.end()));
        });

    nb::class_<NormalizerStep>(module, "NormalizerStep");
    nb::class_<ReplaceChars, NormalizerStep>(module, "ReplaceChars")
        .def("__init__", construct<ReplaceChars, UInts, nb::bytes>);
    nb::class_<NormalForm, NormalizerStep>(module, "NormalForm")
        .def("__init__", construct<NormalForm, UInts, UInts, nb::bytes, Vector<uint32_t>, Vector<uint32_t>>);
    nb::class_<Replace, NormalizerStep>(module, "Replace")
        .def("__init__", construct<Replace, std::shared_ptr<Pattern>, nb::str, uint8_t>);
    nb::class_<Strip, NormalizerStep>(module, "Strip").def("__init__", construct<Strip, UInts, UInts, uint8_t>);
    nb::class_<Prepend, NormalizerStep>(module, "Prepend").def("__init__", construct<Prepend, nb::str, bool, uint8_t>);
    nb::class_<CharacterMap, NormalizerStep>(module, "CharacterMap")
        .def("__init__", construct<CharacterMap, nb::bytes, std::shared_ptr<Pattern>, UInts>)
        .def("begins_key", [](const CharacterMap& map, const nb::str& text) { return map.begins_key(chars_in(text)); });
    nb::class_<Normalizer>(module, "Normalizer")
        .def("__init__", construct<Normalizer, std::vector<std::shared_ptr<NormalizerStep>>, UInts>)
        .def("apply", [](const Normalizer& self, const nb::str& text) {
            Normalizer::Scratch scratch;
            MatchState state;
            return string_of(utf8_of(self.apply(chars_in(text), Origin::start, scratch, state)));
        });

    nb::class_<Model>(module, "SubwordModel");
    nb::class_<WordLevel, Model>(module, "WordLevel").def("__init__", construct<WordLevel, nb::bytes, int32_t>);
    nb::class_<WordPiece, Model>(module, "WordPiece")
        .def("__init__", construct<WordPiece, nb::bytes, int32_t, nb::str, size_t>);
    nb::class_<Unigram, Model>(module, "Unigram")
        .def("__init__", construct<Unigram, nb::bytes, int32_t, Ids, Vector<double>>);
    nb::class_<Bpe, Model>(module, "Bpe")
        .def("__init__", construct<Bpe, nb::bytes, int32_t, Ids, Ids, nb::str, nb::str, bool, bool>);

    nb::class_<MatchSplitter, Splitter>(module, "MatchSplitter").def(nb::init<std::shared_ptr<Pattern>>());
    module.def("find_single_texts", [](const IdRows& texts, const TokenTable& words) {
        return to_python(run_released(1, find_single_texts, texts.view(), words));
    });
    module.def("learn_merges", [](const TokenTable& words, const Column<int64_t>& counts, const Ids& single_texts,
                                  const TokenTable& reserved, std::string prefix, const nb::str& byte_chars,
                                  size_t max_tokens, int64_t min_count, size_t max_bytes) {
        bug_if(counts.size() != words.size() || single_texts.size() != words.size() || min_count < 1,
               "counts do not match words");
        const BpeTrainer::Options options{prefix, chars_in(byte_chars), max_tokens, min_count, max_bytes};
        bug_if(options.byte_chars.size() != (prefix.empty() ? 256 : 0), "malformed byte characters");
        BpeTrainer::Result result = run_released(1, [&](ThreadPool& pool) {
            return BpeTrainer(reserved, options, pool).learn(words, view(counts), view(single_texts));
        });
        return std::pair(nb::bytes(result.tokens.data(), result.tokens.size()), to_python(std::move(result.merges)));
    });

    nb::class_<AddedTokens>(module, "AddedTokens")
        .def("__init__", construct<AddedTokens, nb::bytes, UInts, std::vector<uint8_t>, UInts, UInts>);
    nb::class_<Tokenizer> tokenizer(module, "Tokenizer");
    tokenizer.def("__init__", [](Tokenizer* self, std::shared_ptr<AddedTokens> raw, const Normalizer& normalizer,
                                 std::shared_ptr<AddedTokens> normalized, const Normalizer& word_marker,
                                 const GivenSplits& splits, const nb::str& byte_chars, const GivenSplits& byte_splits,
                                 std::shared_ptr<Model> model) {
        const std::u32string chars = chars_in(byte_chars);
        bug_if(!chars.empty() && chars.size() != 256, "malformed byte characters");
        new (self) Tokenizer{
            raw, normalizer, normalized, word_marker, splits_of(splits), chars, splits_of(byte_splits), model};
    });
    tokenizer.def("chunk_ends", [](const Tokenizer& self, UInts blank, UInts combining) {
        return to_numpy<uint8_t>(self.chunk_ends(CharSet(blank), CharSet(combining)));
    });

    nb::class_<SubwordSplitter, Splitter>(module, "SubwordSplitter")
        .def(nb::init<const Tokenizer&, const TokenTable&, bool>(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("map_ids", [](SubwordSplitter& self, const nb::bytes& words, size_t threads) {
            Buffer<uint32_t> ids, counts;
            run_released(threads, &Splitter::map_ids, self, view(words), ids, counts);
            return to_python(ids, counts);
        });

    const auto init_locator = [](Locator* self, const Tokenizer& tokenizer, const TokenTable& tokens, bool chunks,
                                 bool continues_words, UInts trimmed, bool has_prefix_space) {
        new (self) Locator(tokenizer, tokens, {chunks, continues_words, CharSet(trimmed), has_prefix_space});
    };
    nb::class_<Locator, Splitter>(module, "Locator")
        .def("__init__", init_locator, nb::keep_alive<1, 2>())
        .def("locate", [](Locator& self, const nb::bytes& words, SpanRows& rows, size_t threads) {
            run_released(threads, [&](ThreadPool& pool) {
                IdRows records;
                Buffer<uint32_t> counts;
                self.map_ids(view(words), records.values, counts, pool);
                for (const uint32_t count : counts) records.offsets.push_back(records.offsets.back() + count);
                rows.add(records.view(), 0, pool);
            });
        });
}

}  // namespace lexarray

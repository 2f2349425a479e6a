#include "bindings/module.hpp"
#include "python/short_texts.hpp"
#include "words/snowball.hpp"
#include "words/span_records.hpp"
#include "words/token_counter.hpp"

namespace lexarray {

void bind_passes(nb::module_& module) {
    nb::class_<CharTable>(module, "CharTable").def(nb::init<>());

    nb::class_<Scheme> schemes(module, "Scheme");
    schemes.def("__init__", [](Scheme* self, std::shared_ptr<CharTable> char_table, uint8_t mode, size_t shortest,
                               size_t longest, size_t min_length, TokenTable& stop_words,
                               const std::optional<std::pair<Vector<uint8_t>, Vector<uint8_t>>>& chunk_ends) {
        reject_if(shortest < 1 || mode > uint8_t(Scheme::SplitMode::partial_query) ||
                      chunk_ends.has_value() != (mode == uint8_t(Scheme::SplitMode::chunks)),
                  "malformed scheme");
        Chunks chunks = chunk_ends ? Chunks(view(chunk_ends->first), view(chunk_ends->second)) : Chunks();
        new (self) Scheme{char_table,       Scheme::SplitMode(mode),
                          shortest,         longest,
                          min_length,       StopWords(std::exchange(stop_words, {})),
                          std::move(chunks)};
    });

    nb::class_<IdMapper> mapper(module, "IdMapper");
    mapper.def_prop_ro("width", &IdMapper::width);
    mapper.def("id_of", [](IdMapper& mapper, const nb::str& token) {
        Buffer<uint8_t> bytes;
        append_utf8(token, bytes);
        bytes.make_room(16);
        const Span span{0, uint32_t(bytes.size())};
        uint32_t id;
        mapper.open(ThreadPool(1));
        mapper.map_ids(bytes.data(), {&span, 1}, &id, 0);
        mapper.close();
        return int32_t(id);
    });
    nb::class_<InterningMapper, IdMapper>(module, "InterningMapper")
        .def(nb::init<>())
        .def("take_table", &InterningMapper::take_table);
    nb::class_<LookupMapper, IdMapper>(module, "LookupMapper")
        .def(nb::init<const TokenTable&, int32_t>(), nb::keep_alive<1, 2>());
    nb::class_<HashingMapper, IdMapper>(module, "HashingMapper").def(nb::init<uint32_t, uint32_t, bool>());

    nb::class_<PythonBatch>(module, "Batch")
        .def(nb::init<size_t, size_t, size_t>())
        .def("__len__", &PythonBatch::rows)
        .def("is_full", &PythonBatch::is_full)
        .def("strings", &PythonBatch::strings)
        .def("pull", &PythonBatch::pull)
        .def("borrow",
             [](PythonBatch& batch, nb::object owner, const Vector<uint8_t>& validity, const Vector<uint8_t>& index,
                size_t width, const std::vector<Vector<uint8_t>>& data, size_t first, size_t last) {
                 std::vector<std::span<const uint8_t>> buffers;
                 for (const auto& buffer : data) buffers.push_back(view(buffer));
                 batch.borrow(std::move(owner), view(validity), view(index), width, buffers, first, last);
             });

    nb::class_<TokenCounter, Collector>(module, "TokenCounter")
        .def(nb::init<>())
        .def_ro("texts", &TokenCounter::total_texts)
        .def_ro("empty_texts", &TokenCounter::empty_texts)
        .def_ro("tokens", &TokenCounter::total_tokens)
        .def("take", [](TokenCounter& self, size_t width, size_t threads) {
            return to_numpy<int64_t>(run_released(threads, &TokenCounter::take, self, width));
        });
    nb::class_<SpanRows, Collector>(module, "SpanRows")
        .def(nb::init<std::vector<uint32_t>, std::vector<uint32_t>>())
        .def("take", [](SpanRows& self) {
            IdRows ids = std::exchange(self.ids, {});
            return nb::make_tuple(to_python(std::move(ids.values)), to_python(std::move(ids.offsets)),
                                  to_python(std::move(self.spans)), to_python(std::move(self.word_ids)),
                                  to_python(std::move(self.word_counts)));
        });
    module.def("expand", threaded<RowArrays, RowArrays>(expand));
    module.def(
        "stem", [](const Snowball::Functions& functions, std::string language, const nb::bytes& words, size_t threads) {
            const Buffer<uint8_t> stems =
                run_released(threads, &Snowball::stem, Snowball(functions, language), view(words));
            return steal_or_throw(
                PyBytes_FromStringAndSize(reinterpret_cast<const char*>(stems.data()), Py_ssize_t(stems.size())));
        });
    nb::class_<Splitter>(module, "Splitter");
    nb::class_<PythonSplitter, Splitter>(module, "PythonSplitter")
        .def(nb::init<nb::callable, nb::object>(), "function"_a, "load_weights"_a.none() = nb::none());

    nb::class_<PostProcessor>(module, "PostProcessor")
        .def(nb::init<std::vector<uint32_t>, std::vector<uint32_t>>())
        .def("apply", threaded<PostProcessor, RowArrays>(&PostProcessor::apply));

    nb::class_<WordCache>(module, "WordCache").def(nb::init<size_t>()).def_prop_ro("nbytes", &WordCache::bytes);

    const auto init_steps = [](PassSteps* self, const Scheme& scheme, Splitter* splitter, bool splits_only_hangul,
                               WordCache& splitter_cache, bool caches_ids, IdMapper& mapper, Splitter* subwords,
                               WordCache& subword_cache, const PostProcessor& post_processor, uint8_t part) {
        bug_if(subwords && dynamic_cast<InterningMapper*>(&mapper), "a subword model's ids cannot be interned");
        new (self) PassSteps{scheme, splitter, splits_only_hangul, splitter_cache, caches_ids,
                             mapper, subwords, subword_cache,      post_processor, Scanner::Part(part)};
    };
    nb::class_<PassSteps>(module, "PassSteps")
        .def("__init__", init_steps, "scheme"_a, "splitter"_a.none(), "splits_only_hangul"_a, "splitter_cache"_a,
             "caches_ids"_a, "mapper"_a, "subwords"_a.none(), "subword_cache"_a, "post_processor"_a, "part"_a,
             nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 5>(), nb::keep_alive<1, 7>(),
             nb::keep_alive<1, 8>(), nb::keep_alive<1, 9>());

    nb::class_<ShortTexts>(module, "ShortTexts")
        .def(nb::init<const PassSteps&, size_t, nb::object, nb::object>(), nb::keep_alive<1, 2>())
        .def("encode_one", &ShortTexts::encode_one, "text"_a.none())
        .def("encode_to_arrays", &ShortTexts::encode_to_arrays, "texts"_a.none())
        .def("encode_pairs", &ShortTexts::encode_pairs, "firsts"_a.none(), "seconds"_a.none(), "joiner"_a)
        .def("encode_list", &ShortTexts::encode_list, "texts"_a.none(), "collector"_a.none());

    const auto init = [](Pass* self, const PassSteps& steps, Collector* collector, bool keeps_ids) {
        bug_if(dynamic_cast<TokenCounter*>(collector) && dynamic_cast<LookupMapper*>(&steps.mapper),
               "TokenCounter cannot count a LookupMapper's ids");
        new (self) Pass(steps, collector, keeps_ids);
    };
    nb::class_<Pass> pass(module, "Pass");
    pass.def("__init__", init, "steps"_a, "collector"_a.none(), "keeps_ids"_a, nb::keep_alive<1, 2>(),
             nb::keep_alive<1, 3>());
    pass.def("run", [](Pass& self, nb::handle batches, nb::handle page, nb::handle clean, size_t threads) {
        PythonBatchSource source(batches, *self.scheme().char_table, page, clean);
        run_released(threads, &Pass::run, self, source);
    });
    pass.def("finish", &Pass::finish);
}

}  // namespace lexarray

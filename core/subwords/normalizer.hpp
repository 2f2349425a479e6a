// The normalizer and its steps, which rewrite a text before it is split into words.
#pragma once

#include "subwords/pair_map.hpp"
#include "subwords/pattern.hpp"

namespace lexarray::subwords {

// Where a segment of text begins: at a space inside a text, after an added token, or at the start of the text.
enum class Origin : uint8_t { inside, after_token, start };

// What a step writes. If offsets are needed, that includes the source of each character: its index in the step's input.
struct StepOutput {
    // The characters that were appended since the last call all come from one character.
    void come_from(size_t source) const {
        if (sources) sources->resize(chars.size(), uint32_t(source));
    }

    void copy(Chars text, size_t begin, size_t end) const {
        append(text.substr(begin, end - begin), chars);
        for (size_t at = begin; sources && at < end; ++at) sources->push_back(uint32_t(at));
    }

    // Hugging Face tokenizers gives each character the number of input characters that it uses up, and then assigns
    // sources in order. This does the same, if `sources` has those numbers. `skipped` input characters precede them.
    void counts_to_sources(size_t skipped = 0) const {
        for (size_t at = 0, used = skipped; sources && at < sources->size(); ++at) {
            uint32_t& count = (*sources)[at];
            used += std::exchange(count, uint32_t(count > 0 || used == 0 ? used : used - 1));
        }
    }

    Buffer<char32_t>& chars;
    Buffer<uint32_t>* sources;
};

class NormalizerStep {
public:
    virtual ~NormalizerStep() = default;
    // Returns the new text: either a substring of `text`, or the contents of `out`, which is empty on entry.
    virtual Chars apply(Chars text, Origin origin, StepOutput out, MatchState& state) const = 0;
};

// Replaces single characters.
class ReplaceChars : public NormalizerStep {
public:
    // Each packed entry is a character followed by its replacement.
    ReplaceChars(CharSet affected, std::string_view entries) : affected_(std::move(affected)) {
        for_each_packed(entries, [&](std::string_view entry) {
            const auto key = uint32_t(chars_.size());
            append(entry, chars_);
            if (chars_.size() > key) replacements_.add(chars_[key], 0, {key + 1, uint32_t(chars_.size())});
        });
    }

    Chars apply(Chars text, Origin, StepOutput out, MatchState&) const override {
        if (!affected_.has_any(text)) return text;
        for (size_t at = 0; at < text.size(); out.come_from(at++)) write(text[at], out.chars);
        return chars_of(out.chars);
    }

protected:
    void write(char32_t point, Buffer<char32_t>& out) const {
        const Span* found = affected_.has(point) ? replacements_.find(point, 0) : nullptr;
        found ? out.append(chars_.data() + found->begin, found->size()) : out.push_back(point);
    }

    CharSet affected_;

private:
    PairMap<Span> replacements_;
    Buffer<char32_t> chars_;
};

// One of Unicode's four normal forms. A text with no `affected` character is already in that form.
class NormalForm final : public ReplaceChars {
public:
    // `ranks` has (mark, combining class) pairs. `compositions` has (base, next, result) triples, unless NFD or NFKD.
    NormalForm(CharSet affected, CharSet decomposed, std::string_view entries, std::span<const uint32_t> ranks,
               std::span<const uint32_t> compositions)
        : ReplaceChars(std::move(decomposed), entries),
          may_change_(std::move(affected)),
          composes_(!compositions.empty()) {
        for (size_t at = 0; at + 1 < ranks.size(); at += 2) ranks_.add(ranks[at], 0, ranks[at + 1]);
        for (size_t at = 0; at + 2 < compositions.size(); at += 3)
            compositions_.add(compositions[at], compositions[at + 1], compositions[at + 2]);
    }

    Chars apply(Chars text, Origin, StepOutput out, MatchState&) const override {
        if (!may_change_.has_any(text)) return text;
        for (const char32_t point : text) {
            decompose(point, out.chars);
            if (out.sources) out.sources->push_back(1), out.sources->resize(out.chars.size(), 0);
        }
        const auto is_mark = [&](char32_t point) { return rank(point) > 0; };
        for (char32_t *at = out.chars.begin(), *end = out.chars.end(); (at = std::find_if(at, end, is_mark)) != end;) {
            char32_t* const first = std::exchange(at, std::find_if_not(at, end, is_mark));
            if (at - first > 1)
                sort_marks({first, at}, out.sources ? &(*out.sources)[size_t(first - out.chars.data())] : nullptr);
        }
        if (composes_) compose(out.chars, out.sources);
        out.counts_to_sources();
        return chars_of(out.chars);
    }

private:
    // Hangul syllables are decomposed and composed arithmetically.
    static constexpr uint32_t syllables = 0xAC00, first_initial = 0x1100, first_vowel = 0x1161, no_final = 0x11A7;
    static constexpr uint32_t initials = 19, vowels = 21, finals = 28;

    uint32_t rank(char32_t point) const {
        const uint32_t* found = point < 0x300 || point - first_initial < 256 ? nullptr : ranks_.find(point, 0);
        return found ? *found : 0;
    }

    char32_t composed(uint32_t base, uint32_t next) const {
        if (base - first_initial < initials && next - first_vowel < vowels)
            return syllables + ((base - first_initial) * vowels + next - first_vowel) * finals;
        if (base - syllables < initials * vowels * finals && (base - syllables) % finals == 0 &&
            next - no_final - 1 < finals - 1)
            return base + next - no_final;
        const uint32_t* found = compositions_.find(base, next);
        return found ? *found : 0;
    }

    void decompose(char32_t point, Buffer<char32_t>& out) const {
        const uint32_t syllable = point - syllables;
        if (syllable >= initials * vowels * finals) return write(point, out);
        out.push_back(first_initial + syllable / (vowels * finals));
        out.push_back(first_vowel + syllable / finals % vowels);
        if (syllable % finals) out.push_back(no_final + syllable % finals);
    }

    // The optional counts move with their marks.
    void sort_marks(std::span<char32_t> marks, uint32_t* counts) const {
        constexpr char32_t counted = 1u << 31;
        for (size_t at = 0; counts && at < marks.size(); ++at) marks[at] |= counts[at] ? counted : 0;
        std::ranges::stable_sort(marks, {}, [&](char32_t mark) { return rank(mark & ~counted); });
        for (size_t at = 0; counts && at < marks.size(); marks[at++] &= ~counted) counts[at] = marks[at] >= counted;
    }

    void compose(Buffer<char32_t>& text, Buffer<uint32_t>* counts) const {
        size_t size = 0, base = SIZE_MAX;
        uint32_t last_rank = 0;
        for (size_t at = 0; at < text.size(); ++at) {
            const char32_t point = text[at];
            const uint32_t own_rank = rank(point);
            const bool is_unblocked = base != SIZE_MAX && (size == base + 1 || last_rank < own_rank);
            if (const char32_t both = is_unblocked ? composed(text[base], point) : 0) {
                text[base] = both;
                if (counts) (*counts)[base] += (*counts)[at];
                continue;
            }
            if ((last_rank = own_rank) == 0) base = size;
            if (counts) (*counts)[size] = (*counts)[at];
            text[size++] = point;
        }
        text.resize(size);
        if (counts) counts->resize(size);
    }

    CharSet may_change_;
    bool composes_;
    PairMap<uint32_t> ranks_, compositions_;
};

// Replaces each match with `content`, which then comes from the match's last character.
class Replace final : public NormalizerStep {
public:
    // Mirrors lexarray.subwords.normalizers.ReplaceMode. `surround` puts the content on both sides of the match. With
    // `mark_next`, the content comes from the character after the match, unless the match ends in the content.
    enum class Mode : uint8_t { replace, surround, mark_next };

    Replace(std::shared_ptr<Pattern> pattern, std::u32string content, uint8_t mode)
        : pattern_(std::move(pattern)), content_(std::move(content)), mode_(Mode(mode)) {}

    Chars apply(Chars text, Origin, StepOutput out, MatchState& state) const override {
        size_t done = 0;
        pattern_->find_all(text, state, [&](size_t begin, size_t end) {
            out.copy(text, std::exchange(done, end), begin);
            append(content_, out.chars);
            if (mode_ == Mode::surround) {
                append(text.substr(begin, end - begin), out.chars);
                append(content_, out.chars);
            }
            const bool marks_next =
                mode_ == Mode::mark_next && end < text.size() && !text.substr(0, end).ends_with(content_);
            out.come_from(marks_next ? end : std::max<size_t>(end, 1) - 1);
        });
        if (done == 0 && out.chars.size() == 0) return text;
        out.copy(text, done, text.size());
        return chars_of(out.chars);
    }

private:
    std::shared_ptr<Pattern> pattern_;
    std::u32string content_;
    Mode mode_;
};

// Strips `left` from the start of a text whose Origin is at least `min_origin`, and `right` from the end of any text.
class Strip final : public NormalizerStep {
public:
    Strip(CharSet left, CharSet right, uint8_t min_origin)
        : left_(std::move(left)), right_(std::move(right)), min_origin_(Origin(min_origin)) {}

    Chars apply(Chars text, Origin origin, StepOutput, MatchState&) const override {
        while (origin >= min_origin_ && !text.empty() && left_.has(text.front())) text.remove_prefix(1);
        while (!text.empty() && right_.has(text.back())) text.remove_suffix(1);
        return text;
    }

private:
    CharSet left_, right_;
    Origin min_origin_;
};

// Prepends `prefix` to a text whose Origin is at least `min_origin`. With `once`, not if it has the prefix already.
class Prepend final : public NormalizerStep {
public:
    Prepend(std::u32string prefix, bool once, uint8_t min_origin)
        : prefix_(std::move(prefix)), once_(once), min_origin_(Origin(min_origin)) {}

    Chars apply(Chars text, Origin origin, StepOutput out, MatchState&) const override {
        if (origin < min_origin_ || text.empty() || (once_ && text.starts_with(prefix_))) return text;
        append(prefix_, out.chars);
        out.come_from(0);
        out.copy(text, 0, text.size());
        return chars_of(out.chars);
    }

private:
    std::u32string prefix_;
    bool once_;
    Origin min_origin_;
};

// Applies a sequence of steps.
class Normalizer {
public:
    struct Scratch {
        // With `tracks_sources`, returns the input character that a character of the last result comes from. Any
        // other character is its own source.
        const char32_t* source(const char32_t* point) const {
            const size_t index = (uintptr_t(point) - uintptr_t(current.data())) / sizeof(char32_t);
            return index < current.size() ? input + sources[index] : point;
        }

        Buffer<char32_t> current, spare;
        bool tracks_sources = false;
        const char32_t* input = nullptr;
        Buffer<uint32_t> sources, spare_sources;  // of `current` in the input, and of `spare` in the step's input
    };

    // No step changes a text that has none of the `affected` characters.
    Normalizer(std::vector<std::shared_ptr<NormalizerStep>> steps, CharSet affected)
        : steps_(std::move(steps)), affected_(std::move(affected)) {}

    Chars apply(Chars text, Origin origin, Scratch& scratch, MatchState& state) const {
        if (steps_.empty() || !affected_.has_any(text)) return text;
        const size_t max_size = std::min(text.size() * 64 + 4096, Text::max_size * 2);
        scratch.input = text.data();
        for (const auto& step : steps_) {
            scratch.spare.clear();
            scratch.spare_sources.clear();
            const StepOutput out{scratch.spare, scratch.tracks_sources ? &scratch.spare_sources : nullptr};
            const char32_t* const before = text.data();
            text = step->apply(text, origin, out, state);
            if (scratch.spare.size() > 0) {
                for (uint32_t& index : scratch.spare_sources)
                    index = uint32_t(scratch.source(before + index) - scratch.input);
                std::swap(scratch.spare, scratch.current);
                std::swap(scratch.spare_sources, scratch.sources);
            }
            if (text.empty()) break;
            reject_if(text.size() > max_size,
                      "This tokenizer's normalizer makes a text over 64 times as long. Check its file.");
            state.interrupt.tick(text.size());
        }
        return text;
    }

private:
    std::vector<std::shared_ptr<NormalizerStep>> steps_;
    CharSet affected_;
};

}  // namespace lexarray::subwords

// The normalizer and its steps, which rewrite a text before it is split into words.
#pragma once

#include "subwords/pair_map.hpp"
#include "subwords/pattern.hpp"

namespace lexarray::subwords {

// Where a segment of text begins: at a space inside a text, after an added token, or at the start of the text.
enum class Origin : uint8_t { inside, after_token, start };

class NormalizerStep {
public:
    virtual ~NormalizerStep() = default;
    // Returns the new text: either a substring of `text`, or the contents of `out`, which is empty on entry.
    virtual Chars apply(Chars text, Origin origin, Buffer<char32_t>& out, MatchState& state) const = 0;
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

    Chars apply(Chars text, Origin, Buffer<char32_t>& out, MatchState&) const override {
        if (!affected_.has_any(text)) return text;
        for (const char32_t point : text) write(point, out);
        return chars_of(out);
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

    Chars apply(Chars text, Origin, Buffer<char32_t>& out, MatchState&) const override {
        if (!may_change_.has_any(text)) return text;
        for (const char32_t point : text) {
            const uint32_t syllable = point - syllables;
            if (syllable >= initials * vowels * finals) {
                write(point, out);
                continue;
            }
            out.push_back(first_initial + syllable / (vowels * finals));
            out.push_back(first_vowel + syllable / finals % vowels);
            if (syllable % finals) out.push_back(no_final + syllable % finals);
        }
        const auto is_mark = [&](char32_t point) { return rank(point) > 0; };
        for (char32_t* at = out.begin(); (at = std::find_if(at, out.end(), is_mark)) != out.end();) {
            char32_t* const first = std::exchange(at, std::find_if_not(at, out.end(), is_mark));
            if (at - first > 1) std::stable_sort(first, at, [&](char32_t a, char32_t b) { return rank(a) < rank(b); });
        }
        if (composes_) compose(out);
        return chars_of(out);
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

    void compose(Buffer<char32_t>& text) const {
        char32_t *out = text.begin(), *base = nullptr;
        uint32_t last_rank = 0;
        for (const char32_t point : text) {
            const uint32_t own_rank = rank(point);
            const bool is_unblocked = base && (out == base + 1 || last_rank < own_rank);
            if (const char32_t both = is_unblocked ? composed(*base, point) : 0) {
                *base = both;
                continue;
            }
            if ((last_rank = own_rank) == 0) base = out;
            *out++ = point;
        }
        text.set_end(out);
    }

    CharSet may_change_;
    bool composes_;
    PairMap<uint32_t> ranks_, compositions_;
};

// Replaces each match with `content` or, with `surrounds`, puts `content` on both sides of it.
class Replace final : public NormalizerStep {
public:
    Replace(std::shared_ptr<Pattern> pattern, std::u32string content, bool surrounds)
        : pattern_(std::move(pattern)), content_(std::move(content)), surrounds_(surrounds) {}

    Chars apply(Chars text, Origin, Buffer<char32_t>& out, MatchState& state) const override {
        size_t done = 0;
        pattern_->find_all(text, state, [&](size_t begin, size_t end) {
            append(text.substr(done, begin - done), out);
            append(content_, out);
            done = end;
            if (!surrounds_) return;
            append(text.substr(begin, end - begin), out);
            append(content_, out);
        });
        if (done == 0) return text;
        append(text.substr(done), out);
        return chars_of(out);
    }

private:
    std::shared_ptr<Pattern> pattern_;
    std::u32string content_;
    bool surrounds_;
};

// Strips `left` from the start of a text whose Origin is at least `min_origin`, and `right` from the end of any text.
class Strip final : public NormalizerStep {
public:
    Strip(CharSet left, CharSet right, uint8_t min_origin)
        : left_(std::move(left)), right_(std::move(right)), min_origin_(Origin(min_origin)) {}

    Chars apply(Chars text, Origin origin, Buffer<char32_t>&, MatchState&) const override {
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

    Chars apply(Chars text, Origin origin, Buffer<char32_t>& out, MatchState&) const override {
        if (origin < min_origin_ || text.empty() || (once_ && text.starts_with(prefix_))) return text;
        append(prefix_, out);
        append(text, out);
        return chars_of(out);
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
        Buffer<char32_t> current, spare;
    };

    // No step changes a text that has none of the `affected` characters.
    Normalizer(std::vector<std::shared_ptr<NormalizerStep>> steps, CharSet affected)
        : steps_(std::move(steps)), affected_(std::move(affected)) {}

    Chars apply(Chars text, Origin origin, Scratch& scratch, MatchState& state) const {
        if (steps_.empty() || !affected_.has_any(text)) return text;
        const size_t max_size = std::min(text.size() * 64 + 4096, Text::max_size * 2);
        for (const auto& step : steps_) {
            scratch.spare.clear();
            text = step->apply(text, origin, scratch.spare, state);
            if (scratch.spare.size() > 0) std::swap(scratch.spare, scratch.current);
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

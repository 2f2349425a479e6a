// The steps that rewrite a text before it is cut: what tokenizers calls normalizers.
#pragma once

#include "subwords/pair_map.hpp"
#include "subwords/pattern.hpp"

namespace lexarray::subwords {

// Where a stretch of text begins: at a space inside a text, after an added token, or at the start of the text.
enum class Place : uint8_t { inside, after_token, start };

class Rewrite {
public:
    virtual ~Rewrite() = default;
    // Returns the new text, which is a part of `text` or lies in the empty buffer `out`.
    virtual Letters apply(Letters text, Place place, Buffer<char32_t>& out, Matching& work) const = 0;
};

// Replaces single letters.
class Respell : public Rewrite {
public:
    // Each packed entry is a letter, and then what it becomes.
    Respell(CharSet touched, std::string_view entries) : touched_(std::move(touched)) {
        for_each_packed(entries, [&](std::string_view entry) {
            const auto key = uint32_t(pool_.size());
            append(entry, pool_);
            if (pool_.size() > key) spellings_.add(pool_[key], 0, {key + 1, uint32_t(pool_.size())});
        });
    }

    Letters apply(Letters text, Place, Buffer<char32_t>& out, Matching&) const override {
        if (!touched_.has_any(text)) return text;
        for (const char32_t letter : text) write(letter, out);
        return letters_of(out);
    }

protected:
    void write(char32_t letter, Buffer<char32_t>& out) const {
        const Span* found = touched_.has(letter) ? spellings_.find(letter, 0) : nullptr;
        found ? out.append(pool_.data() + found->begin, found->size()) : out.push_back(letter);
    }

    CharSet touched_;

private:
    PairMap<Span> spellings_;
    Buffer<char32_t> pool_;
};

// One of Unicode's four normal forms. A text without a `touched` letter is in that form already.
class NormalForm final : public Respell {
public:
    // `ranks` has pairs of a mark and its combining class; `compositions` triples, or none for a decomposed form.
    NormalForm(CharSet touched, CharSet decomposed, std::string_view entries, std::span<const uint32_t> ranks,
               std::span<const uint32_t> compositions)
        : Respell(std::move(decomposed), entries), unsettled_(std::move(touched)), composes_(!compositions.empty()) {
        for (size_t at = 0; at + 1 < ranks.size(); at += 2) ranks_.add(ranks[at], 0, ranks[at + 1]);
        for (size_t at = 0; at + 2 < compositions.size(); at += 3)
            compositions_.add(compositions[at], compositions[at + 1], compositions[at + 2]);
    }

    Letters apply(Letters text, Place, Buffer<char32_t>& out, Matching&) const override {
        if (!unsettled_.has_any(text)) return text;
        for (const char32_t letter : text) {
            const uint32_t syllable = letter - syllables;
            if (syllable >= leads * vowels * tails) {
                write(letter, out);
                continue;
            }
            out.push_back(first_lead + syllable / (vowels * tails));
            out.push_back(first_vowel + syllable / tails % vowels);
            if (syllable % tails) out.push_back(no_tail + syllable % tails);
        }
        const auto is_mark = [&](char32_t letter) { return rank(letter) > 0; };
        for (char32_t* at = out.begin(); (at = std::find_if(at, out.end(), is_mark)) != out.end();) {
            char32_t* const first = std::exchange(at, std::find_if_not(at, out.end(), is_mark));
            if (at - first > 1) std::stable_sort(first, at, [&](char32_t a, char32_t b) { return rank(a) < rank(b); });
        }
        if (composes_) compose(out);
        return letters_of(out);
    }

private:
    // Hangul's syllables are taken apart and put together by rule.
    static constexpr uint32_t syllables = 0xAC00, first_lead = 0x1100, first_vowel = 0x1161, no_tail = 0x11A7;
    static constexpr uint32_t leads = 19, vowels = 21, tails = 28;

    uint32_t rank(char32_t letter) const {
        const uint32_t* found = letter < 0x300 || letter - first_lead < 256 ? nullptr : ranks_.find(letter, 0);
        return found ? *found : 0;
    }

    char32_t composed(uint32_t base, uint32_t next) const {
        if (base - first_lead < leads && next - first_vowel < vowels)
            return syllables + ((base - first_lead) * vowels + next - first_vowel) * tails;
        if (base - syllables < leads * vowels * tails && (base - syllables) % tails == 0 &&
            next - no_tail - 1 < tails - 1)
            return base + next - no_tail;
        const uint32_t* found = compositions_.find(base, next);
        return found ? *found : 0;
    }

    void compose(Buffer<char32_t>& text) const {
        char32_t *out = text.begin(), *base = nullptr;
        uint32_t last_rank = 0;
        for (const char32_t letter : text) {
            const uint32_t own_rank = rank(letter);
            const bool reaches = base && (out == base + 1 || last_rank < own_rank);
            if (const char32_t both = reaches ? composed(*base, letter) : 0) {
                *base = both;
                continue;
            }
            if ((last_rank = own_rank) == 0) base = out;
            *out++ = letter;
        }
        text.set_end(out);
    }

    CharSet unsettled_;
    bool composes_;
    PairMap<uint32_t> ranks_, compositions_;
};

// Puts `content` in the place of each match or, if it `surrounds`, on both its sides.
class Replace final : public Rewrite {
public:
    Replace(std::shared_ptr<Pattern> pattern, std::u32string content, bool surrounds)
        : pattern_(std::move(pattern)), content_(std::move(content)), surrounds_(surrounds) {}

    Letters apply(Letters text, Place, Buffer<char32_t>& out, Matching& work) const override {
        size_t done = 0;
        pattern_->find_all(text, work, [&](size_t begin, size_t end) {
            append(text.substr(done, begin - done), out);
            append(content_, out);
            done = end;
            if (!surrounds_) return;
            append(text.substr(begin, end - begin), out);
            append(content_, out);
        });
        if (done == 0) return text;
        append(text.substr(done), out);
        return letters_of(out);
    }

private:
    std::shared_ptr<Pattern> pattern_;
    std::u32string content_;
    bool surrounds_;
};

// Takes `left` off the start of a text that begins at `from` or earlier, and `right` off the end of any.
class Strip final : public Rewrite {
public:
    Strip(CharSet left, CharSet right, uint8_t from)
        : left_(std::move(left)), right_(std::move(right)), from_(Place(from)) {}

    Letters apply(Letters text, Place place, Buffer<char32_t>&, Matching&) const override {
        while (place >= from_ && !text.empty() && left_.has(text.front())) text.remove_prefix(1);
        while (!text.empty() && right_.has(text.back())) text.remove_suffix(1);
        return text;
    }

private:
    CharSet left_, right_;
    Place from_;
};

// Puts `prefix` before a text that begins at `from` or earlier; if `once`, unless it is there.
class Prepend final : public Rewrite {
public:
    Prepend(std::u32string prefix, bool once, uint8_t from)
        : prefix_(std::move(prefix)), once_(once), from_(Place(from)) {}

    Letters apply(Letters text, Place place, Buffer<char32_t>& out, Matching&) const override {
        if (place < from_ || text.empty() || (once_ && text.starts_with(prefix_))) return text;
        append(prefix_, out);
        append(text, out);
        return letters_of(out);
    }

private:
    std::u32string prefix_;
    bool once_;
    Place from_;
};

// Steps, one after another.
class Rewriting {
public:
    struct Scratch {
        Buffer<char32_t> held, spare;
    };

    // No step changes a text that has none of the `touched` letters.
    Rewriting(std::vector<std::shared_ptr<Rewrite>> steps, CharSet touched)
        : steps_(std::move(steps)), touched_(std::move(touched)) {}

    Letters apply(Letters text, Place place, Scratch& scratch, Matching& work) const {
        if (steps_.empty() || !touched_.has_any(text)) return text;
        const size_t most = std::min(text.size() * 64 + 4096, Text::max_size * 2);
        for (const auto& step : steps_) {
            scratch.spare.clear();
            text = step->apply(text, place, scratch.spare, work);
            if (scratch.spare.size() > 0) std::swap(scratch.spare, scratch.held);
            if (text.size() > most)
                throw std::length_error(
                    "This tokenizer's normalizer makes a text over 64 times as long. Check its file.");
            work.pulse.beat(text.size());
        }
        return text;
    }

private:
    std::vector<std::shared_ptr<Rewrite>> steps_;
    CharSet touched_;
};

}  // namespace lexarray::subwords

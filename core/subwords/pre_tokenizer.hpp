// The two ways in which a tokenizer splits a text: at its added tokens, and by patterns.
#pragma once

#include "subwords/pattern.hpp"
#include "subwords/trie.hpp"

namespace lexarray::subwords {

class AddedTokens {
public:
    // Mirrors lexarray.subwords.added_tokens.Flag.
    static constexpr uint8_t is_text = 1, single_word = 2, strips_left = 4, strips_right = 8;

    AddedTokens(std::string_view tokens, const std::vector<uint32_t>& ids, const std::vector<uint8_t>& flags,
                const CharSet& spaces, const CharSet& word_chars)
        : trie_(tokens), ids_(ids), flags_(flags), spaces_(spaces), word_chars_(word_chars) {
        bug_if(ids_.size() != trie_.size() || flags_.size() != trie_.size(), "malformed tokens");
    }

    // In order, calls on_token(id, its text) for each added token, and between(segment, starts_text) around them.
    template <class OnToken, class Between>
    void split(Chars text, InterruptPoll& interrupt, OnToken on_token, Between between) const {
        size_t done = 0;
        for (size_t at = 0; !ids_.empty() && at < text.size(); interrupt.tick()) {
            const Trie::Match match = trie_.longest(Trie::root, text.substr(at));
            const size_t size = match.size(), found = match.id();
            const uint8_t flags = size ? flags_[found] : 0;
            size_t begin = at, end = at + size;
            if (flags & is_text) {
                at = end;
            } else if (size == 0 || (flags & single_word && (is_word(text, begin - 1) || is_word(text, end)))) {
                ++at;
            } else {
                while (flags & strips_left && begin > done && spaces_.has(text[begin - 1])) --begin;
                while (flags & strips_right && end < text.size() && spaces_.has(text[end])) ++end;
                if (begin > done) between(text.substr(done, begin - done), done == 0);
                on_token(ids_[found], text.substr(begin, end - begin));
                at = done = end;
            }
        }
        if (done < text.size()) between(text.substr(done), done == 0);
    }

private:
    bool is_word(Chars text, size_t at) const { return at < text.size() && word_chars_.has(text[at]); }

    Trie trie_;
    std::vector<uint32_t> ids_;
    std::vector<uint8_t> flags_;
    CharSet spaces_, word_chars_;
};

struct Split {
    // What happens to the matches. Mirrors lexarray.subwords.pre_tokenizers.BEHAVIORS.
    enum class Behavior : uint8_t { removed, isolated, merged_with_previous, merged_with_next, contiguous };

    // Appends the parts of the text, none of them empty.
    void split(Chars text, std::vector<Chars>& parts, MatchState& state) const {
        size_t done = 0;
        bool after_match = false;
        const auto add_part = [&](size_t end, bool is_match) {
            const bool joins = done > 0 && (behavior == Behavior::contiguous ? is_match == after_match
                                            : behavior == Behavior::merged_with_previous
                                                ? is_match && !after_match
                                                : behavior == Behavior::merged_with_next && after_match && !is_match);
            if (joins)
                parts.back() = {parts.back().data(), parts.back().size() + end - done};
            else if (!is_match || behavior != Behavior::removed)
                parts.emplace_back(text.data() + done, end - done);
            after_match = is_match;
            done = end;
        };
        pattern->find_all(text, state, [&](size_t begin, size_t end) {
            if (begin > done) add_part(begin, inverted);
            add_part(end, !inverted);
        });
        if (done < text.size()) add_part(text.size(), inverted);
    }

    std::shared_ptr<Pattern> pattern;
    Behavior behavior;
    bool inverted;
};

}  // namespace lexarray::subwords

// A byte trie that finds the tokens that are prefixes of a text. It is a double array laid out depth first, so that the
// nodes of one token and of one script share cache lines.
#pragma once

#include "base/ragged.hpp"
#include "subwords/chars.hpp"

namespace lexarray::subwords {

class Trie {
public:
    using Node = uint32_t;
    static constexpr Node dead_end = 0, root = 1;
    static constexpr size_t max_batch = 128;

    // A token's id is its index in `packed`, the last if it repeats. Empty tokens are never found.
    explicit Trie(std::string_view packed) {
        std::vector<Token> tokens;
        for_each_packed(packed, [&](std::string_view token) { tokens.emplace_back(token, size_++); });
        std::erase_if(tokens, [](const Token& token) { return token.first.empty(); });
        std::ranges::sort(tokens);
        build(tokens);
    }

    uint32_t size() const { return size_; }
    uint32_t id(Node node) const { return cells_[node].id; }

    Node after(Node node, char32_t point) const { return point < 0x80 ? child(node, point) : after_wide(node, point); }
    Node after(Node node, Chars chars) const {
        for (size_t at = 0; at < chars.size() && node != dead_end; ++at) node = after(node, chars[at]);
        return node;
    }
    uint32_t find(Chars token) const { return id(after(root, token)); }

    // Walks from `node` along `text`, and calls use(size, id) at each node. The id is no_id unless a token ends there.
    template <class Use>
    void for_each_prefix(Node node, Chars text, Use use) const {
        for (size_t size = 0; size < text.size() && (node = after(node, text[size++])) != dead_end;)
            use(size, id(node));
    }

    // The longest token on a walk. Its size is 0 if there is none.
    struct Match {
        uint64_t packed = no_id;

        size_t size() const { return size_t(packed >> 32); }
        uint32_t id() const { return uint32_t(packed); }
        void offer(size_t size, uint32_t id) {
            packed = std::max(packed, (uint64_t(size) << 32 | id) & -uint64_t(id != no_id));
        }
    };

    Match longest(Node node, Chars text) const {
        Match found;
        for_each_prefix(node, text, [&](size_t size, uint32_t id) { found.offer(size, id); });
        return found;
    }

    // Like `longest`, for up to `max_batch` texts that are not empty. They descend in lockstep, so their cache misses
    // overlap.
    void longest_all(Node node, std::span<const Chars> texts, Match* found) const {
        Node nodes[max_batch];
        uint8_t walking[max_batch];
        std::fill_n(nodes, texts.size(), node);
        std::fill_n(found, texts.size(), Match{});
        std::iota(walking, walking + texts.size(), uint8_t{0});
        for (size_t depth = 0, left = texts.size(); left > 0; ++depth)
            for (const uint8_t at : std::span(walking, std::exchange(left, 0))) {
                walking[left] = at;
                // Tests the previous node, so that the next text need not wait for this one's cell.
                left += (nodes[at] != dead_end) & (depth + 1 < texts[at].size());
                nodes[at] = after(nodes[at], texts[at][depth]);
                found[at].offer(depth + 1, id(nodes[at]));
            }
    }

private:
    using Token = std::pair<std::string_view, uint32_t>;
    static constexpr uint32_t vacant = UINT32_MAX, block = 256, open_blocks = 4;
    // The child for a byte lies at `base` xor that byte.
    struct Cell {
        uint32_t parent = vacant, base = 0, id = no_id;
    };

    Node child(Node node, uint32_t byte) const {
        const Node next = cells_[node].base ^ byte;
        return next & -uint32_t(cells_[next].parent == node);  // a branch would wait for the cell
    }

    Node after_wide(Node node, char32_t point) const {
        if (point >= 0x10000) node = child(child(node, 0xF0 | (point >> 18 & 7)), 0x80 | (point >> 12 & 0x3F));
        if (point >= 0x800 && point < 0x10000) node = child(node, 0xE0 | point >> 12);
        return child(child(node, (point < 0x800 ? 0xC0 : 0x80) | (point >> 6 & 0x3F)), 0x80 | (point & 0x3F));
    }

    void build(std::span<const Token> tokens) {
        struct Branch {
            Node node;
            size_t depth;
            std::span<const Token> tokens;
        };
        cells_.resize(block, {});
        cells_[dead_end].parent = cells_[root].parent = vacant - 1;
        std::vector<Branch> waiting{{root, 0, tokens}};
        std::vector<uint8_t> bytes;
        while (!waiting.empty()) {
            auto [node, depth, rest] = waiting.back();
            waiting.pop_back();
            for (; !rest.empty() && rest[0].first.size() == depth; rest = rest.subspan(1))
                cells_[node].id = rest[0].second;
            bytes.clear();
            for (size_t first = 0, last = 1; first < rest.size(); ++last)
                if (last == rest.size() || rest[last].first[depth] != rest[first].first[depth]) {
                    bytes.push_back(uint8_t(rest[first].first[depth]));
                    waiting.push_back({bytes.back(), depth + 1, rest.subspan(first, last - first)});
                    first = last;
                }
            if (bytes.empty()) continue;
            const uint32_t base = base_for(bytes);
            cells_[node].base = base;
            for (Branch& branch : std::span(waiting).last(bytes.size())) cells_[branch.node ^= base].parent = node;
        }
    }

    // Returns the first base at which these children fit in the last few blocks, or else adds a block.
    uint32_t base_for(std::span<const uint8_t> bytes) {
        if (cells_.size() > open_blocks * block)
            first_vacant_ = std::max(first_vacant_, cells_.size() - open_blocks * block);
        while (first_vacant_ < cells_.size() && cells_[first_vacant_].parent != vacant) ++first_vacant_;
        for (size_t at = first_vacant_; at < cells_.size(); ++at) {
            const auto base = uint32_t(at ^ bytes[0]);
            if (std::ranges::all_of(bytes, [&](uint8_t byte) { return cells_[base ^ byte].parent == vacant; }))
                return base;
        }
        reject_if(cells_.size() > vacant / 2, "its tokens are too long in total");
        cells_.resize(cells_.size() + block, {});
        return uint32_t(cells_.size() - block);
    }

    Buffer<Cell> cells_;
    size_t first_vacant_ = 0;
    uint32_t size_ = 0;
};

}  // namespace lexarray::subwords

// Plans the Ring of an element. Its rectangles may overlap, as a maximum counts no pixel twice.
#include "ops/morphology/program.hpp"

namespace cv::cvx::morphology {
namespace {

using image::Ring;

/// The element's chords from the shortest on, with equal neighbours joined.
std::vector<Rect> rectanglesOf(const Element& element) {
    if (element.mask.empty())
        return {{{}, element.size}};
    std::vector<Rect> chords = chordsOf(element.mask), joined;
    std::sort(chords.begin(), chords.end(), [](const Rect& a, const Rect& b) {
        return std::tie(a.height, a.y, a.x) < std::tie(b.height, b.y, b.x);
    });
    for (const Rect& chord : chords)
        if (!joined.empty() && joined.back().y == chord.y &&
            joined.back().br() == Point(chord.x, chord.br().y))
            ++joined.back().width;
        else
            joined.push_back(chord);
    return joined;
}

class Planner {
public:
    /// `parts` are in the order of their heights.
    std::vector<Ring::Lookups> mergesOf(const std::vector<Rect>& parts) && {
        Ring::Lookups lookups;
        int down = 0;  // The line of the longest columns so far.
        for (auto part = parts.begin(); part != parts.end();) {
            const int height = part->height;
            const auto end = std::find_if(part, parts.end(),
                                          [=](const Rect& next) { return next.height > height; });
            int columns = 0;
            std::for_each(part, end, [&](const Rect& one) { columns += one.width; });
            while (divUp(height, sizes_[down].height) > mostRows)
                down = grown(down, {1, 4 * sizes_[down].height});
            // Shifted vectors straddle two lines of the cache, and so cost two loads.
            const int pieces = divUp(height, sizes_[down].height);
            if (int64(2) * columns * (pieces - 1) > pieces + lineCost)
                down = grown(down, {1, height});
            for (; part != end; ++part) {
                int across = down;
                while (divUp(part->width, sizes_[across].width) > mostColumns)
                    across = grown(across, {4 * sizes_[across].width, sizes_[across].height});
                lookUp(*part, across, lookups);
            }
        }
        merges_.push_back(std::move(lookups));
        return std::move(merges_);
    }

private:
    /// Beyond so many look-ups in one direction, a line that merges four repays its cost in loads.
    static constexpr int mostRows = 10, mostColumns = 7, lineCost = 3;

    void lookUp(const Rect& part, int line, Ring::Lookups& lookups) const {
        forEachCover(part, sizes_[line], [&](Point shift) { lookups.push_back({line, shift}); });
    }

    /// The line of rectangles of `size`, which is made from the line `from` if it is new.
    int grown(int from, Size size) {
        const auto line = std::find(sizes_.begin(), sizes_.end(), size) - sizes_.begin();
        if (size_t(line) == sizes_.size()) {
            sizes_.push_back(size);
            lookUp({{}, size}, from, merges_.emplace_back());
        }
        return int(line);
    }

    std::vector<Ring::Lookups> merges_;
    std::vector<Size> sizes_{{1, 1}};  ///< Of each line's rectangles.
};

}  // namespace

Ring ringOf(const Element& element) {
    return {element.size, Planner().mergesOf(rectanglesOf(element))};
}

}  // namespace cv::cvx::morphology

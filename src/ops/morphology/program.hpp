// An element as look-ups in running maxima, after Urbach and Wilkinson.
//
// For a GPU it is cut into blocks. For each, a table starts as the keys under a tile of outputs,
// and each stage doubles the length of the columns whose maxima it holds. A few look-ups at one
// length then cover a chord, which is an unbroken part of one of the element's columns.
#pragma once

#include "image/ring.hpp"
#include "ops/morphology/pass.hpp"

#include <vector>

namespace cv::cvx::morphology {

/// The chords of `mask`, as rectangles one pixel wide.
std::vector<Rect> chordsOf(const Mat& mask);

/// Calls `use` with the corners of the fewest areas of `size` that cover `part` and lie within it.
template <typename Use>
void forEachCover(const Rect& part, Size size, const Use& use) {
    for (int y = 0; y < part.height; y += size.height)
        for (int x = 0; x < part.width; x += size.width)
            use(part.tl() + Point(std::min(x, part.width - size.width),
                                  std::min(y, part.height - size.height)));
}

/// The table for which a program is made.
struct TableShape {
    Size block;  ///< The largest part of the element that it serves at once.
    int pitch;   ///< The keys from one row to the next.
    int channels;
};

/// For each block, `code` has its corner, and its rows and stages. Each stage has the offset of the
/// key with which every key is merged, which is 0 in the first, and the number of pairs of
/// look-ups. Their offsets follow.
struct Program {
    Program(const Element& element, const TableShape& table);

    std::vector<Vec2i> code;
    int blocks = 0;
    double lookups = 0;
};

/// The size of equal blocks that cover `element` and are at most `limit`.
Size blockOf(Size element, Size limit);

/// The element for a CPU, on either path.
image::Ring ringOf(const Element& element);

}  // namespace cv::cvx::morphology

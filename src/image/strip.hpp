// The CPU path's way with a thin strip, such as a signal in one row or column. Transforms and
// vectors would be mostly empty, so its pieces are laid side by side as an image.
#pragma once

#include "arrays/host_scratch.hpp"
#include "image/source.hpp"

#include <list>

namespace cv::cvx::image {

class Strip {
public:
    /// For an algorithm that takes as long for fewer than `columnsAtOnce`.
    Strip(Size outputs, Size window, int columnsAtOnce = 16);

    /// Whether the outputs are thin and long enough. If not, nothing else may be called.
    bool repaysStacking() const { return count_ > 1; }

    /// The pixels of all pieces, with their borders. It lives as long as this does.
    Mat stack(const Source<Mat>& source);
    /// Room for an output of each window that fits in the stack.
    Mat stackedOutputs(int type);
    /// Puts those in their places.
    void unstack(const Mat& stacked, const Mat& outputs) const;

private:
    /// Swaps the two for a column.
    Size oriented(Size size) const { return isRow_ ? size : Size(size.height, size.width); }
    Point placeInStrip(int piece) const;
    Rect areaInStack(int piece, Size size) const;
    Mat temporary(Size size, int type);

    bool isRow_;
    Size outputs_, halo_;  ///< As if it were a row.
    int count_ = 1;
    Size piece_;  ///< Its outputs.
    std::list<runtime::HostScratch> memory_;
};

}  // namespace cv::cvx::image

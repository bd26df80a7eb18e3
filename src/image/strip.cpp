#include "image/strip.hpp"

namespace cv::cvx::image {
namespace {

/// The most pixels across a row, and across all its pieces.
constexpr int thickestRow = 8, thickestStack = 64;
/// The fewest outputs along a piece of a row, and of a column.
constexpr int shortestRow = 128, shortestColumn = 32;
/// In a row, copying takes longer than the sums of fewer taps. More than the most are transformed,
/// for which the windows that span two pieces cost nothing.
constexpr int fewestTaps = 16, mostSummedTaps = 200;

}  // namespace

Strip::Strip(Size outputs, Size window, int columnsAtOnce)
    : isRow_(outputs.height + window.height - 1 <= thickestRow), outputs_(oriented(outputs)),
      halo_(oriented(window - Size(1, 1))) {
    const int thickness = outputs_.height + halo_.height;
    const int64 taps = int64(window.width) * window.height;
    if (isRow_ ? taps < (halo_.height > 0 ? mostSummedTaps : fewestTaps)
               : thickness > columnsAtOnce / 2)
        return;
    const int shortest = std::max(halo_.width / 2, isRow_ ? shortestRow : shortestColumn);
    count_ =
        std::clamp(outputs_.width / shortest, 1,
                   (isRow_ ? thickestStack : std::max(thickestStack, columnsAtOnce)) / thickness);
    piece_ = {divUp(outputs_.width, count_), outputs_.height};
}

Point Strip::placeInStrip(int piece) const {
    // The last overlaps the one before it.
    return oriented({std::min(piece * piece_.width, outputs_.width - piece_.width), 0});
}

Rect Strip::areaInStack(int piece, Size size) const {
    return {oriented({0, piece * (piece_.height + halo_.height)}), oriented(size)};
}

Mat Strip::temporary(Size size, int type) {
    const size_t bytes = size_t(size.width) * size.height * CV_ELEM_SIZE(type);
    return {size, type, memory_.emplace_back(bytes).as<uchar>()};
}

Mat Strip::stack(const Source<Mat>& source) {
    Mat pixels = temporary(areaInStack(count_ - 1, piece_ + halo_).br(), source.image.type());
    for (int i = 0; i < count_; ++i)
        copyArea(source, placeInStrip(i), pixels(areaInStack(i, piece_ + halo_)));
    return pixels;
}

Mat Strip::stackedOutputs(int type) {
    return temporary(areaInStack(count_ - 1, piece_).br(), type);
}

void Strip::unstack(const Mat& stacked, const Mat& outputs) const {
    for (int i = 0; i < count_; ++i)
        stacked(areaInStack(i, piece_)).copyTo(outputs(Rect(placeInStrip(i), oriented(piece_))));
}

}  // namespace cv::cvx::image

#include "base/transpose.hpp"

#include "support/support.hpp"

#include <cstring>

namespace {

TEST(Transpose, MovesEveryElementAndNoOtherByte) {
    cv::RNG random(1);
    for (int trial = 0; trial < 2000; ++trial) {
        const int element = 1 << int(random(4)), longest[] = {5, 20, 150, 600};
        const int rows = 1 + int(random(longest[random(4)])),
                  cols = 1 + int(random(longest[random(3)]));
        const auto gap = [&] { return int(random(2) * random(9)); };
        cv::Mat1b from(rows, (cols + gap()) * element), to(cols, (rows + gap()) * element, 7);
        random.fill(from, cv::RNG::UNIFORM, 0, 256);
        cv::Mat1b expected = to.clone();
        for (int row = 0; row < rows; ++row)
            for (int col = 0; col < cols; ++col)
                std::memcpy(&expected(col, row * element), &from(row, col * element), element);

        cv::cvx::runtime::transpose(from.data, from.step, rows, cols, element, to.data, to.step);
        ASSERT_TRUE(support::identical(to, expected)) << rows << " x " << cols << " of " << element;
    }
}

}  // namespace

// The sweep's kinds of projection.
#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>

namespace workloads {
namespace {

using cv::InputArray;
using cv::OutputArray;

constexpr double maxValues = 7e8;

void mahalanobis(Workload& w, Draw d) {
    const cv::Mat mean = randomMatrix(1, d.cols, d.resultDepth);
    const cv::Mat covar = cv::Mat::eye(d.cols, d.cols, d.resultDepth);
    w.description += " to " + depthName(d.resultDepth);
    w.flops = d.values() * (d.cols + 1);
    w.cvx = [=, metric = cvx::MahalanobisMetric(mean, covar)](InputArray in, OutputArray out) {
        metric.distances(in, out, d.resultDepth);
    };
    w.stock = [=](InputArray in, OutputArray out) {
        cv::Mat samples, distances(d.rows, 1, CV_64F);
        in.getMat().convertTo(samples, d.resultDepth);
        for (int s = 0; s < d.rows; ++s)
            distances.at<double>(s) = cv::Mahalanobis(samples.row(s), mean, covar);
        distances.copyTo(out);
    };
}

void project(Workload& w, Draw d) {
    cvx::PCA pca;
    pca.mean = randomMatrix(1, d.cols, d.resultDepth);
    pca.eigenvectors =
        randomMatrix(std::min(logUniform(d.rng, 2, 65), d.cols), d.cols, d.resultDepth);
    w.description += " to " + depthName(d.resultDepth);
    w.flops = 2.0 * d.rows * double(pca.eigenvectors.total());
    w.bytes += double(d.rows) * pca.eigenvectors.rows * CV_ELEM_SIZE(d.resultDepth);
    w.cvx = [=](InputArray in, OutputArray out) { pca.project(in, out); };
    w.stock = [=](InputArray in, OutputArray out) { pca.cv::PCA::project(in).copyTo(out); };
}

const KindRegistration registration([] {
    return std::vector<Kind>{{"projection/distances", Input::Rows, maxValues, mahalanobis},
                             {"projection/project", Input::Rows, maxValues, project}};
});

}  // namespace
}  // namespace workloads

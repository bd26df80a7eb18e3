// A sum of doubles that gives the same bits on every run, which a sum by atomics does not.
#include <opencv2/cvx.hpp>

#include <iomanip>
#include <iostream>
#include <numeric>

int main() try {
    cvx::ocl::selectDevice("");
    cv::Mat_<double> host(1000, 1000);
    cv::randn(host, 0, 1e6);

    //! [sum]
    cv::UMat values;
    host.copyTo(values);
    const cvx::ocl::Reduction sum("x", "x", "a + b", "0");  // parameters, map, reduce, identity
    const double total = sum(values)[0];
    //! [sum]

    int identical = 0;
    for (int run = 0; run < 20; ++run)
        identical += sum(values)[0] == total;
    const long double reference = std::accumulate(host.begin(), host.end(), 0.0L);
    std::cout << std::setprecision(17) << total << " in " << identical << " of 20 runs; "
              << reference << " in long double\n";
    return identical == 20 && std::abs(total - reference) < 1e-3 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}

// The entry of every test program:  test_NAME [--device=SELECTOR] [GoogleTest's options]
#include "support/support.hpp"

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) try {
    testing::InitGoogleMock(&argc, argv);
    // Property tests are seeded and quick, unless the caller asks for a longer search.
    setenv("RC_PARAMS", "seed=1 max_success=25 noshrink=1", 0);
    setenv("CVX_CACHE_DIR", "disabled", 0);
    setenv("CVX_TUNING_DIR", "disabled", 0);
    const cv::CommandLineParser options(argc, argv, "{device | | }");
    const cvx::ocl::DeviceInfo device = cvx::ocl::selectDevice(options.get<std::string>("device"));
    std::cout << "Testing on " << device.selector << ' ' << device.name << '\n';
    return RUN_ALL_TESTS();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}

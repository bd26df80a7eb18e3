#include "commands.hpp"
#include "output.hpp"

#include <opencv2/cvx.hpp>

#include <iostream>

namespace cli {

int devices(bool json) {
    Json list = Json::array();
    std::vector<std::vector<std::string>> rows{
        {"selector", "type", "memory", "fp64", "compute units", "name", "platform"}};
    for (const cvx::ocl::DeviceInfo& d : cvx::ocl::listDevices()) {
        list.push_back({{"selector", d.selector},
                        {"type", d.type},
                        {"memory", d.memory},
                        {"fp64", d.fp64},
                        {"computeUnits", d.computeUnits},
                        {"name", d.name},
                        {"platform", d.platform}});
        rows.push_back({d.selector, d.type, cv::format("%.1f GiB", double(d.memory) / (1 << 30)),
                        d.fp64 ? "yes" : "no", std::to_string(d.computeUnits), d.name, d.platform});
    }
    if (json)
        printJson(list);
    else if (list.empty())
        std::cout << "No OpenCL device. cvx will run its CPU path.\n";
    else
        printTable(rows, "llrlrll");
    return 0;
}

}  // namespace cli

#include "runtime/sources.hpp"

#include "runtime/text.hpp"

#include <sstream>

namespace cv::cvx::runtime {
namespace {

std::string lineDirective(int line, const std::string& name) {
    return "#line " + std::to_string(line) + " \"" + name + "\"\n";
}

std::string includedPath(const std::string& line) {
    const std::string text = trimmed(line), head = "#include \"";
    if (text.rfind(head, 0) != 0)
        return {};
    return text.substr(head.size(), text.find('"', head.size()) - head.size());
}

}  // namespace

std::string expandIncludes(const std::string& source, const std::string& name) {
    std::string expanded = lineDirective(1, name), line;
    std::istringstream lines(source);
    for (int number = 1; std::getline(lines, line); ++number) {
        const auto file = builtinFiles().find(includedPath(line));
        if (file == builtinFiles().end())
            expanded += line + '\n';
        else
            expanded += expandIncludes(file->second, file->first) + lineDirective(number + 1, name);
    }
    return expanded;
}

}  // namespace cv::cvx::runtime

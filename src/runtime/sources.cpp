#include "runtime/sources.hpp"

#include "runtime/files.hpp"
#include "runtime/text.hpp"

#include <iomanip>
#include <set>
#include <sstream>
#include <utility>

namespace cv::cvx::runtime {
namespace {

namespace fs = std::filesystem;

constexpr size_t maxSourceBytes = size_t(16) << 20;
constexpr size_t npos = std::string::npos;

/// UTF-8 without a byte order mark, with every line ended by '\n'.
std::string normalised(std::string_view bytes, const std::string& name) {
    if (bytes.find('\0') != npos)
        CV_Error(Error::StsBadArg, name + " is not UTF-8 text. If it is UTF-16, save it as UTF-8");
    if (bytes.substr(0, 3) == "\xEF\xBB\xBF")
        bytes.remove_prefix(3);
    std::string text;
    for (size_t i = 0; i < bytes.size(); ++i)
        if (bytes.substr(i, 2) != "\r\n")
            text += bytes[i] == '\r' ? '\n' : bytes[i];
    return text + '\n';
}

/// A path as it can stand between quotes in a directive.
std::string label(std::string path) {
    std::replace(path.begin(), path.end(), '\\', '/');
    std::replace_if(
        path.begin(), path.end(), [](uchar c) { return c < ' ' || c == '"'; }, '_');
    return path;
}

/// The folders of the -I options, in order.
std::vector<fs::path> includeFolders(const std::string& options) {
    std::vector<fs::path> folders;
    std::istringstream words(options);
    for (std::string word; (words >> std::ws).good();) {
        if (words.get() == '-' && words.get() == 'I' && words >> std::quoted(word, '"', '\0'))
            folders.emplace_back(word);
        else if (words.unget())
            words >> word;
    }
    return folders;
}

/// A preprocessor line: "include" and "\"a.cl\"". Both are empty for any other line.
struct Directive {
    explicit Directive(std::string_view line) {
        const std::string text = trimmed(line);
        if (text.empty() || text[0] != '#')
            return;
        const std::string rest = trimmed(std::string_view(text).substr(1));
        name = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
        operand = trimmed(std::string_view(rest).substr(name.size()));
    }
    std::string name, operand;
};

struct File {
    std::string path, bytes;
    const ocl::SourceFiles* set = nullptr;  ///< The embedded files that it is one of, if any.
};

class Expander {
public:
    Expander(const ocl::SourceFiles* embedded, const std::string& options)
        : embedded_(embedded), folders_(includeFolders(options)) {
        source_.selfContained = options.find("-include") == npos;
    }

    Source run(const File& root) {
        expand(root);
        return std::move(source_);
    }

private:
    void expand(const File& file) {
        const std::string name = label(file.path);
        // A file that includes itself can only do so behind a guard.
        if (!open_.insert(name).second)
            return;
        const std::string text = normalised(file.bytes, file.path), code = withoutComments(text);
        source_.files[name] = text;
        const size_t start = source_.text.size();
        markLine(1, name);

        bool once = false, expandedAny = false;
        size_t line = 1;
        for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
            end = std::min(code.find('\n', begin), text.size() - 1) + 1;
            const std::string_view original(&text[begin], end - begin);
            const Directive directive({&code[begin], end - begin});
            line += std::count(original.begin(), original.end(), '\n');
            const bool isOnce = directive.name == "pragma" && directive.operand == "once";
            const bool replaced =
                isOnce || (directive.name == "include" && include(directive.operand, file, line));
            once |= isOnce;
            expandedAny |= replaced;
            if (!replaced)
                source_.text += original;
            // The compiler skips the #line after an #include whose condition is false.
            const bool endsBranch =
                directive.name == "else" || directive.name == "elif" || directive.name == "endif";
            if (replaced || (expandedAny && endsBranch))
                markLine(line, name);
        }
        if (once) {
            const std::string guard = "CVX_ONCE_" + std::to_string(std::hash<std::string>()(name));
            source_.text.insert(start, "#ifndef " + guard + "\n#define " + guard + '\n');
            source_.text += "#endif\n";
        }
        if (source_.text.size() > maxSourceBytes)
            CV_Error(Error::StsOutOfRange, name + " and its includes exceed the limit of 16 MiB");
        open_.erase(name);
    }

    /// False if only the compiler can tell which file is meant.
    bool include(const std::string& operand, const File& from, size_t nextLine) {
        if (operand.size() < 2 || (operand[0] != '"' && operand[0] != '<')) {
            source_.selfContained = false;
            return false;
        }
        const std::string path = label(operand.substr(1, operand.find_first_of("\">", 1) - 1));
        if (const std::optional<File> file = find(path, from)) {
            expand(*file);
        } else {
            // Not thrown: the directive may be behind a false condition.
            markLine(nextLine - 1, label(from.path));
            source_.text += "#error \"cannot find " + path + " beside this file or by -I\"\n";
        }
        return true;
    }

    std::optional<File> find(const fs::path& path, const File& from) const {
        const auto inSet = [](const ocl::SourceFiles* set, const fs::path& key) {
            std::optional<File> file;
            if (set)
                if (const auto found = set->find(key.generic_string()); found != set->end())
                    file = {found->first, found->second, set};
            return file;
        };
        const auto onDisk = [](const fs::path& place) {
            std::optional<File> file;
            if (std::optional<std::string> bytes = readFile(place, maxSourceBytes))
                file = {place.lexically_normal().generic_string(), std::move(*bytes)};
            return file;
        };
        const fs::path beside = fs::path(from.path).parent_path() / path;
        std::optional<File> file =
            from.set ? inSet(from.set, beside.lexically_normal()) : onDisk(beside);
        for (const ocl::SourceFiles* set : {from.set, embedded_})
            if (!file)
                file = inSet(set, path);
        for (const fs::path& folder : folders_)
            if (!file)
                file = onDisk(folder / path);
        return file ? file : inSet(&builtinFiles(), path);
    }

    void markLine(size_t line, const std::string& name) {
        source_.text += "#line " + std::to_string(line) + " \"" + name + "\"\n";
    }

    const ocl::SourceFiles* embedded_;
    std::vector<fs::path> folders_;
    std::set<std::string> open_;
    Source source_;
};

/// Line `number` of `text`, counted from 1; empty if there is none.
std::string lineOf(const std::string& text, long number) {
    std::istringstream lines(text);
    std::string line;
    while (number-- > 0)
        if (!std::getline(lines, line))
            return {};
    return line;
}

std::string withoutBlanks(std::string text) {
    text.erase(std::remove_if(text.begin(), text.end(), [](uchar c) { return c <= ' '; }),
               text.end());
    return text;
}

/// "file:line" for line `number` of `text`, going by its #line directives.
std::string originOf(const std::string& text, long number) {
    std::string name, line;
    long origin = 1;
    for (std::istringstream lines(text); --number > 0 && std::getline(lines, line); ++origin)
        if (const Directive directive(line); directive.name == "line") {
            std::istringstream(directive.operand) >> origin >> std::quoted(name);
            --origin;
        }
    return name + ':' + std::to_string(origin);
}

/// Some compilers ignore #line, and write "<their own name>:line:column:" above the line of `text`.
std::string withOrigins(const std::string& log, const std::string& text) {
    std::string rewritten, message, next;
    std::istringstream messages(log);
    for (bool more = bool(std::getline(messages, message)); more; message = next) {
        more = bool(std::getline(messages, next));
        const size_t colon = message.find(':');
        if (more && colon != npos) {
            char* end = nullptr;
            const long number = std::strtol(message.c_str() + colon + 1, &end, 10);
            const std::string line = withoutBlanks(lineOf(text, number));
            if (*end == ':' && !line.empty() && line == withoutBlanks(next))
                message = originOf(text, number) + end;
        }
        rewritten += message + '\n';
    }
    return rewritten;
}

}  // namespace

Source Source::ofText(const std::string& text, const std::string& options,
                      const std::string& name) {
    return Expander(nullptr, options).run({name, text});
}

Source Source::ofFile(const std::string& path, const std::string& options) {
    const std::optional<std::string> bytes = readFile(path, maxSourceBytes);
    if (std::error_code error; !bytes)
        CV_Error(Error::StsBadArg,
                 "cannot read the kernel file \"" + fs::absolute(path, error).string() + "\": " +
                     (fs::exists(path, error) ? "it must be a readable file of at most 16 MiB"
                                              : "it does not exist"));
    return Expander(nullptr, options).run({path, *bytes});
}

Source Source::ofEmbedded(const ocl::SourceFiles& embedded, const std::string& path,
                          const std::string& options) {
    const auto file = embedded.find(path);
    if (file == embedded.end())
        CV_Error(Error::StsBadArg,
                 "no embedded file is named \"" + path + "\". There are: " + keysOf(embedded));
    return Expander(&embedded, options).run({path, file->second, &embedded});
}

std::string Source::annotate(const std::string& log) const {
    std::string annotated, message;
    for (std::istringstream messages(withOrigins(log, text)); std::getline(messages, message);) {
        annotated += message + '\n';
        for (const auto& [name, contents] : files) {
            const size_t at = message.find(name + ':');
            if (at == npos || (at > 0 && message[at - 1] != ' ' && message[at - 1] != '='))
                continue;
            const long number = std::strtol(message.c_str() + at + name.size() + 1, nullptr, 10);
            const std::string line = lineOf(contents, number);
            // Some compilers quote the line themselves.
            if (!line.empty() && log.find('\n' + line + '\n') == npos)
                annotated += format("%5ld | ", number) + line + '\n';
        }
    }
    return annotated;
}

std::string withoutComments(const std::string& text) {
    std::string code = text;
    // The first `stop` from `at` on that no backslash escapes.
    const auto findUnescaped = [&](size_t at, std::string_view stops) {
        while (at < text.size() && stops.find(text[at]) == npos)
            at += text[at] == '\\' ? 2 : 1;
        return std::min(at, text.size());
    };
    for (size_t at = 0; at < text.size();) {
        const std::string_view two = std::string_view(text).substr(at, 2);
        size_t end = at;
        if (two == "//")
            end = findUnescaped(at, "\n");
        else if (two == "/*")
            end = std::min(text.find("*/", at + 2), text.size() - 2) + 2;
        else if (two == "\\\n")
            end = at + 2;
        else if (two[0] == '"' || two[0] == '\'')
            end = at = findUnescaped(at + 1, std::string{two[0], '\n'});
        code.replace(at, end - at, end - at, ' ');
        at = std::max(end, at + 1);
    }
    return code;
}

std::vector<std::string_view> tokenise(std::string_view code) {
    const auto isWordPart = [](char c) { return isIdentifier(std::string{'_', c}); };
    std::vector<std::string_view> tokens;
    for (size_t at = 0, end = 1; at < code.size(); at = end++) {
        while (end < code.size() && isWordPart(code[at]) && isWordPart(code[end]))
            ++end;
        if (uchar(code[at]) > ' ')
            tokens.push_back(code.substr(at, end - at));
    }
    return tokens;
}

std::string withPlaceholders(const std::string& text) {
    const std::string code = withoutComments(text);
    const std::vector<std::string_view> tokens = tokenise(code);
    std::string result;
    size_t copied = 0;
    bool inKernelHead = false;
    for (size_t i = 0; i + 4 < tokens.size(); ++i) {
        inKernelHead |= tokens[i] == "kernel" || tokens[i] == "__kernel";
        if (tokens[i] != "void" || tokens[i + 2] != "(" || !std::exchange(inKernelHead, false))
            continue;
        const bool saysVoid = tokens[i + 3] == "void";
        if (tokens[i + 3 + saysVoid] != ")")
            continue;
        const size_t at = tokens[i + 3].data() - code.data();
        result += text.substr(copied, at - copied) + "int " + placeholder;
        copied = at + (saysVoid ? tokens[i + 3].size() : 0);
    }
    return result + text.substr(copied);
}

}  // namespace cv::cvx::runtime

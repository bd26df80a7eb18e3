// A Linux library that is preloaded into Wine, which ends each thread by a SIGQUIT. PoCL's LLVM
// would replace Wine's handler with one that serves once, and the second thread's signal would then
// kill the process.
#include <dlfcn.h>

#include <csignal>

extern "C" int sigaction(int number, const struct sigaction* action, struct sigaction* old) {
    static const auto real = reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
    const bool displacesWine = number == SIGQUIT && action && action->sa_flags & SA_RESETHAND;
    return real(number, displacesWine ? nullptr : action, old);
}
